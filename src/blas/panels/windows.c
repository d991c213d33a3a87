/* Which columns are on the devices. */
#include "blas/panels.h"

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
    bool only = tl_has_only_window(f);
    if (f->plan->streamed)
        tl_flush_stores(f, only ? begin : f->previous.cols.end);
    if (begin == tl_order(f) || !tl_job_ok(f->job))
        return false;
    f->previous = only ? (columns){.cols = {begin, begin}} : f->window;
    range cols = {begin, min64(tl_order(f), begin + tl_window_width(f, begin))};
    place(f, &f->window, cols, begin, f->windows_opened++, only ? 2 * tl_fetch_bytes(f, begin) : 0,
          0);
    f->newest = (range){begin, begin};
    return true;
}

bool tl_next_panel(panels *f, range *panel) {
    *panel = tl_panel_at(f, max64(panel->end, f->window.cols.begin));
    if (!range_length(*panel) || !tl_job_ok(f->job))
        return false;
    tl_load(f, *panel);
    return true;
}

const columns *tl_fetch_columns(panels *f, range cols) {
    int64_t first_row = f->window.cols.begin;
    tl_flush_stores(f, f->previous.cols.end);
    cols.end = min64(cols.end, cols.begin + tl_fetch_width(f, first_row));
    /* One buffer fills while the other is read. */
    int64_t half = f->fetches++ % 2;
    place(f, &f->fetched, cols, first_row, f->windows_opened, half * tl_fetch_bytes(f, first_row),
          half);
    if (tl_job_ok(f->job))
        tl_reload(f, &f->fetched);
    if (tl_job_ok(f->job))
        tl_pack(f->job, f->fetched.packed, f->fetched.values, QUEUE_DIAGONAL);
    return &f->fetched;
}
