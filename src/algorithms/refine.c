/* A is scaled to D A D, with a diagonal near 1, and each residual to a largest entry near 1. All
 * scales are powers of two, so nothing is rounded, and nothing leaves single precision's range. */
#include "algorithms/refine.h"

#include "algorithms/potrf.h"
#include "algorithms/potrs.h"
#include "core/error.h"
#include "host/blas.h"
#include "runtime/transfer.h"

#include <math.h>
#include <stdlib.h>

/* Columns of weights for the rows. The stopping test is made as given, and again as scaled. */
enum { AS_GIVEN, AS_SCALED, TESTS, UNSCALED = TESTS, WEIGHTS };
/* Columns of numbers for the right-hand sides. */
enum { OF_RESIDUAL = 0, OF_SOLUTION = TESTS, NORMS = 2 * TESTS, SHRINK = NORMS, GROW, NUMBERS };

typedef struct {
    tiled *job;
    view a, low, b, x, residual, correction, weights, row_sums, numbers;
    view host_weights, host_numbers;
    double tolerance[TESTS];
} refinement;

view tl_low_shape(view like, const linear_system *s, int devices) {
    /* The tensor cores read TF32 fastest along rows. */
    bool row_major = devices > 0 || s->a.array.row_major;
    return (view){NULL, like.rows, like.cols, 1, element_in_single(like.type), row_major, false};
}

static view column(view v, int64_t col) {
    return view_cols(v, col, 1);
}

static double *entry(view v, int64_t row, int64_t col) {
    return (void *)view_at(v, row, col);
}

static refinement lay_out(const linear_system *s, int devices, carver *memory) {
    view a = s->a.array, b = s->b.array;
    refinement r = {.a = devices && s->a.kind != MEMORY_DEVICE ? carve(memory, a) : a};
    if (devices != 1)
        r.low = carve(memory, tl_low_shape(a, s, devices));
    r.b = carve(memory, b);
    r.x = carve(memory, b);
    r.residual = carve(memory, b);
    r.correction = carve(memory, tl_low_shape(b, s, devices));
    r.weights = carve(memory, view_packed(NULL, ELEMENT_D, a.rows, WEIGHTS));
    r.row_sums = carve(memory, view_packed(NULL, ELEMENT_D, a.rows, TESTS));
    r.numbers = carve(memory, view_packed(NULL, ELEMENT_D, max64(b.cols, 1), NUMBERS));
    return r;
}

int64_t tl_refinement_spare(const linear_system *s, int devices) {
    carver sizes = {0};
    lay_out(s, devices, &sizes);
    return sizes.used;
}

static void submit(const refinement *r, task work) {
    tl_submit(&r->job->graph, 0, QUEUE_BULK, &work);
}

static void copy(const refinement *r, view to, view from) {
    tl_submit_copy(&r->job->graph, 0, QUEUE_BULK, to, from);
}

static bool read_norms(const refinement *r) {
    copy(r, view_cols(r->host_numbers, 0, NORMS), view_cols(r->numbers, 0, NORMS));
    return tl_await_view(&r->job->graph, r->host_numbers);
}

static void take_norms(const refinement *r, view of, int weights, int place) {
    submit(r, (task){KERNEL_NORMS, view_block(r->numbers, 0, place, of.cols, 1),
                     .in = {of, column(r->weights, weights)}});
}

static bool choose_scales(const refinement *r, view diagonal) {
    for (int64_t i = 0; i < diagonal.rows; i++) {
        double pivot = view_real(diagonal, i, 0);
        if (!(pivot > 0) || isinf(pivot))
            return false;
        *entry(r->host_weights, i, AS_GIVEN) = 1;
        *entry(r->host_weights, i, UNSCALED) = ldexp(1, ilogb(pivot) / 2);
        *entry(r->host_weights, i, AS_SCALED) = ldexp(1, -(ilogb(pivot) / 2));
    }
    copy(r, r->weights, r->host_weights);
    return true;
}

static bool factor(refinement *r) {
    tiled *job = r->job;
    if (job->graph.devices == 1)
        r->low = job->whole.parts[0];
    else
        job->home = (home){r->low, MEMORY_DEVICE, 0};
    view scales = column(r->weights, AS_SCALED);
    submit(r, (task){KERNEL_ADD, r->low, .in = {r->a, scales, scales}, .take = TAKE_HERMITIAN,
                     .overwrite = true});
    if (!job->graph.devices)
        return tl_potrf_on_host(r->low, (frontier){0}) == 0;
    tl_potrf(job);
    return tl_going(job);
}

/* LAPACK's: |A| u sqrt(n), in the infinity norm. */
static void find_tolerances(refinement *r) {
    submit(r, (task){KERNEL_ROW_SUMS, r->row_sums, .in = {r->a, view_cols(r->weights, 0, TESTS)}});
    for (int test = 0; test < TESTS; test++)
        take_norms(r, column(r->row_sums, test), test, test);
    if (!read_norms(r))
        return;
    for (int test = 0; test < TESTS; test++)
        r->tolerance[test] = *entry(r->host_numbers, 0, test) * 0x1p-53 * sqrt((double)r->a.rows);
}

/* R = B - A X. Returns how far the worst column is from passing: up to 1 is a pass. */
static double test_residual(const refinement *r, bool x_is_zero) {
    copy(r, r->residual, r->b);
    if (!x_is_zero)
        submit(r, (task){KERNEL_HEMM, r->residual, .in = {r->a, r->x}});
    for (int test = 0; test < TESTS; test++) {
        take_norms(r, r->residual, test, OF_RESIDUAL + test);
        take_norms(r, r->x, test == AS_SCALED ? UNSCALED : AS_GIVEN, OF_SOLUTION + test);
    }
    double worst = read_norms(r) ? 0 : (double)NAN;
    for (int64_t i = 0; i < r->b.cols * TESTS && !isnan(worst); i++) {
        double residual = *entry(r->host_numbers, i / TESTS, OF_RESIDUAL + i % TESTS);
        double solution = *entry(r->host_numbers, i / TESTS, OF_SOLUTION + i % TESTS);
        double excess = residual == 0 ? 0 : residual / (solution * r->tolerance[i % TESTS]);
        worst = excess <= worst ? worst : excess;
    }
    return worst;
}

/* X += A^-1 R */
static void correct(const refinement *r) {
    for (int64_t col = 0; col < r->b.cols; col++) {
        double largest = *entry(r->host_numbers, col, OF_RESIDUAL + AS_SCALED);
        *entry(r->host_numbers, col, GROW) = isnormal(largest) ? ldexp(1, ilogb(largest)) : 1;
        *entry(r->host_numbers, col, SHRINK) = 1 / *entry(r->host_numbers, col, GROW);
    }
    copy(r, view_cols(r->numbers, SHRINK, 2), view_cols(r->host_numbers, SHRINK, 2));
    view scales = column(r->weights, AS_SCALED);
    submit(r, (task){KERNEL_ADD, r->correction,
                     .in = {r->residual, scales, column(r->numbers, SHRINK)}, .overwrite = true});
    if (r->job->graph.devices)
        tl_potrs(r->job, &(sides){.home = {r->correction, MEMORY_DEVICE, 0}});
    else
        tl_host_potrs(r->correction, r->low);
    submit(r, (task){KERNEL_ADD, r->x, .in = {r->correction, scales, column(r->numbers, GROW)}});
}

/* LAPACK's test allows sqrt(n) units of roundoff, and a narrow pass may fail in other rounding. So
 * while steps still gain, go on to half of that, and to the few units that a full factor leaves. */
static bool is_done(const refinement *r, double excess, double before) {
    const double few_units = 16, aim = fmin(0.5, few_units / sqrt((double)r->a.rows));
    return excess <= aim || (excess <= 1 && excess > before / 2);
}

/* Near the limit, rounding decides. Far from it, the rate says whether the steps left will do. */
static bool is_hopeless(double excess, double before, int steps_left) {
    const double near_the_limit = 16;
    return isnan(excess) ||
           (excess > near_the_limit && excess * pow(excess / before, steps_left) > 1);
}

static int iterate(refinement *r) {
    find_tolerances(r);
    submit(r, (task){KERNEL_ZERO, .out = r->x});
    test_residual(r, true);
    double before = INFINITY;
    for (int iter = 0; iter <= MOST_REFINEMENTS && !r->job->graph.status; iter++) {
        correct(r);
        double excess = test_residual(r, false);
        if (is_done(r, excess, before) || (excess <= 1 && iter == MOST_REFINEMENTS))
            return iter;
        if (is_hopeless(excess, before, MOST_REFINEMENTS - iter))
            break;
        before = excess;
    }
    return NOT_CONVERGED;
}

static int solve(refinement *r, const linear_system *s) {
    tiling whole = tl_undealt(r->a);
    if (!choose_scales(r, s->diagonal))
        return LOW_FACTOR_FAILED;
    if (r->a.data != s->a.array.data)
        tl_scatter(r->job, &whole, &r->a, s->a, true);
    tl_scatter(r->job, &whole, &r->b, s->b, false);
    if (!factor(r))
        return LOW_FACTOR_FAILED;
    int iter = r->b.cols ? iterate(r) : 0;
    if (iter >= 0)
        tl_gather(r->job, &whole, &r->x, s->x, false);
    return iter;
}

int tl_refine(tiled *low, const linear_system *s, int devices) {
    refinement r = lay_out(s, devices, &(carver){low->spaces[0].spare, 0});
    r.job = low;
    /* The job frees this, since after a failure a copy may still be using it. */
    low->host_spare = malloc((size_t)(view_bytes(r.weights) + view_bytes(r.numbers)));
    if (!low->host_spare) {
        tl_graph_check(&low->graph, tl_fail(TILE_ERROR_MEMORY, "no host memory for the scales"));
        return NOT_TRIED;
    }
    r.host_weights = view_over(low->host_spare, r.weights, 1);
    r.host_numbers = view_over(low->host_spare + view_bytes(r.weights), r.numbers, 1);
    return solve(&r, s);
}
