#include "algorithms/potrs.h"

#include "algorithms/triangular.h"
#include "core/error.h"
#include "core/tuning.h"
#include "matrix/copy.h"

/* With few right-hand sides a solve is a chain of short steps, and one launch is quickest. */
int64_t tl_solve_rows(const job *j, int64_t nrhs) {
    if (j->settings->nb != AUTOMATIC)
        return j->plan.nb;
    return nrhs <= SOLVE_FEW_COLUMNS    ? INT32_MAX
           : nrhs <= SOLVE_SOME_COLUMNS ? SOLVE_TALL_TILE
                                        : TILE_OF_LARGE;
}

typedef struct {
    matrix l;
    const matrix *source; /* if set, what `l` is still to be loaded from */
} factor;

/* The forward solve reads the factor from left to right, so it can follow the copy. */
static void solve_while_loading(job *j, const factor *f, matrix b, int64_t nb) {
    int64_t n = b.shape.rows;
    for (range step = {0}; step.end < n && tl_going(j);) {
        step = (range){step.end, min64(n, step.end + LOADING_STEP)};
        range rows = {step.begin, n}, below = {step.end, n};
        tl_copy(j, tl_submatrix(f->l, rows, step), tl_submatrix(*f->source, rows, step), true);
        tl_trsm(j, (triangle){tl_submatrix(f->l, step, step), false, false}, tl_rows(b, step), nb);
        tl_product(j, (product){tl_rows(b, below), tl_submatrix(f->l, below, step),
                                tl_rows(b, step), .queue = QUEUE_BULK});
    }
}

static void solve_columns(job *j, matrix b, int64_t first, const void *argument) {
    const factor *f = argument;
    int64_t nb = tl_solve_rows(j, b.shape.cols);
    j->reloading = first > 0;
    if (f->source && !first)
        solve_while_loading(j, f, b, nb);
    else
        tl_trsm(j, (triangle){f->l, false, false}, b, nb);
    j->reloading = true;
    tl_trsm(j, (triangle){tl_adjoint(f->l), true, false}, b, nb);
    j->reloading = false;
}

void tl_potrs(job *j, matrix l, matrix b) {
    tl_by_windows(j, b, READS_RESULT, solve_columns, &(factor){l, NULL});
}

static int64_t plan_solves(job *j, matrix b, bool streamed, int64_t budget) {
    j->plan.out_of_core = streamed;
    return tl_plan_operations(j, b, max64(b.shape.rows, b.shape.cols), streamed ? NEEDS_FETCHES : 0,
                              budget);
}

/* What a factor that stays on the devices must leave for B. */
static int64_t room_for(const job *j, matrix b, int64_t budget) {
    return tl_is_resident(j, b)
               ? 0
               : min64(tl_distributed_bytes(j, b.shape), budget / RIGHT_HAND_SHARE);
}

static int64_t plan_potrs(job *j, const matrix m[], void *argument, int64_t budget) {
    bool *copies = argument, on_host = m[0].device == NO_DEVICE;
    *copies = false;
    if (!j->plan.devices)
        return 0;
    if (!on_host) /* it would take longer to distribute than to use */
        j->plan.devices = m[0].parts;
    tl_distribute(j, m[0], tl_tile_size(j, m[0]));
    tl_plan_scratch(j, m[0].shape.rows, m[1].shape.cols, budget);
    int64_t factor_bytes = on_host ? tl_distributed_bytes(j, m[0].shape) : 0;
    if (!on_host || factor_bytes + room_for(j, m[1], budget) <= budget - j->reserved) {
        int64_t bytes = factor_bytes + plan_solves(j, m[1], false, budget - factor_bytes);
        *copies = on_host && bytes <= budget;
        if (*copies || !on_host)
            return bytes;
    }
    return plan_solves(j, m[1], true, budget);
}

static void run_potrs(job *j, const matrix m[], void *argument) {
    factor f = {m[0], NULL};
    if (*(bool *)argument && j->graph.devices)
        f = (factor){tl_reserve_matrix(j, m[0].shape), &m[0]};
    tl_by_windows(j, m[1], READS_RESULT, solve_columns, &f);
}

/* A TILE_MIN_N that is set decides alone. */
static const char *why_host_solves(const settings *s, const matrix m[]) {
    view b = m[1].shape;
    double n = (double)b.rows, entries = n * (double)b.cols, size = (double)element_size(b.type);
    double flops = 2 * n * entries * size / sizeof(double) * (element_is_complex(b.type) ? 2 : 1);
    double solving = n * n * size / host_bytes + flops / host_solve_flops;
    double copying = shortest_device_call + (n * n / 2 + 2 * entries) * size / staged_bytes;
    return s->min_n == AUTOMATIC && b.rows >= CROSSOVER && copying > solving
               ? "copying would take longer than solving"
               : NULL;
}

const algorithm tl_potrs_algorithm = {plan_potrs, run_potrs, why_host_solves};

static int64_t plan_posv(job *j, const matrix m[], void *factorization, int64_t budget) {
    if (!j->plan.devices)
        return 0;
    int offered = j->plan.devices;
    int64_t nrhs = m[1].shape.cols;
    int64_t bytes = tl_plan_potrf(j, factorization, m[0], j->settings->math, nrhs, budget);
    if (bytes > budget || j->plan.out_of_core)
        return bytes;
    int64_t left = budget - room_for(j, m[1], budget);
    if (bytes > left) {
        j->plan.devices = offered;
        bytes = tl_plan_potrf(j, factorization, m[0], j->settings->math, nrhs, left);
        if (bytes > left || j->plan.out_of_core)
            return bytes > left ? impossible : bytes;
    }
    /* The solves take the place of the factorization's other workspace, and keep its tiles. */
    int64_t nb = j->plan.nb;
    tl_restart_workspace(j);
    tl_reserve(j, tl_factor_bytes(j, factorization, m[0]));
    bytes = max64(bytes, plan_solves(j, m[1], false, budget));
    return j->plan.nb == nb ? bytes : impossible;
}

static void run_posv(job *j, const matrix m[], void *factorization) {
    matrix l = tl_potrf(j, factorization, m[0]);
    int64_t nb = j->plan.nb;
    if (j->graph.devices && j->plan.out_of_core && tl_going(j) &&
        plan_solves(j, m[1], true, j->plan.bytes) > j->plan.bytes)
        tl_graph_check(
            &j->graph,
            tl_fail(TILE_ERROR_MEMORY,
                    "the device memory that held the factor's windows is too little to solve in"));
    tl_potrs(j, l, m[1]);
    j->plan.nb = nb;
}

const algorithm tl_posv_algorithm = {plan_posv, run_posv, NULL};
