/* trsm and trmm. Each cuts the triangle down to tiles, so nearly all work is in large products. */
#include "blas/tile.h"

/* One pass of a triangle over the rows of b. */
typedef struct {
    matrix t;
    bool solving;
    number alpha;
    double sign;      /* of a product, where alpha needs no pass of its own */
    bool beside_bulk; /* the solves run under large products */
    bool emulated;    /* it keeps to one queue, since its largest product was to take both */
    int64_t nb;       /* the rows that one kernel takes */
    queue_id queue;
} sweep;

/* The rows that one kernel takes. With few right-hand sides a solve is a chain of short steps, and
 * one launch is quickest. */
static int64_t rows_at_once(const job *j, bool solving, view b) {
    if (!j->plan.devices)
        return INT32_MAX;
    if (!solving || j->plan.by_tiles || j->settings->nb != AUTOMATIC)
        return j->plan.nb;
    if (b.cols >= j->tuning->solve_many_columns && b.rows <= j->tuning->solve_tall_tile)
        return j->tuning->tile_of_medium;
    return b.cols <= j->tuning->solve_few_columns    ? INT32_MAX
           : b.cols <= j->tuning->solve_some_columns ? j->tuning->solve_tall_tile
                                                     : j->tuning->tile_of_large;
}

static void apply_tile(job *j, const sweep *s, matrix t, matrix b) {
    view tiles[MAX_DEVICES];
    tl_fetch(j, tiles, t, b, tl_right_buffer(s->queue, 0), s->queue);
    for (int d = b.device; d < b.device + b.parts; d++) {
        view rows = tl_local(b, d);
        if (s->solving)
            tl_submit(
                &j->graph, d, s->queue,
                &(task){KERNEL_SOLVE, .solve = {rows, tiles[d], t.upper, t.unit, s->beside_bulk}});
        else if (!j->graph.devices)
            tl_submit(&j->graph, d, s->queue,
                      &(task){KERNEL_TRMM, .trmm = {rows, tiles[d], t.upper, t.unit, s->sign}});
        else if (!view_is_empty(rows))
            tl_multiply_by_tile(j, s->queue, s->sign, tl_triangle_at(t, tiles[d], d),
                                tl_held_by(rows, d));
    }
}

static bool is_beside(matrix t, matrix b) {
    return tl_sole_device(t) != NO_DEVICE && tl_sole_device(t) == tl_sole_device(b);
}

static bool multiplies_at_once(const job *j, const sweep *s, matrix t, matrix b) {
    return !s->solving && b.shape.rows > s->nb && tl_emulates_square(j, t, b, true);
}

static void multiply_at_once(job *j, const sweep *s, matrix t, matrix b) {
    const int device = tl_sole_device(b);
    view full = tl_square_in_packing(j, t);
    full.conjugate = false;
    tl_write_in_full(j, s->queue, full, t);
    tl_product(j, (product){b, tl_graded(tl_held_by(full, device), t.graded), b, s->sign,
                            .overwrite = true, .queue = s->queue, .triangular = true,
                            .upper = s->t.upper});
}

/* NOLINTBEGIN(misc-no-recursion): each call takes a block row, or half the order. */

static void run_sweep(job *j, sweep s, matrix b);

/* Applies t to b in steps. A solve needs a step's input rows done, and a product untouched. */
static void apply(job *j, const sweep *s, matrix t, matrix b) {
    if (s->emulated && j->refusal && !tl_halves_are_emulated(j, b.shape)) {
        sweep part = *s;
        part.t = t;
        run_sweep(j, part, b);
        return;
    }
    if (multiplies_at_once(j, s, t, b)) {
        multiply_at_once(j, s, t, b);
        return;
    }
    int64_t n = b.shape.rows;
    int64_t nb = is_beside(t, b) ? s->nb : min64(s->nb, tl_buffer_order(j, b.shape.type));
    int64_t step = tl_step_beside(t, b, nb), steps = ceil_div(n, step);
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
                                s->solving ? -1 : s->sign, .queue = s->queue});
        if (!downward)
            apply(j, s, tl_submatrix(t, rows, rows), tl_rows(b, rows));
    }
}

/* The rows at these places in the order of solving. Tiles start at row 0 either way. */
static range in_solving_order(const sweep *s, int64_t n, range places) {
    const int64_t padded = round_up(n, s->nb);
    range rows = s->t.upper ? (range){padded - places.end, padded - places.begin} : places;
    return (range){min64(n, max64(0, rows.begin)), min64(n, max64(0, rows.end))};
}

static range step_after(const job *j, const sweep *s, range step) {
    return (range){step.end,
                   step.end + min64(2 * range_length(step), s->nb * j->tuning->solve_step_tiles)};
}

static void subtract_solved(job *j, const sweep *s, matrix b, range from, range to,
                            queue_id queue) {
    from = in_solving_order(s, b.shape.rows, from);
    to = in_solving_order(s, b.shape.rows, to);
    tl_product(j, (product){tl_rows(b, to), tl_submatrix(s->t, to, from), tl_rows(b, from), -1,
                            .queue = queue});
}

/* Solves with lookahead: each step's rows go in an urgent queue, under the products for later rows.
 * Nothing hides the first step, so the steps start at one tile. Rows that are not needed soon take
 * two steps in one deeper product, and the halves of the columns take turns at that. */
static void solve_ahead(job *j, sweep s, matrix b, int64_t cut) {
    const int64_t n = b.shape.rows, padded = round_up(n, s.nb);
    int64_t subtracted[2] = {0}, turn = 0;
    s.queue = QUEUE_SOLVE;
    for (range step = {0, s.nb}; step.begin < padded && !j->graph.status; turn++) {
        const range next = step_after(j, &s, step), rows = in_solving_order(&s, n, step);
        s.beside_bulk = step.begin >= 2 * s.nb && step.end + s.nb * j->tuning->solve_step_tiles < n;
        apply(j, &s, tl_submatrix(s.t, rows, rows), tl_rows(b, rows));
        subtract_solved(j, &s, b, step, next, s.queue);
        for (int half = 0; half < 2; half++) {
            const matrix part = tl_columns(b, half ? (range){cut, b.shape.cols} : (range){0, cut});
            const range solved = {subtracted[half], step.end}, soon = step_after(j, &s, next);
            subtract_solved(j, &s, part, solved, soon, tl_bulk(half));
            if (turn % 2 != half)
                continue;
            subtract_solved(j, &s, part, solved, (range){soon.end, max64(soon.end, padded)},
                            tl_bulk(half));
            subtracted[half] = step.end;
        }
        step = next;
    }
}

/* Whether b is wide enough for both bulk queues to share, and tall enough to leave them gaps. */
static bool suits_two_queues(const job *j, view b, int64_t nb) {
    return b.rows > nb && b.cols >= j->tuning->fewest_shared_tiles * nb;
}

bool tl_sweeps_serially(const job *j, bool solving, matrix t, matrix b) {
    return is_beside(t, b) && j->plan.devices == 1 && !tl_plans_emulation(j) &&
           !suits_two_queues(j, b.shape, rows_at_once(j, solving, b.shape));
}

static void run_sweep(job *j, sweep s, matrix b) {
    s.emulated = tl_halves_are_emulated(j, b.shape);
    const bool shared = is_beside(s.t, b) && suits_two_queues(j, b.shape, s.nb) && !s.emulated &&
                        !multiplies_at_once(j, &s, s.t, b);
    const int64_t cut = shared ? tl_first_half(b.shape.cols, s.nb) : b.shape.cols;
    if (shared && s.solving && !tl_is_in_strips(s.t) &&
        b.shape.rows >= s.nb * j->tuning->solve_step_tiles * j->tuning->fewest_solve_steps) {
        solve_ahead(j, s, b, cut);
        return;
    }
    s.queue = tl_bulk(0);
    apply(j, &s, s.t, tl_columns(b, (range){0, cut}));
    s.queue = tl_bulk(1);
    if (shared)
        apply(j, &s, s.t, tl_columns(b, (range){cut, b.shape.cols}));
}

/* NOLINTEND(misc-no-recursion) */

static void scale_and_sweep(job *j, matrix b, int64_t first, const void *argument) {
    sweep s = *(const sweep *)argument;
    (void)first;
    s.nb = rows_at_once(j, s.solving, b.shape);
    s.sign = !s.solving && number_is(s.alpha, -1) ? -1 : 1;
    if (!number_is(s.alpha, s.sign))
        tl_scale(j, b, s.alpha, false);
    j->reloading = j->swept == s.t.shape.data;
    j->swept = s.t.shape.data;
    if (!number_is(s.alpha, 0))
        run_sweep(j, s, b);
    j->reloading = false;
}

/* A product from the right is one from the left, transposed. */
static void from_side(job *j, blas_side from, sweep s, matrix b) {
    s.t = from == RIGHT ? tl_transpose(s.t) : s.t;
    tl_by_windows(j, from == RIGHT ? tl_transpose(b) : b,
                  (number_is(s.alpha, 0) ? 0 : READS_RESULT) | tl_sweep_flags(s.t), scale_and_sweep,
                  &s);
}

void tl_trsm(job *j, blas_side from, number alpha, matrix t, matrix b) {
    from_side(j, from, (sweep){t, .solving = true, .alpha = alpha}, b);
}

void tl_trmm(job *j, blas_side from, number alpha, matrix t, matrix b) {
    from_side(j, from, (sweep){t, .alpha = alpha}, b);
}

/* A forward solve reads the triangle from left to right, so it can follow the copy. */
void tl_trsm_while_loading(job *j, matrix l, matrix source, matrix b) {
    const int64_t n = b.shape.rows, nb = rows_at_once(j, true, b.shape);
    for (range step = {0}; step.end < n && tl_job_ok(j);) {
        step = (range){step.end, min64(n, step.end + LOADING_STEP)};
        const range rows = {step.begin, n}, below = {step.end, n};
        tl_copy(j, tl_submatrix(l, rows, step), tl_submatrix(source, rows, step), true);
        run_sweep(j, (sweep){tl_submatrix(l, step, step), .solving = true, .nb = nb},
                  tl_rows(b, step));
        tl_product(j, (product){tl_rows(b, below), tl_submatrix(l, below, step), tl_rows(b, step),
                                -1, .queue = QUEUE_BULK});
    }
}
