#include "blas/triangular.h"

#include "core/tuning.h"

/* With few right-hand sides a solve is a chain of short steps, and one launch is quickest. */
int64_t tl_solve_rows(const job *j, view b) {
    if (j->settings->nb != AUTOMATIC)
        return j->plan.nb;
    if (b.cols >= SOLVE_MANY_COLUMNS && b.rows <= SOLVE_TALL_TILE)
        return TILE_OF_MEDIUM;
    return b.cols <= SOLVE_FEW_COLUMNS    ? INT32_MAX
           : b.cols <= SOLVE_SOME_COLUMNS ? SOLVE_TALL_TILE
                                          : TILE_OF_LARGE;
}

void tl_report_first_zero(job *j, matrix l, bool unit) {
    if (j->async_info)
        tl_submit(
            &j->graph, 0, QUEUE_BULK,
            &(task){KERNEL_DIAGONAL, .diagonal = {view_rows(l.shape, 0, unit ? 0 : l.shape.rows),
                                                  .first_zero = j->async_info}});
}

typedef struct {
    triangle t;
    bool solving, negating, beside_bulk;
    int64_t nb;
    queue_id queue;
} sweep;

static void apply_tile(job *j, const sweep *s, matrix t, matrix b) {
    view tiles[MAX_DEVICES];
    tl_fetch(j, tiles, t, b, tl_right_buffer(s->queue, 0), s->queue);
    for (int d = b.device; d < b.device + b.parts; d++) {
        view rows = tl_local(b, d);
        if (s->solving)
            tl_submit(&j->graph, d, s->queue,
                      &(task){KERNEL_SOLVE,
                              .solve = {rows, tiles[d], s->t.upper, s->t.unit, s->beside_bulk}});
        else if (!j->graph.devices)
            tl_submit(&j->graph, d, s->queue,
                      &(task){KERNEL_TRMM, .trmm = {rows, tiles[d], s->t.upper, s->t.unit,
                                                    s->negating ? -1 : 1}});
        else if (!view_is_empty(rows))
            tl_multiply_by_tile(j, (triangle){tl_held_by(tiles[d], d), s->t.upper, s->t.unit},
                                tl_held_by(rows, d), s->queue, s->negating);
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
    tl_write_in_full(j, device, s->queue, full, tl_view(t), s->t);
    tl_product(j, (product){b, tl_graded(tl_held_by(full, device), t.graded), b,
                            s->negating ? -1 : 1, .overwrite = true, .queue = s->queue,
                            .triangular = true, .upper = s->t.upper});
}

/* NOLINTBEGIN(misc-no-recursion): each call takes a block row, or half the order. */

/* A solve needs the rows that a step depends on to be done, and a product needs them untouched. */
static void apply(job *j, const sweep *s, matrix t, matrix b) {
    if (multiplies_at_once(j, s, t, b)) {
        multiply_at_once(j, s, t, b);
        return;
    }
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
                                s->solving || s->negating ? -1 : 1, .queue = s->queue});
        if (!downward)
            apply(j, s, tl_submatrix(t, rows, rows), tl_rows(b, rows));
    }
}

/* NOLINTEND(misc-no-recursion) */

/* The rows at these places in the order of solving. Tiles start at row 0 either way. */
static range in_solving_order(const sweep *s, int64_t n, range places) {
    const int64_t padded = round_up(n, s->nb);
    range rows = s->t.upper ? (range){padded - places.end, padded - places.begin} : places;
    return (range){min64(n, max64(0, rows.begin)), min64(n, max64(0, rows.end))};
}

static range step_after(const sweep *s, range step) {
    return (range){step.end, step.end + min64(2 * range_length(step), s->nb * SOLVE_STEP_TILES)};
}

static void subtract_solved(job *j, const sweep *s, matrix b, range from, range to,
                            queue_id queue) {
    from = in_solving_order(s, b.shape.rows, from);
    to = in_solving_order(s, b.shape.rows, to);
    tl_product(j, (product){tl_rows(b, to), tl_submatrix(s->t.entries, to, from), tl_rows(b, from),
                            -1, .queue = queue});
}

/* Each step's rows are solved in an urgent queue, under the products for the rows after them.
 * Nothing hides the first step, so the steps start at one tile. Rows that are not needed soon take
 * two steps in one deeper product, and the halves of the columns take turns at that. */
static void solve_ahead(job *j, sweep s, matrix b, int64_t cut) {
    const int64_t n = b.shape.rows, padded = round_up(n, s.nb);
    int64_t subtracted[2] = {0}, turn = 0;
    s.queue = QUEUE_SOLVE;
    for (range step = {0, s.nb}; step.begin < padded && !j->graph.status; turn++) {
        const range next = step_after(&s, step), rows = in_solving_order(&s, n, step);
        s.beside_bulk = step.begin >= 2 * s.nb && step.end + s.nb * SOLVE_STEP_TILES < n;
        apply(j, &s, tl_submatrix(s.t.entries, rows, rows), tl_rows(b, rows));
        subtract_solved(j, &s, b, step, next, s.queue);
        for (int half = 0; half < 2; half++) {
            const matrix part = tl_columns(b, half ? (range){cut, b.shape.cols} : (range){0, cut});
            const range solved = {subtracted[half], step.end}, soon = step_after(&s, next);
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

/* Wide results are shared between the bulk queues, which fill each other's gaps. One tile has none.
 */
static bool suits_two_queues(view b, int64_t nb) {
    return b.rows > nb && b.cols >= FEWEST_SHARED_TILES * nb;
}

bool tl_sweeps_serially(const job *j, matrix t, matrix b, int64_t nb) {
    return is_beside(t, b) && j->plan.devices == 1 && !suits_two_queues(b.shape, nb) &&
           !tl_plans_emulation(j);
}

static void sweep_columns(job *j, matrix b, int64_t first, const void *arguments) {
    sweep s = *(const sweep *)arguments;
    (void)first;
    if (!j->graph.devices)
        s.nb = b.shape.rows;
    bool shared = j->graph.devices && is_beside(s.t.entries, b) &&
                  suits_two_queues(b.shape, s.nb) && !tl_halves_are_emulated(j, b.shape) &&
                  !multiplies_at_once(j, &s, s.t.entries, b);
    int64_t cut = shared ? tl_first_half(b.shape.cols, s.nb) : b.shape.cols;
    if (shared && s.solving && b.shape.rows >= s.nb * SOLVE_STEP_TILES * FEWEST_SOLVE_STEPS) {
        solve_ahead(j, s, b, cut);
        return;
    }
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

static int64_t rows_at_once(const job *j, const triangular_run *run, view b) {
    return run->solving ? tl_solve_rows(j, b) : j->plan.nb;
}

typedef struct {
    const triangular_run *run;
    triangle t;
} application;

static bool is_zero(number x) {
    return x.re == 0 && x.im == 0;
}

static void scale_and_sweep(job *j, matrix b, int64_t first, const void *argument) {
    const application *a = argument;
    const triangular_run *run = a->run;
    if (run->alpha.re != 1 || run->alpha.im != 0)
        tl_scale(j, b, run->alpha, false);
    j->reloading = first > 0;
    if (!is_zero(run->alpha))
        sweep_columns(j, b, 0, &(sweep){a->t, run->solving, .nb = rows_at_once(j, run, b.shape)});
    j->reloading = false;
}

static int64_t plan_triangular(job *j, const matrix m[], void *argument, int64_t budget) {
    triangular_run *run = argument;
    int needs = j->plan.devices && !run->solving ? NEEDS_FETCHES | WANTS_LARGE_TILES : 0;
    int64_t bytes = tl_plan_with_input(j, m[0], m[0], m[1], needs, &run->copies, budget);
    bytes += tl_plan_emulated_halves(j, m[1].shape, !run->solving, budget - bytes);
    j->plan.serial = tl_sweeps_serially(j, m[0], m[1], rows_at_once(j, run, m[1].shape));
    return bytes;
}

static void run_triangular(job *j, const matrix m[], void *argument) {
    const triangular_run *run = argument;
    tl_report_first_zero(j, m[0], run->unit);
    matrix l = tl_factor_input(j, m[0], run->copies && !is_zero(run->alpha));
    application a = {run, {run->transposed ? tl_transpose(l) : l, run->transposed, run->unit}};
    tl_by_windows(j, m[1], is_zero(run->alpha) ? 0 : READS_RESULT, scale_and_sweep, &a);
}

static const char *why_host(const settings *s, const matrix m[]) {
    return tl_why_host_sweeps(s, m[1].shape, 1);
}

const algorithm tl_triangular_algorithm = {plan_triangular, run_triangular, why_host};
