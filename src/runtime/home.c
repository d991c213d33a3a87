#include "runtime/tiled.h"

static view home_block(const tiled *a, range rows, range cols) {
    return view_block(a->home.array, rows.begin, cols.begin, range_length(rows), range_length(cols));
}

/* The next rows to move together. Where a device reaches the home array itself, the diagonal tile
 * goes apart, because its other triangle belongs to the caller. */
static range next_rows(const tiled *a, int64_t row, range cols, int64_t end_row) {
    range rows = tl_run_at(&a->plan.tiling, row);
    if (row < cols.end && a->home.kind != MEMORY_PAGEABLE)
        rows.end = min64(rows.end, cols.end);
    rows.end = min64(rows.end, end_row);
    return rows;
}

static void send_one(tiled *a, int source, view from, int target, view to, queue_id queue) {
    view targets[MAX_DEVICES] = {0};
    targets[target] = to;
    tl_send(a->staging, &a->graph, source, from, targets, queue, a->peer_copies);
}

static void load_rows(tiled *a, const slab *to, int64_t first_row, range cols, bool again) {
    for (range rows = {0, first_row}; rows.end < tl_order(a) && !a->graph.status;) {
        rows = next_rows(a, rows.end, cols, tl_order(a));
        int owner = tl_owner(&a->plan.tiling, rows.begin);
        view part = tl_part(a, to, owner, rows, cols), from = home_block(a, rows, cols);
        if (a->home.kind == MEMORY_DEVICE)
            send_one(a, a->home.device, from, owner, part, QUEUE_LOAD);
        else if (a->home.kind == MEMORY_PINNED && rows.begin >= cols.end)
            tl_submit_copy(&a->graph, owner, QUEUE_LOAD, part, from);
        else
            tl_upload(a->staging, &a->graph, owner, part, from, rows.begin - cols.begin);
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

void tl_reload(tiled *a, const columns *to) {
    int64_t nb = a->plan.tiling.nb;
    for (int64_t col = to->cols.begin; col < to->cols.end; col += nb)
        load_rows(a, &to->values, to->values.first_row, (range){col, min64(col + nb, to->cols.end)},
                  true);
}

static void store_diagonal_on_device(tiled *a, int owner, view to, view tile) {
    int device = a->home.device;
    if (owner != device) {
        view copy = view_over(a->spaces[device].inbox, tile, LINE_STEP);
        send_one(a, owner, tile, device, copy, QUEUE_STORE);
        tile = copy;
    }
    tl_submit(&a->graph, device, QUEUE_STORE,
              &(task){.kernel = KERNEL_COPY_LOWER, .out = to, .in = {tile}});
}

/* Returns how many of the rows are known to have arrived. */
static int64_t store_rows(tiled *a, const slab *from, range rows, range cols) {
    int owner = tl_owner(&a->plan.tiling, rows.begin);
    view part = tl_part(a, from, owner, rows, cols), to = home_block(a, rows, cols);
    bool diagonal = rows.begin < cols.end;
    tl_count(a->graph.workers[owner], TILE_COUNT_BYTES_STORED, view_bytes(part));
    if (a->home.kind == MEMORY_PAGEABLE || (a->home.kind == MEMORY_PINNED && diagonal))
        return tl_download(a->staging, &a->graph, owner, to, part, rows.begin - cols.begin);
    a->stored.unknown = true;
    if (a->home.kind == MEMORY_PINNED)
        tl_submit_copy(&a->graph, owner, QUEUE_STORE, to, part);
    else if (diagonal)
        store_diagonal_on_device(a, owner, to, part);
    else
        send_one(a, owner, part, a->home.device, to, QUEUE_STORE);
    return range_length(rows);
}

void tl_store_next(tiled *a, int64_t end_row) {
    frontier *f = &a->stored;
    f->panel = tl_panel_at(a, f->panel.begin);
    f->panel.end = min64(f->panel.end, end_row);
    const columns *from = f->panel.begin < a->window.cols.begin ? &a->previous : &a->window;
    while (a->home.array.data && f->panel.begin + f->rows < end_row && !a->graph.status) {
        range rows = next_rows(a, f->panel.begin + f->rows, f->panel, end_row);
        f->rows += store_rows(a, &from->values, rows, f->panel);
    }
    if (!a->graph.status)
        *f = (frontier){{f->panel.end, f->panel.end}, 0, f->unknown};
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
