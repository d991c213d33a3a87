/* Mixed-precision iterative refinement. A is scaled to D A D, with a diagonal near 1, and each
 * residual to a largest entry near 1. All scales are powers of two, so nothing is rounded, and
 * nothing leaves single precision's range. */
#include "algorithms/algorithms.h"
#include "blas/panels.h"

#include <float.h>
#include <math.h>

/* Columns of weights for the rows. The stopping test is made as given, and again as scaled. */
enum { AS_GIVEN, AS_SCALED, TESTS, UNSCALED = TESTS, WEIGHTS };
/* Columns of numbers for the right-hand sides. */
enum { OF_RESIDUAL = 0, OF_SOLUTION = TESTS, NORMS = 2 * TESTS, SHRINK = NORMS, GROW, NUMBERS };

typedef struct {
    job *job;
    matrix a, low;
    /* In the first device's workspace. */
    view b, x, residual, correction, weights, row_sums, numbers;
    char *arrival;
    view host_weights, host_numbers;
    double tolerance[TESTS];
} refinement;

static view column(view v, int64_t col) {
    return view_cols(v, col, 1);
}

static double *entry(view v, int64_t row, int64_t col) {
    return (void *)view_at(v, row, col);
}

static view reserve(job *j, view shape) {
    matrix m = tl_on_device_at(j, j->reserved, shape, 0);
    tl_reserve(j, tl_part_bytes(m));
    return m.shape;
}

static refinement lay_out(job *j, const refine_args *run, const matrix m[]) {
    view a = m[0].shape, b = m[1].shape;
    refinement r = {j, .a = run->copies_a ? tl_reserve_matrix(j, a) : m[0]};
    r.low = run->low_on_host ? tl_array(tl_low_shape(j, a, a), (location){0})
                             : tl_reserve_matrix(j, tl_low_shape(j, a, a));
    r.low.owner = OF_JOB;
    r.b = reserve(j, b);
    r.x = reserve(j, b);
    r.residual = reserve(j, b);
    r.correction = reserve(j, tl_low_shape(j, a, b));
    r.weights = reserve(j, view_packed(NULL, ELEMENT_D, a.rows, WEIGHTS));
    r.row_sums = reserve(j, view_packed(NULL, ELEMENT_D, a.rows, TESTS));
    r.numbers = reserve(j, view_packed(NULL, ELEMENT_D, max64(b.cols, 1), NUMBERS));
    int64_t sums = max64(view_storage(r.residual), view_storage(r.row_sums));
    r.arrival = tl_workspace_at(j, 0, tl_reserve(j, j->plan.devices > 1 ? sums : 0));
    return r;
}

static void submit(const refinement *r, task work) {
    tl_launch(r->job, 0, &work);
}

static void copy(const refinement *r, view to, view from) {
    tl_launch_copy(r->job, 0, to, from);
}

static bool read_norms(const refinement *r) {
    copy(r, view_cols(r->host_numbers, 0, NORMS), view_cols(r->numbers, 0, NORMS));
    return tl_await_view(&r->job->graph, r->host_numbers);
}

static void take_norms(const refinement *r, view of, int weights, int place) {
    submit(r, (task){KERNEL_NORMS, .norms = {view_block(r->numbers, 0, place, of.cols, 1), of,
                                             column(r->weights, weights)}});
}

/* 2^exponent, a normal number. The devices idle meanwhile, and ldexp would triple that time. */
static double power_of_two(int exponent) {
    const union {
        uint64_t bits;
        double value;
    } power = {(uint64_t)(exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1)};
    return power.value;
}

static bool choose_scales(const refinement *r, matrix a, char *room) {
    view diagonal = view_over(room, view_diagonal(a.shape), 1);
    tl_copy_diagonal(r->job, diagonal, a);
    for (int64_t i = 0; i < diagonal.rows && tl_job_ok(r->job); i++) {
        double pivot = view_real(diagonal, i, 0);
        if (!(pivot > 0) || isinf(pivot))
            return false;
        const int exponent = ilogb(pivot) / 2;
        *entry(r->host_weights, i, AS_GIVEN) = 1;
        *entry(r->host_weights, i, UNSCALED) = power_of_two(exponent);
        *entry(r->host_weights, i, AS_SCALED) = power_of_two(-exponent);
    }
    for (int d = 0; d < max64(1, r->job->graph.devices); d++)
        tl_launch_copy(r->job, d, tl_peer_view(r->job, r->weights, d), r->host_weights);
    return true;
}

/* Sets X = 0 and R = B, and puts the norms of A where those of X will go. None of this needs the
 * factor, so it fills the factorization's gaps. */
static void start_from_zero(const refinement *r) {
    submit(r, (task){KERNEL_ZERO, .zero = r->x});
    copy(r, r->residual, r->b);
    tl_row_sums(r->job, r->a, view_cols(r->weights, 0, TESTS), r->row_sums, r->arrival);
    take_norms(r, r->residual, AS_SCALED, OF_RESIDUAL + AS_SCALED);
    for (int test = 0; test < TESTS; test++)
        take_norms(r, column(r->row_sums, test), test, OF_SOLUTION + test);
}

/* Sets LAPACK's tolerance: |A| u sqrt(n), in the infinity norm. */
static void find_tolerances(refinement *r) {
    if (!read_norms(r))
        return;
    for (int test = 0; test < TESTS; test++)
        r->tolerance[test] =
            *entry(r->host_numbers, 0, OF_SOLUTION + test) * 0x1p-53 * sqrt((double)r->b.rows);
}

/* R = B - A X. Returns how far the worst column is from passing: up to 1 is a pass. */
static double test_residual(const refinement *r) {
    copy(r, r->residual, r->b);
    tl_hemv(r->job, r->a, r->x, r->residual, r->arrival);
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
    submit(r, (task){KERNEL_ADD,
                     .add = {r->correction, r->residual, ONE, .overwrite = true,
                             .row_scales = scales, .col_scales = column(r->numbers, SHRINK)}});
    tl_potrs(r->job, r->low, tl_held_by(r->correction, 0));
    submit(r, (task){KERNEL_ADD, .add = {r->x, r->correction, ONE, .row_scales = scales,
                                         .col_scales = column(r->numbers, GROW)}});
}

/* Whether to stop. LAPACK's test allows sqrt(n) units of roundoff, and a narrow pass may fail in
 * other rounding. So while steps still gain, they go on to half of that, and to the few units that
 * a full factor leaves. */
static bool is_done(const refinement *r, double excess, bool can_gain) {
    const double few_units = 16;
    return excess <= (can_gain ? fmin(0.5, few_units / sqrt((double)r->b.rows)) : 1);
}

/* Whether the stopping test means anything. At the smallest orders a product's rounding alone fills
 * what it allows, so a pass on a device says nothing of one on the host. */
static bool can_be_tested(const job *j, view a) {
    const int64_t smallest = 8;
    return !j->graph.devices || a.rows >= smallest;
}

/* Whether the rate is too slow for the steps that are left. Near the limit, rounding decides. */
static bool is_hopeless(double excess, double before, int steps_left) {
    const double near_the_limit = 16;
    return isnan(excess) ||
           (excess > near_the_limit && excess * pow(excess / before, steps_left) > 1);
}

static int iterate(refinement *r) {
    find_tolerances(r);
    double before = INFINITY;
    for (int iter = 0; iter <= MOST_REFINEMENTS && !r->job->graph.status; iter++) {
        correct(r);
        double excess = test_residual(r);
        if (is_done(r, excess, excess <= before / 2 && iter < MOST_REFINEMENTS))
            return iter;
        if (is_hopeless(excess, before, MOST_REFINEMENTS - iter))
            break;
        before = excess;
    }
    return NOT_CONVERGED;
}

static int solve(refinement *r, const refine_args *run, const matrix m[]) {
    job *j = r->job;
    int64_t weights = view_bytes(r->weights), numbers = view_bytes(r->numbers);
    char *host = tl_host_workspace(j, weights + numbers + view_bytes(view_diagonal(m[0].shape)));
    if (run->low_on_host)
        r->low.data[0] = r->low.shape.data = tl_host_workspace(j, view_bytes(r->low.shape));
    if (j->graph.status)
        return NOT_TRIED;
    r->host_weights = view_over(host, r->weights, 1);
    r->host_numbers = view_over(host + weights, r->numbers, 1);
    if (!choose_scales(r, m[0], host + weights + numbers))
        return LOW_FACTOR_FAILED;
    if (run->copies_a)
        tl_copy(j, r->a, m[0], true);
    tl_copy(j, tl_held_by(r->b, 0), m[1], false);
    tl_scale_hermitian(j, r->low, r->a, column(r->weights, AS_SCALED));
    if (r->b.cols)
        start_from_zero(r);
    r->low = tl_potrf(j, r->low);
    if (!tl_job_ok(j))
        return LOW_FACTOR_FAILED;
    int iter = r->b.cols ? iterate(r) : 0;
    if (iter >= 0)
        tl_copy(j, m[2], tl_held_by(r->x, 0), false);
    return iter;
}

static void run_refinement(job *j, const matrix m[], void *argument) {
    refine_args *run = argument;
    refinement r = lay_out(j, run, m);
    run->iter = can_be_tested(j, m[0].shape) ? solve(&r, run, m) : NOT_TRIED;
    j->info = 0;
}

static int64_t plan_with_copies(job *j, refine_args *run, const matrix m[], int64_t budget) {
    const view a = m[0].shape;
    tl_plan_low_tiles(j, m[0], run->low_on_host);
    j->reserved = 0;
    matrix low = lay_out(j, run, m).low;
    int64_t own = j->reserved;
    if (!j->plan.devices)
        return own;
    int64_t factoring = tl_plan_low_panels(j, low, m[1].shape.cols, budget - own);
    /* The rest take the place of the factorization's workspace, and keep its tiles. */
    int64_t nb = j->plan.nb;
    tl_restart_workspace(j);
    refinement r = lay_out(j, run, m);
    tl_reserve(j, tl_result_bytes(j, low));
    bool streams = r.a.device == NO_DEVICE;
    int64_t others = tl_plan_buffers(j, run->low_on_host ? low : tl_held_by(r.correction, 0),
                                     a.rows, streams ? NEEDS_DOUBLES : 0, budget);
    j->plan.out_of_core = streams;
    return j->plan.nb == nb && factoring < impossible ? max64(own + factoring, others) : impossible;
}

/* What does not fit of a host array's copies stays in host memory: first A, then its factor. */
static int64_t plan_refinement(job *j, const matrix m[], void *argument, int64_t budget) {
    refine_args *run = argument;
    const int offered = j->plan.devices, choices = m[0].device == NO_DEVICE ? 3 : 1;
    int64_t bytes = impossible;
    for (int choice = 0; choice < choices && bytes > budget; choice++) {
        j->plan.devices = offered;
        run->copies_a = choices > 1 && choice == 0;
        run->low_on_host = choice == 2;
        bytes = plan_with_copies(j, run, m, budget);
    }
    return bytes;
}

const algorithm tl_refine_algorithm = {plan_refinement, run_refinement, NULL};
