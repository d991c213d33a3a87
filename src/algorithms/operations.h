/* What the operations that routines are made of share: their workspace, and where they cut. */
#ifndef TILE_ALGORITHMS_OPERATIONS_H
#define TILE_ALGORITHMS_OPERATIONS_H

#include "algorithms/algorithm.h"
#include "product/product.h"

/* What the operations of a job need, beyond the window for a result that is not resident. */
enum {
    NEEDS_FETCHES = 1,
    NEEDS_TILES = 2,  /* any but tl_trsm does */
    NEEDS_DOUBLES = 4 /* fetches in double precision, for a result in single */
};

/* Plans the transient workspace for results like `out`, with factors up to `depth` deep. Returns
 * the job's bytes. If they are short it shrinks the tiles. */
int64_t tl_plan_operations(job *j, matrix out, int64_t depth, int needs, int64_t budget);

/* Half of `order`, rounded up to whole steps. */
int64_t tl_first_half(int64_t order, int64_t step);
/* Where to cut `m`'s rows in two: at a block row if it has several, or else at a tile. */
int64_t tl_middle(matrix m, int64_t nb);
/* How many of `m`'s rows to take at a time: a block row, half of them, or all of one tile's. */
int64_t tl_step_through(matrix m, int64_t nb);

static inline queue_id tl_bulk(int64_t parity) {
    return (queue_id)(QUEUE_BULK + parity % BULK_QUEUES);
}

#endif
