/* The windows of columns that are on the devices: their memory, their widths and their order. */
#include "blas/panels.h"
#include "blas/replica.h"
#include "core/arena.h"

void tl_reserve_panels(panels *f) {
    job *j = f->job;
    const panel_plan *p = f->plan;
    f->whole.values = !p->copied    ? f->a
                      : p->streamed ? (matrix){0}
                                    : tl_reserve_matrix(j, f->a.shape);
    f->info_words = tl_reserve(j, PENDING_PANELS * sizeof(int));
    f->scales = tl_reserve_matrix(j, tl_scales_shape(j, tl_order(f)));
    /* If a guard refuses, replicas take the place of what was to be packed. */
    f->replicas = tl_reserve(j, p->packs ? 0 : tl_replica_bytes(f->a.shape, p->replica_width));
    for (int w = 0; w < p->windows; w++) {
        int64_t entries = p->streamed ? p->window_rows * p->window_cols : 0;
        f->window_values[w] = tl_reserve(j, entries * element_size(f->a.shape.type));
        f->window_packed[w] = tl_reserve_packed(j, p->window_rows, p->window_cols);
    }
}

static bool has_only_window(const panels *f) {
    return f->plan->streamed && f->plan->windows == 1 && !f->plan->packs;
}

static int64_t columns_that_fit(const panels *f, int64_t first_row) {
    return f->plan->window_rows * f->plan->window_cols / tl_tallest_part(f, first_row);
}

static int64_t in_whole_panels(const panels *f, int64_t width) {
    width = min64(width, tl_widest_packed(f->job->plan.arithmetic));
    return round_down(round_down(width, LINE_STEP), f->job->plan.nb);
}

/* The width of each of the two buffers that older columns are fetched into. The buffers are the
 * halves of the other window, or lie in front of a window that is the only one. */
static int64_t fetch_width(const panels *f, int64_t first_row) {
    int64_t width = columns_that_fit(f, first_row);
    if (has_only_window(f))
        return round_up(max64(ceil_div(f->job->plan.nb, 2), width / FETCH_SHARE), LINE_STEP);
    return in_whole_panels(f, width / 2);
}

static int64_t fetch_bytes(const panels *f, int64_t first_row) {
    return tl_tallest_part(f, first_row) * fetch_width(f, first_row) *
           element_size(f->a.shape.type);
}

/* The width of a window of packed columns in core. Each has fewer rows than the one before, so more
 * columns fit the same memory. The last panel needs no window. */
static int64_t width_in_core(const panels *f, int64_t first_row) {
    const int64_t nb = f->job->plan.nb, left = tl_order(f) - f->plan->last_panel - first_row;
    if (!f->plan->packs || left <= 0)
        return tl_order(f);
    const int64_t fitting =
        min64(columns_that_fit(f, first_row), f->job->tuning->widest_emulated_window);
    return min64(round_up(left, nb), max64(f->plan->window_cols, round_down(fitting, nb)));
}

static int64_t window_width(const panels *f, int64_t first_row) {
    if (tl_replicates(f))
        return range_length(tl_replicated_columns(f->a, f->plan->replica_width, first_row));
    if (!f->plan->streamed)
        return width_in_core(f, first_row);
    int64_t taken = has_only_window(f) ? 2 * fetch_width(f, first_row) : 0;
    return in_whole_panels(f, columns_that_fit(f, first_row) - taken);
}

/* Places `cols` in one window's memory, `offset` bytes from its start. Their packed form goes in
 * the window's `half` 0 or 1. */
static void place(const panels *f, columns *c, range cols, int64_t first_row, int64_t window,
                  int64_t offset, int64_t half) {
    range rows = {first_row, tl_order(f)};
    window %= f->plan->windows;
    c->cols = cols;
    c->first_row = first_row;
    c->values = f->plan->streamed
                    ? tl_distributed_at(f->job, f->window_values[window] + offset,
                                        tl_submatrix(f->a, rows, cols).shape, first_row)
                    : tl_values(&f->whole, rows, cols);
    c->packed = tl_place_packed(f->job, f->window_packed[window], half, c->values,
                                tl_rows(f->scales, rows));
}

bool tl_next_window(panels *f) {
    int64_t begin = f->window.cols.end;
    bool only = has_only_window(f);
    if (f->plan->streamed)
        tl_flush_stores(f, only ? begin : f->previous.cols.end);
    if (begin == tl_order(f) || !tl_job_ok(f->job))
        return false;
    f->previous = only ? (columns){.cols = {begin, begin}} : f->window;
    range cols = {begin, min64(tl_order(f), begin + window_width(f, begin))};
    place(f, &f->window, cols, begin, f->windows_opened++, only ? 2 * fetch_bytes(f, begin) : 0, 0);
    f->newest = (range){begin, begin};
    return true;
}

void tl_unpack_windows(panels *f) {
    panel_plan *p = &f->job->plan.panels;
    if (p->streamed)
        return;
    p->packs = false;
    p->last_panel = min64(p->last_panel, f->job->tuning->wide_last_panel);
    const int64_t width = tl_replicates(f) ? f->job->plan.nb : tl_order(f);
    place(f, &f->window, (range){0, width}, 0, 0, 0, 0);
}

bool tl_next_panel(panels *f, range *panel) {
    *panel = tl_panel_at(f, max64(panel->end, f->window.cols.begin));
    if (tl_replicates(f))
        panel->end = f->window.cols.end;
    if (!range_length(*panel) || !tl_job_ok(f->job))
        return false;
    tl_load(f, *panel);
    return true;
}

const columns *tl_fetch_columns(panels *f, range cols) {
    int64_t first_row = f->window.cols.begin;
    tl_flush_stores(f, f->previous.cols.end);
    cols.end = min64(cols.end, cols.begin + fetch_width(f, first_row));
    /* One buffer fills while the other is read. */
    int64_t half = f->fetches++ % 2;
    place(f, &f->fetched, cols, first_row, f->windows_opened, half * fetch_bytes(f, first_row),
          half);
    if (tl_job_ok(f->job))
        tl_reload(f, &f->fetched);
    if (tl_job_ok(f->job))
        tl_pack(f->job, f->fetched.packed, f->fetched.values, QUEUE_DIAGONAL);
    return &f->fetched;
}
