#ifndef TILE_ALGORITHMS_POTRS_H
#define TILE_ALGORITHMS_POTRS_H

#include "algorithms/potrf.h"

/* B = L^-H L^-1 B. Both take L or A, and B. The first takes a bool to plan in, and the second,
 * which factors A first, a potrf_plan. */
extern const algorithm tl_potrs_algorithm, tl_posv_algorithm;

void tl_potrs(job *j, matrix l, matrix b);

#endif
