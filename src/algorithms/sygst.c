/* sygst, by LAPACK's steps on halves in place of blocks. */
#include "algorithms/algorithms.h"

/* NOLINTBEGIN(misc-no-recursion): each call halves the order. */

/* A = L^-1 A L^-H */
static void reduce_by_solves(job *j, matrix whole, matrix factor) {
    if (tl_pair_runs_in_window(j, reduce_by_solves, whole, factor, NOT_RESUMABLE))
        return;
    if (tl_is_one_tile(j, whole)) {
        tl_tile_congruence(j, true, factor, tl_tile_copy(j, 1, whole, TAKE_HERMITIAN), whole);
        return;
    }
    /* W = A21 L11^-H - L21 A11 / 2, A22 -= W L21^H + L21 W^H, and A21 = L22^-1 (W - L21 A11 / 2) */
    const halves a = tl_halves(j, whole, whole), l = tl_halves(j, factor, whole);
    reduce_by_solves(j, a.top, l.top);
    tl_trsm(j, RIGHT, ONE, tl_adjoint(l.top), a.corner);
    tl_hemm(j, RIGHT, -0.5, a.top, l.corner, a.corner);
    tl_her2k(j, -1, a.corner, l.corner, a.bottom);
    tl_hemm(j, RIGHT, -0.5, a.top, l.corner, a.corner);
    tl_trsm(j, LEFT, ONE, l.bottom, a.corner);
    reduce_by_solves(j, a.bottom, l.bottom);
}

/* A = L^H A L */
static void reduce_by_products(job *j, matrix whole, matrix factor) {
    if (tl_pair_runs_in_window(j, reduce_by_products, whole, factor, 0))
        return;
    if (tl_is_one_tile(j, whole)) {
        tl_tile_congruence(j, false, tl_adjoint(factor), tl_tile_copy(j, 1, whole, TAKE_HERMITIAN),
                           whole);
        return;
    }
    /* W = A21 L11 + A22 L21 / 2, A11 += W^H L21 + L21^H W, and A21 = L22^H (W + A22 L21 / 2) */
    const halves a = tl_halves(j, whole, whole), l = tl_halves(j, factor, whole);
    reduce_by_products(j, a.top, l.top);
    tl_trmm(j, RIGHT, ONE, l.top, a.corner);
    tl_hemm(j, LEFT, 0.5, a.bottom, l.corner, a.corner);
    tl_her2k(j, 1, tl_adjoint(a.corner), tl_adjoint(l.corner), a.top);
    tl_hemm(j, LEFT, 0.5, a.bottom, l.corner, a.corner);
    tl_trmm(j, LEFT, ONE, tl_adjoint(l.bottom), a.corner);
    reduce_by_products(j, a.bottom, l.bottom);
}

/* NOLINTEND(misc-no-recursion) */

static int64_t plan_sygst(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)arguments;
    return tl_plan_recursion(j, m[0], m[1], m[0], budget);
}

static void run_sygst(job *j, const matrix m[], void *arguments) {
    const int itype = *(int *)arguments;
    (itype == 1 ? reduce_by_solves : reduce_by_products)(j, m[0], tl_factor_input(j, m[1]));
}

const algorithm tl_sygst_algorithm = {plan_sygst, run_sygst, NULL};
