#ifndef TILE_ALGORITHMS_HERK_H
#define TILE_ALGORITHMS_HERK_H

#include "algorithms/operations.h"

/* c += a a^H, in the lower triangle. */
void tl_herk(job *j, matrix c, matrix a);

#endif
