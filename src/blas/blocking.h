/* What the operations that routines are made of share: their workspace, and where they cut. */
#ifndef TILE_BLAS_BLOCKING_H
#define TILE_BLAS_BLOCKING_H

#include "algorithms/algorithms.h"
#include "blas/product.h"

/* What the operations of a job need, beyond the window for a result that is not resident. */
enum {
    NEEDS_FETCHES = 1,
    NEEDS_TILES = 2,      /* any but tl_trsm does */
    NEEDS_DOUBLES = 4,    /* fetches in double precision, for a result in single */
    WANTS_LARGE_TILES = 8 /* even of a small matrix, since each takes several launches */
};

/* Plans the transient workspace for results like `out`, with factors up to `depth` deep. Returns
 * the job's bytes. If they are short it shrinks the tiles. */
int64_t tl_plan_operations(job *j, matrix out, int64_t depth, int needs, int64_t budget);

/* Plans the window alone, in what the rest leaves of the budget. */
void tl_plan_window(job *j, view widest, view narrowest, int64_t budget);
/* What a matrix that stays on the devices must leave for a window on `out`. */
int64_t tl_room_for(const job *j, matrix out, int64_t budget);
/* The whole plan of a routine that reads `input` and writes `out`, one of which is the square
 * `leader`. Sets `copies` if the devices are to have the input throughout. */
int64_t tl_plan_with_input(job *j, matrix leader, matrix input, matrix out, int needs, bool *copies,
                           int64_t budget);
/* The input, or that copy of it. */
matrix tl_input(job *j, matrix input, bool copies, bool lower);
/* The same for a Cholesky factor. */
matrix tl_factor_input(job *j, matrix l, bool copies);
/* tl_plan_emulation for a triangle's sweep over `b`, whose largest product has half of its rows,
 * and for a recursion on the square `a`, whose sweeps are over a quarter of that and multiply. */
int64_t tl_plan_emulated_halves(job *j, view b, bool squares, int64_t spare);
int64_t tl_plan_emulated_quarters(job *j, view a, int64_t spare);
/* Whether that product is emulated. It then takes both bulk queues, and is best left whole. */
bool tl_halves_are_emulated(const job *j, view b);
/* Why host arrays should stay there for so many passes of a triangle over `b`, or NULL. */
const char *tl_why_host_sweeps(const settings *s, view b, int sweeps);

/* m = alpha m, for a resident m that is not transposed. With an alpha of 0 it is not read. */
void tl_scale(job *j, matrix m, number alpha, bool lower);

/* Half of `order`, rounded up to whole steps. */
int64_t tl_first_half(int64_t order, int64_t step);
/* Where to cut `m`'s rows in two: at a block row if it has several, or else at a tile. */
int64_t tl_split_point(matrix m, int64_t nb);
/* How many of `m`'s rows to take at a time: a block row, half of them, or all of one tile's. */
int64_t tl_step_through(matrix m, int64_t nb);

static inline queue_id tl_bulk(int64_t parity) {
    return (queue_id)(QUEUE_BULK + parity % BULK_QUEUES);
}

#endif
