#include "algorithms/triangular.h"

#include "core/tuning.h"

matrix tl_in_full(job *j, int device, queue_id queue, view tile, triangle t, bool row_major) {
    view shape = {NULL, tile.rows, tile.rows, 1, tile.type, row_major, false};
    matrix full = tl_on_device_at(j, tl_buffer(j, tl_left_buffer(queue, 0)), shape, device);
    tl_submit(&j->graph, device, queue,
              &(task){KERNEL_ADD, t.upper ? view_transpose(full.shape) : full.shape,
                      .in = {t.upper ? view_transpose(tile) : tile}, .take = TAKE_TRIANGLE,
                      .unit = t.unit, .overwrite = true});
    return full;
}

typedef struct {
    triangle t;
    bool solving, negating;
    int64_t nb;
    queue_id queue;
} sweep;

static void multiply_by_tile(job *j, const sweep *s, int device, view tile, view b) {
    matrix full = tl_in_full(j, device, s->queue, tile, s->t, b.row_major);
    int64_t width = tl_lines_in_buffer(j, b.type, b.rows);
    for (int64_t col = 0; col < b.cols; col += width) {
        matrix part = tl_held_by(view_cols(b, col, min64(width, b.cols - col)), device);
        matrix copy =
            tl_on_device_at(j, tl_buffer(j, tl_right_buffer(s->queue, 0)), part.shape, device);
        tl_submit(&j->graph, device, s->queue,
                  &(task){KERNEL_ADD, copy.shape, .in = {part.shape}, .overwrite = true});
        tl_product(j, (product){part, full, copy, .plus = !s->negating, .overwrite = true,
                                .queue = s->queue});
    }
}

static void apply_tile(job *j, const sweep *s, matrix t, matrix b) {
    view tiles[MAX_DEVICES];
    tl_fetch(j, tiles, t, b, tl_right_buffer(s->queue, 0), s->queue);
    for (int d = b.device; d < b.device + b.parts; d++) {
        view rows = tl_local(b, d);
        if (s->solving)
            tl_submit(&j->graph, d, s->queue,
                      &(task){KERNEL_SOLVE, rows, .in = {tiles[d]}, .upper = s->t.upper,
                              .unit = s->t.unit});
        else if (!view_is_empty(rows))
            multiply_by_tile(j, s, d, tiles[d], rows);
    }
}

static bool is_beside(matrix t, matrix b) {
    return tl_sole_device(t) != NO_DEVICE && tl_sole_device(t) == tl_sole_device(b);
}

/* NOLINTBEGIN(misc-no-recursion): each call takes a block row, or half the order. */

/* A solve needs the rows that a step depends on to be done, and a product needs them untouched. */
static void apply(job *j, const sweep *s, matrix t, matrix b) {
    int64_t n = b.shape.rows;
    int64_t nb = is_beside(t, b) ? s->nb : min64(s->nb, tl_buffer_order(j, b.shape.type));
    int64_t step = tl_step_through(b, nb), steps = ceil_div(n, step);
    bool downward = s->solving != s->t.upper;
    if (steps == 1)
        apply_tile(j, s, t, b);
    for (int64_t i = 0; steps > 1 && i < steps && !j->graph.status; i++) {
        int64_t begin = (downward ? i : steps - 1 - i) * step;
        range rows = {begin, min64(n, begin + step)}, below = {rows.end, n};
        range to = s->t.upper ? rows : below, from = s->t.upper ? below : rows;
        if (downward)
            apply(j, s, tl_submatrix(t, rows, rows), tl_rows(b, rows));
        tl_product(j, (product){tl_rows(b, to), tl_submatrix(t, to, from), tl_rows(b, from),
                                .plus = !s->solving && !s->negating, .queue = s->queue});
        if (!downward)
            apply(j, s, tl_submatrix(t, rows, rows), tl_rows(b, rows));
    }
}

/* NOLINTEND(misc-no-recursion) */

/* Wide results are shared between the bulk queues, which fill each other's gaps. */
static void sweep_columns(job *j, matrix b, int64_t first, const void *arguments) {
    sweep s = *(const sweep *)arguments;
    (void)first;
    if (!j->graph.devices && s.solving)
        s.nb = b.shape.rows;
    bool shared =
        j->graph.devices && is_beside(s.t.entries, b) && b.shape.cols >= FEWEST_SHARED_TILES * s.nb;
    int64_t cut = shared ? tl_first_half(b.shape.cols, s.nb) : b.shape.cols;
    s.queue = tl_bulk(0);
    apply(j, &s, s.t.entries, tl_columns(b, (range){0, cut}));
    s.queue = tl_bulk(1);
    if (shared)
        apply(j, &s, s.t.entries, tl_columns(b, (range){cut, b.shape.cols}));
}

void tl_trsm(job *j, triangle t, matrix b, int64_t nb) {
    tl_by_windows(j, b, READS_RESULT, sweep_columns, &(sweep){t, .solving = true, .nb = nb});
}

void tl_trmm(job *j, triangle t, matrix b, bool negate) {
    tl_by_windows(j, b, READS_RESULT, sweep_columns,
                  &(sweep){t, .negating = negate, .nb = j->plan.nb});
}
