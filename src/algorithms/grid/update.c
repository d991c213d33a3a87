#include "algorithms/grid/update.h"

#include "core/tuning.h"

static int64_t strip_width(const member *m) {
    return m->width * tl_places(m, ALONG_COLS);
}

int64_t tl_strip_count(const member *m) {
    return ceil_div(m->n, strip_width(m));
}

static range strip_columns(const member *m, int64_t index) {
    return (range){index * strip_width(m), min64(m->n, (index + 1) * strip_width(m))};
}

sheet tl_carve_strip(const member *m, int64_t index, arena *memory) {
    range cols = strip_columns(m, index);
    sheet strip =
        tl_sheet_like(m->a.sheet.entries, tl_own_indices(m, ALONG_ROWS, (range){cols.begin, m->n}),
                      tl_own_indices(m, ALONG_COLS, cols));
    strip.entries = arena_matrix(memory, strip.entries);
    return strip;
}

placed tl_strip_at(const member *m, const sheet *strips, int64_t col) {
    int64_t index = col / strip_width(m);
    if (strips)
        return (placed){strips[index], (int)(index % m->job->graph.devices)};
    int64_t width = GRID_HOST_WIDENING * strip_width(m), begin = round_down(col, width);
    return tl_in_host_memory(
        tl_sheet_part(m->a.sheet, (range){0, m->n}, (range){begin, begin + width}));
}

void tl_load_strips(member *m, const sheet *strips) {
    for (int64_t col = 0; strips && col < m->n; col += strip_width(m)) {
        placed strip = tl_strip_at(m, strips, col);
        view from = tl_sheet_part(m->a.sheet, strip.sheet.rows.span, strip.sheet.cols.span).entries;
        tl_load_local(m, strip.device, strip.sheet.entries, from);
    }
}

typedef struct {
    graph *graph;
    placed strip;
    queue_id queue;
    const panel_copy *l;
} update;

static view rows_of(sheet panel, range rows) {
    return tl_sheet_part(panel, rows, panel.cols.span).entries;
}

static void subtract(const update *u, kernel kind, range rows, range cols) {
    tl_submit(u->graph, u->graph->devices ? u->strip.device : 0, u->queue,
              &(task){kind, tl_sheet_part(u->strip.sheet, rows, cols).entries,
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

void tl_update_strip(member *m, placed strip, range cols, const panel_copy *l, priority rank) {
    queue_id bulk = (queue_id)(QUEUE_BULK + cols.begin / strip_width(m) % BULK_QUEUES);
    update u = {&m->job->graph, strip, rank == PRIORITY_BULK ? bulk : QUEUE_FACTOR, l};
    /* A device's copy may be written above the diagonal. The caller's array may not. */
    bool in_place = strip.device == TILE_DEVICE_HOST;
    subtract(&u, KERNEL_GEMM, (range){in_place ? cols.end : cols.begin, m->n}, cols);
    if (in_place)
        subtract_triangle(&u, cols, m->nb);
}
