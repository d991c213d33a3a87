#include "runtime/tiled.h"

static bool is_staged(const tiled *a, int64_t row, range cols) {
    return a->home.kind == MEMORY_PAGEABLE || (a->home.kind == MEMORY_PINNED && row < cols.end);
}

/* The next rows to move together. Where a device reaches the home array itself, the diagonal tile
 * goes apart, because its other triangle belongs to the caller. */
static range next_rows(const tiled *a, int64_t row, range cols, int64_t end_row) {
    range rows = tl_run_at(&a->plan.tiling, row);
    if (row < cols.end && a->home.kind != MEMORY_PAGEABLE)
        rows.end = min64(rows.end, cols.end);
    rows.end = min64(rows.end, end_row);
    if (is_staged(a, row, cols))
        rows.end = row + tl_slot_rows(&a->graph, view_part(a->home.array, rows, cols));
    return rows;
}

static void store_diagonal_on_device(tiled *a, int owner, view to, view tile) {
    int device = a->home.device;
    if (owner != device) {
        view copy = view_over(a->spaces[device].inbox, tile, LINE_STEP);
        tl_move(a, owner, tile, device, copy, QUEUE_STORE);
        tile = copy;
    }
    tl_submit(&a->graph, device, QUEUE_STORE,
              &(task){.kernel = KERNEL_COPY_LOWER, .out = to, .in = {tile}});
}

static download store_rows(tiled *a, range rows, range cols) {
    const columns *from = cols.begin < a->window.cols.begin ? &a->previous : &a->window;
    int owner = tl_owner(&a->plan.tiling, rows.begin);
    view part = tl_part(a, &from->values, owner, rows, cols),
         to = view_part(a->home.array, rows, cols);
    tl_count(a->graph.workers[owner], TILE_COUNT_BYTES_STORED, view_bytes(part));
    if (is_staged(a, rows.begin, cols))
        return tl_download_start(a->staging, &a->graph, owner, to, part, rows.begin - cols.begin);
    a->stored_directly = true;
    if (a->home.kind == MEMORY_PINNED)
        tl_submit_copy(&a->graph, owner, QUEUE_STORE, to, part);
    else if (rows.begin < cols.end)
        store_diagonal_on_device(a, owner, to, part);
    else
        tl_move(a, owner, part, a->home.device, to, QUEUE_STORE);
    return (download){0};
}

/* Starts as many stores as may be under way, and returns the oldest, or NULL. */
static const pending_store *start_stores(tiled *a) {
    frontier *f = &a->requested;
    while (a->home.array.data && !a->graph.status &&
           a->stores_started - a->stores_finished < SLOTS) {
        /* LAPACK leaves a factor before a bad pivot. */
        int64_t end_row = f->panel.begin < a->confirmed ? tl_order(a) : a->info - 1;
        if (f->panel.begin >= end_row)
            break;
        f->panel.end = min64(tl_panel_at(a, f->panel.begin).end, end_row);
        range rows = next_rows(a, f->panel.begin + f->rows, f->panel, end_row);
        download started = store_rows(a, rows, f->panel);
        f->rows += range_length(rows);
        if (rows.end == end_row)
            *f = (frontier){{f->panel.end, f->panel.end}, 0};
        a->stores[a->stores_started++ % SLOTS] = (pending_store){started, *f};
    }
    return a->stores_finished < a->stores_started ? &a->stores[a->stores_finished % SLOTS] : NULL;
}

bool tl_store_piece(tiled *a) {
    const pending_store *oldest = start_stores(a);
    if (!oldest || !tl_download_finish(a->staging, &a->graph, &oldest->download))
        return false;
    a->stored = oldest->reached;
    a->stores_finished++;
    start_stores(a);
    return true;
}

/* Where PCIe is slower than the host, the time left over sends finished columns the other way. */
static void upload(tiled *a, int device, view to, view from, int64_t diagonal) {
    while (tl_upload_would_wait(a->staging, &a->graph)) {
        tl_poll_info(a);
        const pending_store *oldest = start_stores(a);
        if (!oldest || !tl_finished(&a->graph, oldest->download.arrival))
            break;
        tl_store_piece(a);
    }
    tl_upload(a->staging, &a->graph, device, to, from, diagonal);
}

static void load_rows(tiled *a, const slab *to, int64_t first_row, range cols, bool again) {
    for (range rows = {0, first_row}; rows.end < tl_order(a) && !a->graph.status;) {
        rows = next_rows(a, rows.end, cols, tl_order(a));
        int owner = tl_owner(&a->plan.tiling, rows.begin);
        view part = tl_part(a, to, owner, rows, cols), from = view_part(a->home.array, rows, cols);
        if (a->home.kind == MEMORY_DEVICE)
            tl_move(a, a->home.device, from, owner, part, QUEUE_LOAD);
        else if (is_staged(a, rows.begin, cols))
            upload(a, owner, part, from, rows.begin - cols.begin);
        else
            tl_submit_copy(&a->graph, owner, QUEUE_LOAD, part, from);
        tl_count(a->graph.workers[owner], TILE_COUNT_BYTES_LOADED, view_bytes(part));
        tl_count(a->graph.workers[owner], TILE_COUNT_BYTES_RELOADED, again ? view_bytes(part) : 0);
    }
}

void tl_load(tiled *a, range panel) {
    if (!a->home.array.data || panel.end <= a->loaded)
        return;
    load_rows(a, &a->window.values, panel.begin, panel, false);
    a->loaded = panel.end;
}

void tl_reload(tiled *a, const columns *to, bool again) {
    int64_t nb = a->plan.tiling.nb;
    for (int64_t col = to->cols.begin; col < to->cols.end; col += nb)
        load_rows(a, &to->values, max64(col, to->values.first_row),
                  (range){col, min64(col + nb, to->cols.end)}, again);
}

typedef struct {
    fill_function *function;
    void *argument;
    int label;
    int64_t row, col;
    view block;
} fill_call;

static int call_fill(void *handle, void *argument) {
    const fill_call *c = argument;
    return c->function(c->label, handle, c->row, c->col, c->block, c->argument);
}

void tl_fill(tiled *a, range panel, fill_function *function, void *argument) {
    for (range rows = {0, panel.begin}; rows.end < tl_order(a) && !a->graph.status;) {
        rows = tl_run_at(&a->plan.tiling, rows.end);
        int owner = tl_owner(&a->plan.tiling, rows.begin);
        view block = tl_part(a, &a->window.values, owner, rows, panel);
        fill_call call = {function,   argument,    a->graph.workers[owner]->label,
                          rows.begin, panel.begin, block};
        tl_submit_guest(&a->graph, owner, QUEUE_BULK, block, call_fill, &call);
    }
    a->confirmed = panel.end;
}
