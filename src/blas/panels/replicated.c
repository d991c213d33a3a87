/* The steps for a matrix that several devices hold. A left-looking step gives some devices a block
 * row more than others, and all wait for those. So here a window is one wide panel, which is
 * replicated and at once subtracted from all that follows, where the shares are even. */
#include "blas/panels.h"
#include "blas/replica.h"

/* Part of the window's replica, indexed as in the whole matrix. */
static matrix replica_of(const panels *f, range rows, range cols) {
    const matrix replica =
        tl_replica_at(f->job, f->replicas, f->a.shape, f->plan->replica_width, f->windows_opened);
    return tl_submatrix(replica, rows, tl_relative(cols, f->window.cols.begin));
}

/* The devices take turns at the window's square. */
matrix tl_square_to_factor(const panels *f) {
    const range cols = f->window.cols;
    return tl_replica_on(f->job, replica_of(f, cols, cols),
                         (int)(f->windows_opened % f->job->graph.devices));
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
        tl_submit_copy(&j->graph, d, QUEUE_STORE, tl_view(block),
                       view_part(squares[d], rows, (range){0, rows.end}));
    }
}

/* A(j:, j) -= L(j:, k) L(j, k)^H, for the columns j of `cols` and those k of the window. */
static void subtract(panels *f, range cols, queue_id queue) {
    const range below = {cols.end, tl_order(f)};
    for (range k = {0, f->window.cols.begin}; k.end < f->window.cols.end;) {
        k = (range){k.end, tl_end_of_sum((range){k.end, f->window.cols.end}, FIRST_SUM)};
        const matrix top = replica_of(f, cols, k);
        product p = {tl_values(&f->whole, cols, cols),
                     top,
                     tl_adjoint(top),
                     -1,
                     .queue = queue,
                     .native = true};
        tl_lower_product_of_replicas(f->job, p);
        p.c = tl_values(&f->whole, below, cols);
        p.a = tl_values(&f->whole, below, k);
        p.queue = queue < QUEUE_BULK ? QUEUE_DIAGONAL : queue;
        tl_product_by_replica(f->job, p);
    }
}

static void replicate_and_load(panels *f, range rows, queue_id queue) {
    const range cols = f->window.cols;
    tl_fill_replica(f->job, replica_of(f, rows, cols), tl_values(&f->whole, rows, cols),
                    tl_values(&f->whole, (range){rows.begin, tl_order(f)}, cols), queue);
    for (range next = {0, rows.begin}; next.end < rows.end;) {
        next = tl_replicated_columns(f->a, f->plan->replica_width, next.end);
        tl_load(f, next);
    }
}

void tl_subtract_replica(panels *f) {
    const int64_t n = tl_order(f);
    if (f->window.cols.end == n || !tl_job_ok(f->job))
        return;
    range cols = tl_replicated_columns(f->a, f->plan->replica_width, f->window.cols.end);
    replicate_and_load(f, cols, QUEUE_SOLVE);
    subtract(f, cols, QUEUE_SOLVE);
    replicate_and_load(f, (range){cols.end, n}, QUEUE_STORE);
    for (int64_t turn = 0; cols.end < n && tl_job_ok(f->job); turn++) {
        cols = (range){cols.end, tl_strip_end(f->a, cols.end)};
        subtract(f, cols, tl_bulk(turn));
    }
}
