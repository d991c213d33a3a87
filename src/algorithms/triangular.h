/* trsm and trmm, on matrices in any memory. Each cuts the triangle down to
 * tiles, so that nearly all of the work is in large products. */
#ifndef TILE_ALGORITHMS_TRIANGULAR_H
#define TILE_ALGORITHMS_TRIANGULAR_H

#include "algorithms/operations.h"

typedef struct {
    matrix entries;
    bool upper, unit;
} triangle;

/* b = t^-1 b, with kernels that take `nb` rows at once. */
void tl_trsm(job *j, triangle t, matrix b, int64_t nb);
/* b = t b, or its negative. */
void tl_trmm(job *j, triangle t, matrix b, bool negate);

/* A tile of the triangle with its zeros, and its ones if it has them, in a buffer of `queue`'s. */
matrix tl_in_full(job *j, int device, queue_id queue, view tile, triangle t, bool row_major);

#endif
