#include "algorithms/triangular.h"

#include "core/carver.h"

/* Columns that make this many tiles are shared between the bulk queues, which fill each other's
 * gaps. */
enum { FEWEST_SHARED_TILES = 4 };

static int64_t square_bytes(view like, int64_t nb) {
    return round_up(nb * round_up(nb, LINE_STEP) * element_size(like.type), ALIGNMENT);
}

int64_t tl_triangular_spare(view like, int64_t nb) {
    int64_t widest = round_up(max64(nb, tl_first_half(like.rows, nb).end), LINE_STEP);
    int64_t strip = round_up(nb, LINE_STEP) * widest * element_size(like.type);
    return BULK_QUEUES * (square_bytes(like, nb) + round_up(strip, ALIGNMENT));
}

static queue_id bulk(int64_t turn) {
    return (queue_id)(QUEUE_BULK + turn % BULK_QUEUES);
}

static carver spare_of(const worktop *w, queue_id queue) {
    return (carver){w->spare + (queue - QUEUE_BULK) * (w->spare_bytes / BULK_QUEUES), 0};
}

static void submit(const worktop *w, queue_id queue, task work) {
    tl_submit(w->graph, w->device, queue, &work);
}

static void product(const worktop *w, queue_id queue, view c, view a, view b, task how) {
    tl_submit_product(w->graph, w->device, queue, c, a, b, how);
}

static view square_like(view layout, int64_t order) {
    return (view){NULL, order, order, order, layout.type, layout.row_major, false};
}

/* The triangle with its zeros, and its ones if it has them, in `layout`'s layout. */
static view in_full(const worktop *w, queue_id queue, carver *spare, triangle t, view layout) {
    view full = carve(spare, square_like(layout, t.entries.rows));
    submit(w, queue,
           (task){KERNEL_ADD, t.upper ? view_transpose(full) : full,
                  .in = {t.upper ? view_transpose(t.entries) : t.entries}, .take = TAKE_TRIANGLE,
                  .unit = t.unit, .overwrite = true});
    return full;
}

/* Unknowns in the `first` half do not depend on those in the `second`. */
typedef struct {
    triangle first, second;
    view corner, first_rows, second_rows;
} halves;

static halves halve(triangle t, view b, int64_t nb) {
    range head = tl_first_half(b.rows, nb), tail = {head.end, b.rows};
    range first = t.upper ? tail : head, second = t.upper ? head : tail;
    return (halves){{view_part(t.entries, first, first), t.upper, t.unit},
                    {view_part(t.entries, second, second), t.upper, t.unit},
                    view_part(t.entries, second, first),
                    view_rows(b, first.begin, range_length(first)),
                    view_rows(b, second.begin, range_length(second))};
}

/* NOLINTBEGIN(misc-no-recursion): each call halves the order. */

static void solve(const worktop *w, queue_id queue, triangle t, view b) {
    if (b.rows <= w->nb) {
        submit(w, queue,
               (task){KERNEL_SOLVE, b, .in = {t.entries}, .upper = t.upper, .unit = t.unit});
        return;
    }
    halves h = halve(t, b, w->nb);
    solve(w, queue, h.first, h.first_rows);
    product(w, queue, h.second_rows, h.corner, h.first_rows, (task){0});
    solve(w, queue, h.second, h.second_rows);
}

static void multiply(const worktop *w, queue_id queue, triangle t, view b, bool negate) {
    if (b.rows <= w->nb) {
        carver spare = spare_of(w, queue);
        view full = in_full(w, queue, &spare, t, b), copy = carve(&spare, b);
        submit(w, queue, (task){KERNEL_ADD, copy, .in = {b}, .overwrite = true});
        product(w, queue, b, full, copy, (task){.plus = !negate, .overwrite = true});
        return;
    }
    halves h = halve(t, b, w->nb);
    multiply(w, queue, h.second, h.second_rows, negate);
    product(w, queue, h.second_rows, h.corner, h.first_rows, (task){.plus = !negate});
    multiply(w, queue, h.first, h.first_rows, negate);
}

/* A tile's product goes to the spare first, so that nothing is written above the diagonal. */
static void gram_of_tile(const worktop *w, queue_id queue, carver *spare, view c, view a,
                         bool overwrite) {
    view gram = carve(spare, c);
    product(w, queue, gram, view_adjoint(a), a, (task){.plus = true, .overwrite = true});
    submit(w, queue,
           (task){KERNEL_ADD, c, .in = {gram}, .take = TAKE_HERMITIAN, .overwrite = overwrite});
}

static void add_gram(const worktop *w, int64_t *turn, view c, view a) {
    queue_id queue = bulk((*turn)++);
    if (c.rows <= w->nb) {
        carver spare = spare_of(w, queue);
        gram_of_tile(w, queue, &spare, c, a, false);
        return;
    }
    range head = tl_first_half(c.rows, w->nb), tail = {head.end, c.rows};
    view left = view_cols(a, 0, head.end), right = view_cols(a, head.end, range_length(tail));
    product(w, queue, view_part(c, tail, head), view_adjoint(right), left, (task){.plus = true});
    add_gram(w, turn, view_part(c, head, head), left);
    add_gram(w, turn, view_part(c, tail, tail), right);
}

/* NOLINTEND(misc-no-recursion) */

void tl_add_gram(const worktop *w, view c, view a) {
    add_gram(w, &(int64_t){0}, c, a);
}

static view share_of(const worktop *w, view b, int turn) {
    bool shared = b.cols >= FEWEST_SHARED_TILES * w->nb;
    int64_t cut = shared ? tl_first_half(b.cols, w->nb).end : b.cols;
    return turn ? view_cols(b, cut, b.cols - cut) : view_cols(b, 0, cut);
}

void tl_solve_triangle(const worktop *w, triangle t, view b) {
    for (int turn = 0; turn < BULK_QUEUES && share_of(w, b, turn).cols; turn++)
        solve(w, bulk(turn), t, share_of(w, b, turn));
}

void tl_multiply_triangle(const worktop *w, triangle t, view b, bool negate) {
    for (int turn = 0; turn < BULK_QUEUES && share_of(w, b, turn).cols; turn++)
        multiply(w, bulk(turn), t, share_of(w, b, turn), negate);
}

/* Solves X T = I, as LAPACK does, so that the same residual is the small one. */
void tl_invert_tile(const worktop *w, triangle t) {
    queue_id queue = bulk(1);
    carver spare = spare_of(w, queue);
    view inverse = carve(&spare, t.entries);
    submit(w, queue, (task){KERNEL_ADD, inverse, .unit = true, .overwrite = true});
    solve(w, queue, (triangle){view_transpose(t.entries), true, t.unit}, view_transpose(inverse));
    int64_t skipped = t.unit, order = inverse.rows - skipped;
    submit(w, queue,
           (task){KERNEL_COPY_LOWER, view_block(t.entries, skipped, 0, order, order),
                  .in = {view_block(inverse, skipped, 0, order, order)}});
}

void tl_square_tile(const worktop *w, view t) {
    queue_id queue = bulk(1);
    carver spare = spare_of(w, queue);
    view full = in_full(w, queue, &spare, (triangle){t, false, false}, t);
    gram_of_tile(w, queue, &spare, t, full, true);
}
