/* The steps of the loop, and the queues that they go in. */
#include "blas/panels.h"

/* A(rows, j) -= L(rows, k) L(j, k)^H, for the panel j and the columns k of `source`. */
static void update_by_strip(panels *f, range rows, range panel, const columns *source, range k,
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

static void update(panels *f, range rows, range panel, const columns *source, range k,
                   queue_id queue) {
    for (range part = {0, k.begin}; part.end < k.end;) {
        const int64_t origin = source->cols.begin;
        part = (range){part.end,
                       min64(k.end, origin + tl_strip_end(source->values, part.end - origin))};
        update_by_strip(f, rows, panel, source, part, queue);
    }
}

/* L(rows, j) = A(rows, j) L(j, j)^-H */
static void solve(panels *f, range rows, range panel, queue_id queue) {
    job *j = f->job;
    matrix below = tl_values(&f->window, rows, panel);
    view diagonal[MAX_DEVICES];
    tl_fetch(j, diagonal, tl_values(&f->window, panel, panel), below, tl_right_buffer(queue, 0),
             queue);
    for (int d = 0; d < j->graph.devices; d++)
        tl_tile_trsm(j, d, queue, diagonal[d], tl_local(below, d));
}

static void pack(panels *f, range rows, range panel, queue_id queue) {
    tl_pack(f->job, tl_packed(&f->window, rows, panel), tl_values(&f->window, rows, panel), queue);
}

static void guard(panels *f, range rows, range panel) {
    const panel_rows below = {tl_values(&f->window, rows, panel), tl_rows(f->scales, rows)};
    tl_guard_panel(f->job, tl_order(f), &below, &below);
    if (!tl_job_packs(f->job))
        tl_unpack_windows(f);
}

static int64_t end_of_sum(const panels *f, range k) {
    const plan *p = &f->job->plan;
    return tl_sums_may_be_long(p->arithmetic) ? k.end
                                              : tl_end_of_sum(k, round_up(FIRST_SUM, p->nb));
}

static void subtract(panels *f, int64_t end_row, range panel, const columns *source, range k) {
    for (int64_t end; k.begin < k.end; k.begin = end) {
        end = end_of_sum(f, k);
        update(f, (range){panel.begin, end_row}, panel, source, (range){k.begin, end},
               tl_bulk(panel.begin / f->job->plan.nb));
    }
}

static void subtract_from_window(panels *f, const columns *source) {
    for (range panel = {0}; range_length(source->cols) && tl_next_panel(f, &panel);)
        subtract(f, tl_order(f), panel, source, source->cols);
}

/* Updates and solves the panel's rows below the window. No pivot of the window waits for the rows
 * below it, so they can take even the newest panel's update packed. The bulk queues take half each,
 * and fill each other's gaps. */
static void finish_rows_below(panels *f, range panel, range rows) {
    const int64_t half = round_up(ceil_div(range_length(rows), 2), f->job->plan.nb);
    for (int q = QUEUE_BULK; rows.begin < rows.end; q++, rows.begin += half) {
        const range own = {rows.begin, min64(rows.end, rows.begin + half)};
        update(f, own, panel, &f->window, (range){f->window.cols.begin, panel.begin}, (queue_id)q);
        solve(f, own, panel, (queue_id)q);
        pack(f, own, panel, (queue_id)q);
    }
}

/* The end of the rows that the next panel waits for. */
static int64_t end_of_urgent_rows(const panels *f) {
    return tl_job_packs(f->job) && f->job->graph.devices == 1 ? f->window.cols.end : tl_order(f);
}

/* All but the newest panel can be subtracted while that one is still being factored. */
void tl_panel_herk(panels *f, range panel) {
    const int64_t end_row = end_of_urgent_rows(f);
    subtract(f, end_row, panel, &f->window, (range){f->window.cols.begin, f->newest.begin});
    update(f, (range){panel.begin, end_row}, panel, &f->window, f->newest, QUEUE_SOLVE);
}

void tl_panel_potrf(panels *f, range panel) {
    if (tl_replicates(f))
        tl_collect_square(f);
    tl_factor_square(
        f, panel, tl_replicates(f) ? tl_square_to_factor(f) : tl_values(&f->window, panel, panel));
}

static void solve_and_pack(panels *f, range panel) {
    const bool guards = !panel.begin && f->job->plan.arithmetic.packed.guarded;
    const range urgent = {panel.end, guards ? tl_order(f) : end_of_urgent_rows(f)};
    solve(f, urgent, panel, QUEUE_SOLVE);
    if (guards)
        guard(f, urgent, panel);
    /* The critical path reads these columns as they are, and does not wait for them to be split. */
    pack(f, urgent, panel, QUEUE_DIAGONAL);
    finish_rows_below(f, panel, (range){urgent.end, tl_order(f)});
}

void tl_panel_trsm(panels *f, range panel) {
    if (tl_replicates(f))
        tl_solve_by_replica(f);
    else
        solve_and_pack(f, panel);
    tl_throttle_lookahead(f);
    f->newest = panel;
}

void tl_herk_from_earlier_windows(panels *f) {
    if (tl_replicates(f))
        tl_subtract_earlier_by_replica(f);
    if (!f->plan->streamed)
        return;
    subtract_from_window(f, &f->previous);
    for (range k = {0, f->previous.cols.begin}; k.begin < k.end && tl_job_ok(f->job);) {
        const columns *older = tl_fetch_columns(f, (range){k.begin, end_of_sum(f, k)});
        subtract_from_window(f, older);
        k.begin = older->cols.end;
    }
}

/* Wide updates read the window least often, but one device must hold their top square. */
void tl_herk_to_later_windows(panels *f) {
    if (tl_replicates(f)) {
        tl_subtract_from_later_by_replica(f);
        return;
    }
    const int64_t nb = f->job->plan.nb;
    const int64_t width =
        f->job->graph.devices > 1 ? nb : round_up(f->job->tuning->trailing_columns, nb);
    for (range cols = f->window.cols;
         !f->plan->streamed && cols.end < tl_order(f) && tl_job_ok(f->job);) {
        cols = (range){cols.end, min64(tl_strip_end(f->a, cols.end), cols.end + width)};
        for (int64_t col = cols.begin; col < cols.end; col += nb)
            tl_load(f, (range){col, min64(cols.end, col + nb)});
        update(f, (range){cols.begin, tl_order(f)}, cols, &f->window, f->window.cols,
               tl_bulk(cols.begin / width));
    }
}

void tl_open_panels(panels *f, job *j, matrix a) {
    *f = (panels){
        j, &j->plan.panels, a, a.shape.conjugate, j->plan.transient, .reserved = j->reserved};
    f->a.shape.conjugate = false; /* a conjugate's factor is the factor's conjugate */
    j->plan.transient = (transient){.buffer = f->plan->buffer};
    if (!f->plan->copied)
        tl_will_overwrite(j, a);
    tl_reserve_panels(f);
    tl_clear_info(f);
    tl_find_scales(j, f->scales, f->a);
}

matrix tl_close_panels(panels *f) {
    job *j = f->job;
    tl_flush_stores(f, tl_order(f));
    for (int w = 0; w < f->plan->windows; w++)
        tl_await_packed(j, f->window_packed[w]);
    j->done.factor = f->stored;
    j->done.info = j->info && f->stored.panel.begin == j->info - 1 ? j->info : 0;
    j->plan.transient = f->others;
    j->reserved = f->reserved + tl_result_bytes(j, f->a);
    matrix result = f->plan->streamed ? f->a : f->whole.values;
    result.shape.conjugate = f->conjugate;
    return result;
}
