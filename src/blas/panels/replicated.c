/* The steps for a matrix that several devices hold. A window is one wide panel, which takes few
 * launches, and each device gets a replica of what it needs from the others.
 *
 * A left-looking step gives some devices a block row more than others, and all wait for those. So a
 * finished window is at once subtracted from all that follows, where the shares are even. Only a
 * host array looks left: copies set its pace, and that way it is factored while it loads. */
#include "blas/panels.h"
#include "blas/replica.h"

/* Part of the replica, indexed as in the whole matrix. It has the window's columns, or if the loop
 * looks left the window's rows. */
static matrix replica_of(const panels *f, range rows, range cols) {
    const int64_t origin = f->window.cols.begin;
    const matrix replica = tl_replica_at(f->job, f->replicas,
                                         tl_looks_left(f) ? view_transpose(f->a.shape) : f->a.shape,
                                         f->plan->replica_width, f->windows_opened);
    return tl_looks_left(f) ? tl_submatrix(tl_transpose(replica), tl_relative(rows, origin), cols)
                            : tl_submatrix(replica, rows, tl_relative(cols, origin));
}

/* The devices take turns at the window's square. */
matrix tl_square_to_factor(const panels *f) {
    const range cols = f->window.cols;
    return tl_replica_on(f->job, replica_of(f, cols, cols),
                         (int)((f->windows_opened - 1) % f->job->graph.devices));
}

void tl_collect_square(panels *f) {
    const range cols = f->window.cols;
    tl_fill_replica(f->job, replica_of(f, cols, cols), tl_values(&f->whole, cols, cols),
                    tl_square_to_factor(f), QUEUE_FACTOR);
}

void tl_solve_by_replica(panels *f) {
    job *j = f->job;
    const range cols = f->window.cols;
    const matrix factored = tl_square_to_factor(f);
    const matrix all = tl_values(&f->whole, (range){cols.begin, tl_order(f)}, cols);
    const matrix below = tl_rows(all, (range){range_length(cols), all.shape.rows});
    view squares[MAX_DEVICES] = {0};
    for (int d = 0; d < j->graph.devices; d++)
        if (d != factored.device && !view_is_empty(tl_local(all, d)))
            squares[d] = tl_peer_view(j, replica_of(f, cols, cols).shape, d);
    tl_replicate(j, squares, factored, QUEUE_SOLVE);
    squares[factored.device] = factored.shape;
    for (int d = 0; d < j->graph.devices; d++)
        tl_tile_trsm(j, d, QUEUE_SOLVE, squares[d], tl_local(below, d));
    for (range rows = {0}; rows.end < range_length(cols);) {
        rows = tl_row_run(all, rows.end);
        const matrix block = tl_submatrix(all, rows, (range){0, rows.end});
        const int d = tl_sole_device(block);
        tl_submit_copy(&j->graph, d, QUEUE_SOLVE, tl_view(block),
                       view_part(squares[d], rows, (range){0, rows.end}));
    }
}

/* A(j:, j) -= L(j:, k) L(j, k)^H, for the columns j of `cols` and k of `sum`. */
static void subtract(panels *f, range cols, range sum, queue_id queue) {
    const range below = {cols.end, tl_order(f)};
    for (range k = {0, sum.begin}; k.end < sum.end;) {
        k = (range){k.end, tl_end_of_sum((range){k.end, sum.end}, FIRST_SUM)};
        const matrix top = replica_of(f, cols, k);
        product p = {tl_values(&f->whole, cols, cols),
                     top,
                     tl_adjoint(top),
                     -1,
                     .herk = true,
                     .queue = queue,
                     .native = true};
        tl_lower_product_of_replicas(f->job, p);
        p.herk = false;
        p.c = tl_values(&f->whole, below, cols);
        p.a = tl_values(&f->whole, below, k);
        p.queue = queue < QUEUE_BULK ? QUEUE_DIAGONAL : queue;
        tl_product_by_replica(f->job, p);
    }
}

/* Replicates L(rows, cols) on each device that has rows from there on. */
static void replicate(panels *f, range rows, range cols, queue_id queue) {
    tl_fill_replica(f->job, replica_of(f, rows, cols), tl_values(&f->whole, rows, cols),
                    tl_values(&f->whole, (range){rows.begin, tl_order(f)}, f->window.cols), queue);
}

/* A host array goes a tile's width at a time, so that little of its other triangle is copied. */
static void load(panels *f, range cols) {
    const int64_t width = tl_looks_left(f) ? f->job->plan.nb : f->plan->replica_width;
    for (range part = {0, cols.begin}; part.end < cols.end;) {
        part = tl_replicated_columns(f->a, width, part.end);
        tl_load(f, part);
    }
}

/* All but the newest window can be subtracted while that one is still being factored. */
void tl_subtract_earlier_by_replica(panels *f) {
    const range cols = f->window.cols, newest = f->previous.cols, older = {0, newest.begin};
    load(f, cols);
    if (!tl_looks_left(f))
        return;
    replicate(f, cols, older, tl_bulk(f->windows_opened));
    subtract(f, cols, older, tl_bulk(f->windows_opened));
    replicate(f, cols, newest, QUEUE_SOLVE);
    subtract(f, cols, newest, QUEUE_SOLVE);
}

void tl_subtract_from_later_by_replica(panels *f) {
    const range window = f->window.cols;
    const int64_t n = tl_order(f);
    if (tl_looks_left(f) || window.end == n || !tl_job_ok(f->job))
        return;
    range cols = tl_replicated_columns(f->a, f->plan->replica_width, window.end);
    replicate(f, cols, window, QUEUE_SOLVE);
    load(f, cols);
    subtract(f, cols, window, QUEUE_SOLVE);
    replicate(f, (range){cols.end, n}, window, QUEUE_FACTOR);
    load(f, (range){cols.end, n});
    for (int64_t turn = 0; cols.end < n && tl_job_ok(f->job); turn++) {
        /* The window after the next goes apart, so that it need not wait for all the rest. */
        cols = turn ? (range){cols.end, tl_strip_end(f->a, cols.end)}
                    : tl_replicated_columns(f->a, f->plan->replica_width, cols.end);
        subtract(f, cols, window, tl_bulk(turn));
    }
}
