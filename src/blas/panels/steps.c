/* Left-looking Cholesky: each panel is loaded once, takes its updates, and is finished for good.
 * Only where packed columns are too large to keep does a window update those after it. */
#include "blas/panels/panels.h"

static queue_id bulk_queue_of(const panels *f, range panel) {
    return (queue_id)(QUEUE_BULK + panel.begin / f->job->plan.nb % BULK_QUEUES);
}

/* A(rows, j) -= L(rows, k) L(j, k)^H, for the panel j and the columns k of `source`. */
static void update(panels *f, range rows, range panel, const columns *source, range k,
                   queue_id queue) {
    const packed_operand left = tl_packed(source, rows, k), right = tl_packed(source, panel, k);
    const bool hermitian = rows.begin == panel.begin;
    tl_product(f->job,
               (product){tl_values(tl_holder_of(f, panel.begin), rows, panel),
                         tl_values(source, rows, k), tl_adjoint(tl_values(source, panel, k)), -1,
                         .hermitian = hermitian, .herk = hermitian, .queue = queue,
                         .a_packed = queue < QUEUE_BULK ? NULL : &left,
                         .b_packed = hermitian ? NULL : &right});
}

/* L(rows, j) = A(rows, j) L(j, j)^-H */
static void solve(panels *f, range rows, range panel, queue_id queue) {
    job *j = f->job;
    matrix below = tl_values(&f->window, rows, panel);
    view diagonal[MAX_DEVICES];
    tl_fetch(j, diagonal, tl_values(&f->window, panel, panel), below, tl_right_buffer(queue, 0),
             queue);
    for (int d = 0; d < j->graph.devices; d++)
        tl_submit(&j->graph, d, queue,
                  &(task){KERNEL_TRSM,
                          .trsm = {tl_local(below, d), diagonal[d], j->plan.arithmetic.tf32}});
    /* The critical path reads these columns as they are, and does not wait for them to be split. */
    tl_pack(j, tl_packed(&f->window, rows, panel), below,
            queue < QUEUE_BULK ? QUEUE_DIAGONAL : queue);
}

/* The end of the next sum to subtract. The first columns of L often hold most of A, and one long
 * sum would round all later terms at their size. */
static int64_t end_of_sum(const panels *f, range k) {
    const plan *p = &f->job->plan;
    if (tl_sums_may_be_long(p->arithmetic))
        return k.end;
    return min64(k.end, max64(round_up(FIRST_SUM, p->nb), 2 * k.begin));
}

static void subtract(panels *f, int64_t end_row, range panel, const columns *source, range k) {
    for (int64_t end; k.begin < k.end; k.begin = end) {
        end = end_of_sum(f, k);
        update(f, (range){panel.begin, end_row}, panel, source, (range){k.begin, end},
               bulk_queue_of(f, panel));
    }
}

static void subtract_from_window(panels *f, const columns *source) {
    for (range panel = tl_panel_at(f, f->window.cols.begin);
         range_length(source->cols) && range_length(panel) && tl_job_ok(f->job);
         panel = tl_panel_at(f, panel.end)) {
        tl_load(f, panel);
        subtract(f, tl_order(f), panel, source, source->cols);
    }
}

/* No pivot of the window waits for the rows below it, so they can take even the newest panel's
 * update packed. The bulk queues take half each, and fill each other's gaps. */
static void finish_rows_below(panels *f, range panel, range rows) {
    const int64_t half = round_up(ceil_div(range_length(rows), 2), f->job->plan.nb);
    for (int q = QUEUE_BULK; rows.begin < rows.end; q++, rows.begin += half) {
        const range own = {rows.begin, min64(rows.end, rows.begin + half)};
        update(f, own, panel, &f->window, (range){f->window.cols.begin, panel.begin}, (queue_id)q);
        solve(f, own, panel, (queue_id)q);
    }
}

static void factor_window(panels *f) {
    const int64_t begin = f->window.cols.begin;
    const int64_t end_row =
        f->plan->packs && f->job->graph.devices == 1 ? f->window.cols.end : tl_order(f);
    range newest = {begin, begin};
    for (range panel = tl_panel_at(f, begin); range_length(panel) && tl_job_ok(f->job);
         panel = tl_panel_at(f, panel.end)) {
        tl_load(f, panel);
        /* All but the newest panel can be subtracted while that one is still being factored. */
        subtract(f, end_row, panel, &f->window, (range){begin, newest.begin});
        update(f, (range){panel.begin, end_row}, panel, &f->window, newest, QUEUE_SOLVE);
        tl_factor_diagonal(f, panel);
        solve(f, (range){panel.end, end_row}, panel, QUEUE_SOLVE);
        finish_rows_below(f, panel, (range){end_row, tl_order(f)});
        tl_throttle_lookahead(f);
        newest = panel;
    }
}

/* A streamed window takes the updates of all columns before it. */
static void subtract_earlier_columns(panels *f) {
    subtract_from_window(f, &f->previous);
    for (range k = {0, f->previous.cols.begin}; k.begin < k.end && tl_job_ok(f->job);) {
        const columns *older = tl_fetch_columns(f, (range){k.begin, end_of_sum(f, k)});
        subtract_from_window(f, older);
        k.begin = older->cols.end;
    }
}

/* Wide updates read the window least often, but one device must hold their top square. */
static void update_later_columns(panels *f) {
    const int64_t nb = f->job->plan.nb;
    const int64_t width = f->job->graph.devices > 1 ? nb : round_up(TRAILING_COLUMNS, nb);
    for (range cols = f->window.cols; cols.end < tl_order(f) && tl_job_ok(f->job);) {
        cols = (range){cols.end, min64(tl_order(f), cols.end + width)};
        for (int64_t col = cols.begin; col < cols.end; col += nb)
            tl_load(f, (range){col, min64(cols.end, col + nb)});
        update(f, (range){cols.begin, tl_order(f)}, cols, &f->window, f->window.cols,
               (queue_id)(QUEUE_BULK + cols.begin / width % BULK_QUEUES));
    }
}

static void factor(panels *f) {
    tl_clear_info(f);
    tl_find_scales(f->job, f->scales, f->a);
    while (tl_next_window(f)) {
        if (f->plan->streamed)
            subtract_earlier_columns(f);
        factor_window(f);
        if (!f->plan->streamed)
            update_later_columns(f);
    }
    tl_flush_stores(f, tl_order(f));
    for (int w = 0; w < f->plan->windows; w++)
        tl_vacate_packed(f->job, f->window_packed[w]);
}

matrix tl_potrf(job *j, const potrf_plan *p, matrix a) {
    matrix stored = a;
    stored.shape.conjugate = false; /* a conjugate's factor is the factor's conjugate */
    if (!j->graph.devices) {
        j->info = j->done.info ? j->done.info : tl_potrf_on_host(stored.shape, j->done.factor);
        return a;
    }
    panels f = {j, p, .a = stored};
    const transient others = j->plan.transient;
    const int64_t reserved = j->reserved;
    j->plan.transient = (transient){.buffer = p->buffer};
    j->spoiled |= !p->copied && a.owner != OF_JOB;
    tl_reserve_panels(&f);
    factor(&f);
    j->done.factor = f.stored;
    j->done.info = j->info && f.stored.panel.begin == j->info - 1 ? j->info : 0;
    j->plan.transient = others;
    j->reserved = reserved + tl_factor_bytes(j, p, a);
    f.whole.values.shape.conjugate = a.shape.conjugate;
    return p->streamed ? a : f.whole.values;
}

static int64_t plan_alone(job *j, const matrix m[], void *p, int64_t budget) {
    return j->plan.devices ? tl_plan_potrf(j, p, m[0], j->settings->math, 0, budget) : 0;
}

static void run_alone(job *j, const matrix m[], void *p) {
    tl_potrf(j, p, m[0]);
}

const algorithm tl_potrf_algorithm = {plan_alone, run_alone, NULL};
