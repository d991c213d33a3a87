#include "algorithms/grid/update.h"

#include "core/tuning.h"

static int64_t block_column_width(const grid_rank *r) {
    return r->width * r->comm.places[ALONG_COLS];
}

int64_t tl_block_column_count(const grid_rank *r) {
    return ceil_div(r->n, block_column_width(r));
}

static range block_column_columns(const grid_rank *r, int64_t index) {
    return (range){index * block_column_width(r), min64(r->n, (index + 1) * block_column_width(r))};
}

local_matrix tl_carve_block_column(const grid_rank *r, int64_t index, arena *memory) {
    range cols = block_column_columns(r, index);
    local_matrix block_column =
        tl_local_like(r->a.local.entries, tl_own_indices(r, ALONG_ROWS, (range){cols.begin, r->n}),
                      tl_own_indices(r, ALONG_COLS, cols));
    block_column.entries = arena_matrix(memory, block_column.entries);
    return block_column;
}

held_matrix tl_block_column_at(const grid_rank *r, const local_matrix *block_columns, int64_t col) {
    int64_t index = col / block_column_width(r);
    if (block_columns)
        return (held_matrix){block_columns[index], (int)(index % r->job->graph.devices)};
    int64_t width = GRID_HOST_WIDENING * block_column_width(r), begin = round_down(col, width);
    return tl_in_host_memory(
        tl_local_part(r->a.local, (range){0, r->n}, (range){begin, begin + width}));
}

void tl_load_block_columns(grid_rank *r, const local_matrix *block_columns) {
    for (int64_t col = 0; block_columns && col < r->n; col += block_column_width(r)) {
        held_matrix block_column = tl_block_column_at(r, block_columns, col);
        view from =
            tl_local_part(r->a.local, block_column.local.rows.span, block_column.local.cols.span)
                .entries;
        tl_load_local(r, block_column.device, block_column.local.entries, from);
    }
}

typedef struct {
    graph *graph;
    held_matrix block_column;
    queue_id queue;
    const panel_copy *l;
} update;

static view rows_of(local_matrix panel, range rows) {
    return tl_local_part(panel, rows, panel.cols.span).entries;
}

static void subtract(const update *u, kernel kind, range rows, range cols) {
    tl_submit(u->graph, u->graph->devices ? u->block_column.device : 0, u->queue,
              &(task){kind, tl_local_part(u->block_column.local, rows, cols).entries,
                      .in = {rows_of(u->l->for_rows, rows), rows_of(u->l->for_cols, cols)}});
}

/* NOLINTNEXTLINE(misc-no-recursion): each call halves the blocks. */
static void subtract_triangle(const update *u, range span, int64_t nb) {
    int64_t first = span.begin / nb, last = (span.end - 1) / nb,
            middle = (first + last + 1) / 2 * nb;
    if (first == last) {
        subtract(u, KERNEL_HERK, span, span);
        return;
    }
    subtract(u, KERNEL_GEMM, (range){middle, span.end}, (range){span.begin, middle});
    subtract_triangle(u, (range){span.begin, middle}, nb);
    subtract_triangle(u, (range){middle, span.end}, nb);
}

void tl_update_block_column(grid_rank *r, held_matrix block_column, range cols, const panel_copy *l,
                            priority rank) {
    queue_id bulk = (queue_id)(QUEUE_BULK + cols.begin / block_column_width(r) % BULK_QUEUES);
    update u = {&r->job->graph, block_column, rank == PRIORITY_BULK ? bulk : QUEUE_FACTOR, l};
    /* A device's copy may be written above the diagonal. The caller's array may not. */
    bool in_place = block_column.device == TILE_DEVICE_HOST;
    subtract(&u, KERNEL_GEMM, (range){in_place ? cols.end : cols.begin, r->n}, cols);
    if (in_place)
        subtract_triangle(&u, cols, r->nb);
}
