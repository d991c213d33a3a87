/* Where the operations cut their matrices, and what else the files of this layer share. */
#pragma once

#include "blas/blas.h"
#include "blas/product.h"

/* Half of `order`, rounded up to whole steps. */
static inline int64_t tl_first_half(int64_t order, int64_t step) {
    return ceil_div(ceil_div(order, step), 2) * step;
}

/* How many of `m`'s rows to take at a time: half of them, or all of one tile's. Distributed rows go
 * a block row at a time, so that only that much of the result travels. */
static inline int64_t tl_step_through(matrix m, int64_t nb) {
    const int64_t n = m.shape.rows, run = tl_row_run(m, 0).end;
    return run < n ? run : n <= nb ? n : tl_first_half(n, nb);
}

/* The same, for the rows that the square `t` multiplies. Any strips of t go one at a time. */
static inline int64_t tl_step_beside(matrix t, matrix m, int64_t nb) {
    return tl_is_in_strips(t) ? min64(tl_row_run(m, 0).end, t.strips.width)
                              : tl_step_through(m, nb);
}

/* Sums of products are subtracted in pieces that double from this length. */
enum { FIRST_SUM = 512 };

/* The end of the next piece of a long sum over a factor's columns `k`. Pieces double in length
 * from `first`, because the first columns of L often hold most of A, and one long sum would round
 * all later terms at their size. */
static inline int64_t tl_end_of_sum(range k, int64_t first) {
    return min64(k.end, max64(first, 2 * k.begin));
}

/* The bulk queue whose turn it is. They alternate, and so fill each other's gaps. */
static inline queue_id tl_bulk(int64_t turn) {
    return (queue_id)(QUEUE_BULK + turn % BULK_QUEUES);
}

/* Whether the largest product of a triangle's sweep over `b` is emulated. It then takes both bulk
 * queues, and is best left whole. */
static inline bool tl_halves_are_emulated(const job *j, view b) {
    return tl_emulates(j, b.rows / 2, b.cols, b.rows / 2);
}

/* m = alpha m, for an m that the devices hold. With an alpha of 0 it is not read. */
void tl_scale(job *j, matrix m, number alpha, bool lower);
/* Whether a trsm or trmm is one short chain of tasks on one device. */
bool tl_sweeps_serially(const job *j, bool solving, matrix t, matrix b);

/* The bytes that a matrix on the devices must leave free for a window on `out`. */
int64_t tl_window_allowance(const job *j, matrix out, int64_t budget);
/* tl_plan_emulation for a triangle's sweep over `b`, whose largest product has half of its rows. */
int64_t tl_plan_emulated_sweep(job *j, view b, bool squares, int64_t spare);
