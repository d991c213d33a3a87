/* Loads and stores the panels. Loads come first, since the devices starve without them. Stores take
 * the time that the host would spend waiting, and move only what is known to be good. */
#include "blas/panels.h"

/* Copies the next piece of `rows`, and ends `rows` with it. */
static download copy_piece(panels *f, const columns *held, range *rows, range cols,
                           queue_id queue) {
    matrix ends[2] = {tl_submatrix(f->a, *rows, cols), tl_values(held, *rows, cols)};
    matrix to = ends[queue == QUEUE_LOAD], from = ends[queue != QUEUE_LOAD];
    int64_t diagonal = rows->begin - cols.begin;
    range piece = {0, tl_piece_rows(f->job, to, from, diagonal)};
    rows->end = rows->begin + piece.end;
    return tl_copy_piece(f->job, tl_rows(to, piece), tl_rows(from, piece), diagonal, queue);
}

/* Starts as many stores as may be under way, and returns the oldest, or NULL. */
static const pending_store *start_stores(panels *f) {
    frontier *next = &f->requested;
    while (f->plan->copied && !f->job->graph.status &&
           f->stores_started - f->stores_finished < SLOTS) {
        /* LAPACK leaves a factor before a bad pivot. */
        int64_t end_row = next->panel.begin < f->confirmed ? tl_order(f) : f->job->info - 1;
        if (next->panel.begin >= end_row)
            break;
        next->panel.end = min64(tl_panel_at(f, next->panel.begin).end, end_row);
        range rows = {next->panel.begin + next->rows, end_row};
        download started =
            copy_piece(f, tl_holder_of(f, next->panel.begin), &rows, next->panel, QUEUE_STORE);
        next->rows += range_length(rows);
        if (rows.end == end_row)
            *next = (frontier){{next->panel.end, next->panel.end}, 0};
        f->stores[f->stores_started++ % SLOTS] = (pending_store){started, *next};
    }
    return f->stores_finished < f->stores_started ? &f->stores[f->stores_finished % SLOTS] : NULL;
}

/* Finishes storing the oldest piece. Returns false if there is none. */
static bool store_piece(panels *f) {
    const pending_store *oldest = start_stores(f);
    if (!oldest || !tl_download_finish(f->job->staging, &f->job->graph, &oldest->download))
        return false;
    f->stored = oldest->reached;
    f->stores_finished++;
    start_stores(f);
    return true;
}

/* Stores finished columns while uploads wait for a slot, as when PCIe is slower than the host. */
static void store_while_slots_are_full(panels *f) {
    job *j = f->job;
    while (f->a.place.kind == MEMORY_PAGEABLE && tl_upload_would_wait(j->staging, &j->graph)) {
        tl_poll_info(f);
        const pending_store *oldest = start_stores(f);
        if (!oldest || !tl_finished(&j->graph, oldest->download.arrival))
            break;
        store_piece(f);
    }
}

static void load_columns(panels *f, const columns *to, range cols) {
    for (range rows = {0, max64(cols.begin, to->first_row)};
         rows.end < tl_order(f) && !f->job->graph.status;) {
        store_while_slots_are_full(f);
        rows = (range){rows.end, tl_order(f)};
        copy_piece(f, to, &rows, cols, QUEUE_LOAD);
    }
}

void tl_load(panels *f, range panel) {
    if (!f->plan->copied || panel.end <= f->loaded)
        return;
    load_columns(f, tl_holder_of(f, panel.begin), panel);
    f->loaded = panel.end;
}

void tl_reload(panels *f, const columns *to) {
    int64_t nb = f->job->plan.nb;
    f->job->reloading = true;
    for (range cols = {0, to->cols.begin}; cols.end < to->cols.end;) {
        cols = (range){cols.end, min64(cols.end + nb, tl_strip_end(f->a, cols.end))};
        cols.end = min64(cols.end, to->cols.end);
        load_columns(f, to, cols);
    }
    f->job->reloading = false;
}

/* While the devices wait for loads, storing would only starve them further. A replicated window of
 * a host array is several panels already. */
void tl_throttle_lookahead(panels *f) {
    const int64_t ahead = tl_replicates(f) && tl_looks_left(f) ? 1 : PANELS_AHEAD;
    while (tl_job_ok(f->job) && f->panels_submitted - f->panels_confirmed > ahead)
        if (tl_oldest_is_factored(f) || !store_piece(f))
            tl_confirm_oldest(f);
}

void tl_flush_stores(panels *f, int64_t col) {
    const int64_t *reached = f->plan->copied ? &f->stored.panel.begin : &f->confirmed;
    while (!f->job->async_info && !f->job->graph.status && *reached < col) {
        tl_poll_info(f);
        if (store_piece(f))
            continue;
        if (!tl_job_ok(f->job) || *reached >= col)
            return;
        tl_confirm_oldest(f);
    }
}
