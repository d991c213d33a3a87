#include "algorithms/potrs.h"

#include "blas/triangular.h"
#include "core/error.h"
#include "core/tuning.h"
#include "matrix/copy.h"

typedef struct {
    matrix l;
    const matrix *source; /* if set, what `l` is still to be loaded from */
} factor;

/* The forward solve reads the factor from left to right, so it can follow the copy. */
static void solve_while_loading(job *j, const factor *f, matrix b, int64_t nb) {
    int64_t n = b.shape.rows;
    for (range step = {0}; step.end < n && tl_job_ok(j);) {
        step = (range){step.end, min64(n, step.end + LOADING_STEP)};
        range rows = {step.begin, n}, below = {step.end, n};
        tl_copy(j, tl_submatrix(f->l, rows, step), tl_submatrix(*f->source, rows, step), true);
        tl_trsm(j, (triangle){tl_submatrix(f->l, step, step), false, false}, tl_rows(b, step), nb);
        tl_product(j, (product){tl_rows(b, below), tl_submatrix(f->l, below, step),
                                tl_rows(b, step), -1, .queue = QUEUE_BULK});
    }
}

static void solve_columns(job *j, matrix b, int64_t first, const void *argument) {
    const factor *f = argument;
    int64_t nb = tl_solve_rows(j, b.shape);
    j->reloading = first > 0;
    if (f->source && !first)
        solve_while_loading(j, f, b, nb);
    else
        tl_trsm(j, (triangle){f->l, false, false}, b, nb);
    j->reloading = true;
    tl_trsm(j, (triangle){tl_adjoint(tl_graded(f->l, GRADED_ROWS)), true, false}, b, nb);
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

static int64_t plan_potrs(job *j, const matrix m[], void *copies, int64_t budget) {
    int64_t bytes = tl_plan_with_input(j, m[0], m[0], m[1], 0, copies, budget);
    bytes += tl_plan_emulated_halves(j, m[1].shape, false, budget - bytes);
    j->plan.serial = tl_sweeps_serially(j, m[0], m[1], tl_solve_rows(j, m[1].shape));
    return bytes;
}

static void run_potrs(job *j, const matrix m[], void *argument) {
    factor f = {m[0], NULL};
    if (*(bool *)argument && j->graph.devices)
        f = (factor){tl_reserve_matrix(j, m[0].shape), &m[0]};
    tl_by_windows(j, m[1], READS_RESULT, solve_columns, &f);
}

static const char *why_host_solves(const settings *s, const matrix m[]) {
    return tl_why_host_sweeps(s, m[1].shape, 2);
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
    int64_t left = budget - tl_room_for(j, m[1], budget);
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
    return j->plan.nb == nb ? bytes + tl_plan_emulated_halves(j, m[1].shape, false, budget - bytes)
                            : impossible;
}

static void run_posv(job *j, const matrix m[], void *factorization) {
    matrix l = tl_potrf(j, factorization, m[0]);
    int64_t nb = j->plan.nb;
    if (j->graph.devices && j->plan.out_of_core && tl_job_ok(j) &&
        plan_solves(j, m[1], true, j->plan.bytes) > j->plan.bytes)
        tl_graph_check(
            &j->graph,
            tl_fail(TILE_ERROR_MEMORY,
                    "the device memory that held the factor's windows is too little to solve in"));
    tl_potrs(j, l, m[1]);
    j->plan.nb = nb;
}

const algorithm tl_posv_algorithm = {plan_posv, run_posv, NULL};
