#include "runtime/transfer.h"

#include "core/error.h"

enum { WIDEST_PIECE = 512 };

static view part_of(const tiling *t, const view parts[], range rows, range cols) {
    int owner = tl_owner(t, rows.begin);
    return view_block(parts[owner], tl_rows_before(t, owner, rows.begin), cols.begin,
                      range_length(rows), range_length(cols));
}

static range columns_from(view v, int64_t col, int64_t width) {
    return (range){col, min64(v.cols, col + width)};
}

static int64_t piece_width(const tiled *a, view v) {
    return min64(WIDEST_PIECE, tl_widest_copy(a->graph.workers[0]->backend, v.type));
}

/* `from` is no wider than a piece, and its entries (i, j) with j <= i + diagonal must move. */
static void send_piece(tiled *a, int device, view to, home from, int64_t diagonal) {
    graph *g = &a->graph;
    if (from.kind == MEMORY_DEVICE)
        tl_move(a, from.device, from.array, device, to, QUEUE_LOAD);
    for (int64_t row = 0, rows = 0; from.kind != MEMORY_DEVICE && row < to.rows && !g->status;
         row += rows) {
        rows = tl_slot_rows(g, view_rows(to, row, to.rows - row));
        tl_upload(a->staging, g, device, view_rows(to, row, rows), view_rows(from.array, row, rows),
                  diagonal + row);
    }
    tl_count(g->workers[device], TILE_COUNT_BYTES_LOADED, view_bytes(to));
}

static home home_part(home whole, range rows, range cols) {
    return (home){view_part(whole.array, rows, cols), whole.kind, whole.device};
}

void tl_send_to(tiled *a, int device, view to, home from) {
    const range rows = {0, to.rows};
    for (range cols = {0}; to.rows && cols.end < to.cols;) {
        cols = columns_from(to, cols.end, piece_width(a, to));
        send_piece(a, device, view_part(to, rows, cols), home_part(from, rows, cols), to.cols);
    }
}

static void scatter_columns(tiled *a, const tiling *t, const view parts[], home from, range cols,
                            bool lower) {
    for (range rows = {0, lower ? cols.begin : 0};
         rows.end < from.array.rows && !a->graph.status;) {
        rows = tl_run_at(t, rows.end);
        send_piece(a, tl_owner(t, rows.begin), part_of(t, parts, rows, cols),
                   home_part(from, rows, cols),
                   lower ? rows.begin - cols.begin : range_length(cols));
    }
}

void tl_scatter(tiled *a, const tiling *t, const view parts[], home from, bool lower) {
    if (!a->graph.devices)
        tl_host_copy(NULL, parts[0], from.array, lower ? 0 : from.array.cols);
    for (range cols = {0}; a->graph.devices && cols.end < from.array.cols;) {
        cols = columns_from(from.array, cols.end, piece_width(a, from.array));
        scatter_columns(a, t, parts, from, cols, lower);
    }
}

/* `to` takes the columns from `first_row` down. It is on device `target`, or if that is
 * TILE_DEVICE_HOST in a slot. */
static void gather_columns(tiled *a, const tiling *t, const view parts[], int target, view to,
                           int64_t first_row, range cols) {
    for (range rows = {0, first_row}; rows.end < t->shape.rows && !a->graph.status;) {
        rows = tl_run_at(t, rows.end);
        int owner = tl_owner(t, rows.begin);
        view part = part_of(t, parts, rows, cols);
        view piece = view_rows(to, rows.begin - first_row, part.rows);
        if (target == TILE_DEVICE_HOST)
            tl_submit_copy(&a->graph, owner, QUEUE_STORE, piece, part);
        else
            tl_move(a, owner, part, target, piece, QUEUE_STORE);
        tl_count(a->graph.workers[owner], TILE_COUNT_BYTES_STORED, view_bytes(part));
    }
}

static int64_t gather_on_host(tiled *a, const tiling *t, const view parts[], view to, bool lower) {
    graph *g = &a->graph;
    int64_t entries = g->workers[0]->backend->slot_bytes / element_size(to.type);
    if (entries < to.rows)
        tl_graph_check(g, tl_fail(TILE_ERROR_MEMORY, "a column is longer than a staging buffer"));
    download under_way[SLOTS];
    int64_t started = 0, finished = 0, requested = 0, written = 0;
    while (written < to.cols && !g->status) {
        if (requested < to.cols && started - finished < SLOTS) {
            range rows = {lower ? requested : 0, to.rows};
            range cols = columns_from(to, requested, entries / range_length(rows));
            view target = view_part(to, rows, cols);
            view slot = view_over(tl_slot(a->staging, g, SLOTS + started % SLOTS), target, 1);
            gather_columns(a, t, parts, TILE_DEVICE_HOST, slot, rows.begin, cols);
            under_way[started++ % SLOTS] =
                (download){g->next - 1, target, slot, lower ? 0 : to.cols};
            requested = cols.end;
            continue;
        }
        const download *oldest = &under_way[finished++ % SLOTS];
        if (tl_await_view(g, oldest->slot) && tl_download_finish(a->staging, g, oldest))
            written += oldest->to.cols;
    }
    return written;
}

int64_t tl_gather(tiled *a, const tiling *t, const view parts[], home to, bool lower) {
    if (a->graph.status)
        return 0;
    if (!a->graph.devices)
        tl_host_copy(NULL, to.array, parts[0], lower ? 0 : to.array.cols);
    else if (to.kind != MEMORY_DEVICE)
        return gather_on_host(a, t, parts, to.array, lower);
    for (range cols = {0}; a->graph.devices && cols.end < to.array.cols;) {
        cols = columns_from(to.array, cols.end, piece_width(a, to.array));
        gather_columns(a, t, parts, to.device, view_cols(to.array, cols.begin, range_length(cols)),
                       0, cols);
    }
    return to.array.cols;
}
