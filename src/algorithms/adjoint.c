/* potrf_adjoint: the steps of a recursive factorization in reverse, each one differentiated. */
#include "algorithms/algorithms.h"

/* G's last columns depend on the last of G and L alone, so the host can take over after any. */
/* NOLINTNEXTLINE(misc-no-recursion): each call halves the order. */
void tl_potrf_adjoint(job *j, matrix gradient, matrix factor) {
    if (tl_pair_runs_in_window(j, tl_potrf_adjoint, gradient, factor, 0))
        return;
    const matrix like = tl_is_in_strips(factor) ? factor : gradient;
    if (tl_is_one_tile(j, like)) {
        /* G = L^-H S L^-1, where the Hermitian S has the lower triangle of L^H G / 2. */
        const matrix s = tl_tile_copy(j, 0.5, gradient, TAKE_TRIANGLE);
        tl_tile_trmm(j, tl_adjoint(factor), s);
        tl_tile_congruence(j, true, tl_adjoint(factor), s, gradient);
        return;
    }
    /* G21 = (G21 / 2 - G22 L21) L11^-1, and G11 -= 2 G21^H L21 */
    const halves g = tl_halves(j, gradient, like), l = tl_halves(j, factor, like);
    tl_scal(j, (number){0.5, 0}, g.corner);
    tl_potrf_adjoint(j, g.bottom, l.bottom);
    tl_hemm(j, LEFT, -1, g.bottom, l.corner, g.corner);
    tl_trsm(j, RIGHT, ONE, l.top, g.corner);
    tl_gemmt(j, -2, tl_adjoint(g.corner), l.corner, g.top);
    tl_potrf_adjoint(j, g.top, l.top);
}

static int64_t plan_adjoint(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)arguments;
    return tl_plan_recursion(j, m[0], m[0], m[1], budget);
}

static void run_adjoint(job *j, const matrix m[], void *arguments) {
    (void)arguments;
    tl_potrf_adjoint(j, m[1], tl_factor_input(j, m[0]));
}

const algorithm tl_adjoint_algorithm = {plan_adjoint, run_adjoint, NULL};
