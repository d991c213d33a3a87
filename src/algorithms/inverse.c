/* trtri, lauum, potri and pftri, by LAPACK's steps on halves in place of blocks. */
#include "algorithms/algorithms.h"

/* NOLINTBEGIN(misc-no-recursion): each call halves the order. */

static void trtri(job *j, matrix l);
static void lauum(job *j, matrix l);

/* X21 = -X22 L21 L11^-1. A product with X11 in place of the solve would not be stable. */
static void trtri_by_halves(job *j, halves h) {
    trtri(j, h.bottom);
    tl_trmm(j, LEFT, MINUS_ONE, tl_graded(h.bottom, GRADED_COLUMNS), h.corner);
    tl_trsm(j, RIGHT, ONE, tl_graded(h.top, GRADED_ROWS), h.corner);
    trtri(j, h.top);
}

/* A11 = L11^H L11 + L21^H L21, and A21 = L22^H L21 */
static void lauum_by_halves(job *j, halves h) {
    lauum(j, h.top);
    tl_gemmt(j, 1, tl_adjoint(h.corner), h.corner, h.top);
    tl_trmm(j, LEFT, ONE, tl_adjoint(h.bottom), h.corner);
    lauum(j, h.bottom);
}

static void trtri(job *j, matrix l) {
    l.shape.conjugate = false; /* a conjugate's inverse is the inverse's conjugate */
    if (tl_runs_in_window(j, trtri, l))
        return;
    if (tl_is_one_tile(j, l))
        tl_tile_trtri(j, l);
    else if (tl_inverts_by_replicas(j, l))
        tl_trtri_by_replicas(j, l);
    else
        trtri_by_halves(j, tl_halves(j, l, l));
}

static void lauum(job *j, matrix l) {
    l.shape.conjugate = false;
    if (tl_runs_in_window(j, lauum, l))
        return;
    if (tl_is_one_tile(j, l))
        tl_tile_lauum(j, l);
    else if (tl_inverts_by_replicas(j, l))
        tl_lauum_by_replicas(j, l, lauum);
    else
        lauum_by_halves(j, tl_halves(j, l, l));
}

static void potri(job *j, matrix l) {
    if (tl_runs_in_window(j, potri, l))
        return;
    trtri(j, l);
    lauum(j, l);
}

/* NOLINTEND(misc-no-recursion) */

static int64_t plan_inverse(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)arguments;
    return tl_plan_recursion_in_place(j, m[0], budget);
}

static void run_trtri(job *j, const matrix m[], void *arguments) {
    const matrix l = tl_with_unit_diagonal(m[0], *(bool *)arguments);
    tl_report_first_zero(j, l, 0);
    trtri(j, l);
}

const algorithm tl_trtri_algorithm = {plan_inverse, run_trtri, NULL};

static void run_lauum(job *j, const matrix m[], void *arguments) {
    (void)arguments;
    lauum(j, m[0]);
}

const algorithm tl_lauum_algorithm = {plan_inverse, run_lauum, NULL};

static void run_potri(job *j, const matrix m[], void *arguments) {
    (void)arguments;
    tl_report_first_zero(j, m[0], 0);
    potri(j, m[0]);
}

const algorithm tl_potri_algorithm = {plan_inverse, run_potri, NULL};

static int64_t plan_pftri(job *j, const matrix m[], void *arguments, int64_t budget) {
    matrix whole = m[0];
    whole.shape.rows = whole.shape.cols = m[0].shape.rows + m[2].shape.rows;
    if (whole.device != NO_DEVICE)
        j->plan.devices = j->plan.devices > 0;
    return plan_inverse(j, &whole, arguments, budget);
}

static void run_pftri(job *j, const matrix m[], void *arguments) {
    const halves h = {m[0], m[1], m[2]};
    (void)arguments;
    tl_report_first_zero(j, h.top, 0);
    if (h.bottom.shape.rows)
        tl_report_first_zero(j, h.bottom, h.top.shape.rows);
    trtri_by_halves(j, h);
    lauum_by_halves(j, h);
}

const algorithm tl_pftri_algorithm = {plan_pftri, run_pftri, NULL};
