/* potrs and posv. */
#include "algorithms/algorithms.h"
#include "blas/panels.h"

typedef struct {
    matrix l;
    const matrix *source; /* if set, `l` is still to be loaded from this */
} factor;

/* Does both solves on one window of B's columns, so that B travels once. */
static void solve(job *j, matrix b, int64_t first, const void *argument) {
    const factor *f = argument;
    if (f->source && !first)
        tl_trsm_while_loading(j, f->l, *f->source, b);
    else
        tl_trsm(j, LEFT, ONE, f->l, b);
    tl_trsm(j, LEFT, ONE, tl_adjoint(tl_graded(f->l, GRADED_ROWS)), b);
}

void tl_potrs(job *j, matrix l, matrix b) {
    tl_by_windows(j, b, READS_RESULT | tl_sweep_flags(l), solve, &(factor){l, NULL});
}

static const char *why_host(const settings *s, const matrix m[]) {
    return tl_why_host_sweeps(s, m[1].shape, 2);
}

static int64_t plan_potrs(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)arguments;
    return tl_plan_trsm(j, m[0], m[1], budget);
}

static void run_potrs(job *j, const matrix m[], void *arguments) {
    (void)arguments;
    factor f = {m[0], NULL};
    if (j->plan.copies_input && j->graph.devices)
        f = (factor){tl_reserve_matrix(j, m[0].shape), &m[0]};
    tl_by_windows(j, m[1], READS_RESULT | tl_sweep_flags(f.l), solve, &f);
}

const algorithm tl_potrs_algorithm = {plan_potrs, run_potrs, why_host};

static int64_t plan_posv(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)arguments;
    return tl_plan_panels_and_trsm(j, m[0], m[1], budget);
}

static void run_posv(job *j, const matrix m[], void *arguments) {
    (void)arguments;
    const matrix l = tl_potrf(j, m[0]);
    tl_switch_to_trsm(j, m[1]);
    tl_potrs(j, l, m[1]);
}

const algorithm tl_posv_algorithm = {plan_posv, run_posv, NULL};
