/* BLAS's operations with a triangle, on matrices in any memory. Each cuts the triangle down to
 * tiles, so that nearly all of the work is in large products. */
#ifndef TILE_ALGORITHMS_TRIANGULAR_H
#define TILE_ALGORITHMS_TRIANGULAR_H

#include "product/product.h"

typedef struct {
    matrix entries;
    bool upper, unit;
} triangle;

/* What the operations of a job need, beyond the window for a result that is not resident. */
enum {
    NEEDS_FETCHES = 1,
    NEEDS_TILES = 2,  /* any but tl_trsm does */
    NEEDS_DOUBLES = 4 /* fetches in double precision, for a result in single */
};

/* Plans the transient workspace for results like `out`, with factors up to `depth` deep. Returns
 * the job's bytes. If they are short it shrinks the tiles. */
int64_t tl_plan_operations(job *j, matrix out, int64_t depth, int needs, int64_t budget);

/* b = t^-1 b, with kernels that take `nb` rows at once. */
void tl_trsm(job *j, triangle t, matrix b, int64_t nb);
/* b = t b, or its negative. */
void tl_trmm(job *j, triangle t, matrix b, bool negate);
/* c += a a^H, in the lower triangle. */
void tl_herk(job *j, matrix c, matrix a);

/* A tile of the triangle with its zeros, and its ones if it has them, in a buffer of `queue`'s. */
matrix tl_in_full(job *j, int device, queue_id queue, view tile, triangle t, bool row_major);
/* Where to cut `m`'s rows in two: at a whole block row if it has several, or else at a whole tile.
 */
int64_t tl_middle(matrix m, int64_t nb);

#endif
