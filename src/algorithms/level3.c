/* trsm, trmm and herk as routines of their own. */
#include "algorithms/algorithms.h"

static const char *why_host(const settings *s, const matrix m[]) {
    return tl_why_host_sweeps(s, m[1].shape, 1);
}

/* The triangle T. With an alpha of 0 it is not read. */
static matrix triangle_of(job *j, matrix l, const triangular_args *how) {
    if (how->checks)
        tl_report_first_zero(j, tl_with_unit_diagonal(l, how->unit), 0);
    l = tl_with_unit_diagonal(number_is(how->alpha, 0) ? l : tl_factor_input(j, l), how->unit);
    return how->transposed ? tl_transpose(l) : l;
}

static int64_t plan_trsm(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)arguments;
    return tl_plan_trsm(j, m[0], m[1], budget);
}

static void run_trsm(job *j, const matrix m[], void *arguments) {
    const triangular_args *how = arguments;
    tl_trsm(j, LEFT, how->alpha, triangle_of(j, m[0], how), m[1]);
}

const algorithm tl_trsm_algorithm = {plan_trsm, run_trsm, why_host};

static int64_t plan_trmm(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)arguments;
    return tl_plan_trmm(j, m[0], m[1], budget);
}

static void run_trmm(job *j, const matrix m[], void *arguments) {
    const triangular_args *how = arguments;
    tl_trmm(j, LEFT, how->alpha, triangle_of(j, m[0], how), m[1]);
}

const algorithm tl_trmm_algorithm = {plan_trmm, run_trmm, why_host};

static int64_t plan_herk(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)arguments;
    return tl_plan_herk(j, m[1], m[0], budget);
}

static void run_herk(job *j, const matrix m[], void *arguments) {
    const double alpha = ((double *)arguments)[0], beta = ((double *)arguments)[1];
    tl_herk(j, alpha, alpha == 0 ? m[1] : tl_input(j, m[1], false), beta, m[0]);
}

const algorithm tl_herk_algorithm = {plan_herk, run_herk, why_host};
