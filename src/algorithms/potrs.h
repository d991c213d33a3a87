#ifndef TILE_ALGORITHMS_POTRS_H
#define TILE_ALGORITHMS_POTRS_H

#include "runtime/sides.h"

/* B = L^-H L^-1 B, with the factor that the job has just made, or finds in its home or parts. */
void tl_potrs(tiled *l, sides *b);

/* The tile size for a solve with this many right-hand sides, when none is set. */
int64_t tl_solve_nb(int64_t columns_of_b);

#endif
