/* The selected inverse, and the adjoint of the factorization. Both go from the last panel j to the
 * first. A panel needs the result Z only in the rows r that it reaches, where Z(r, r) lies within
 * the envelope. */
#include "algorithms/algorithms.h"
#include "blas/front.h"
#include "host/band.h"

/* Z(i, j) = Z(i, j) L(j, j)^-1, for the panel's rows i from `top` on. */
static void divide(job *j, const front *z, const front *l, const front_panel *p, int64_t top) {
    const range rows[ROW_GROUPS] = {{top, p->below[0].end}, p->below[1]};
    for (int g = 0; g < ROW_GROUPS; g++)
        tl_trsm(j, RIGHT, ONE, tl_front_block(l, p->cols, p->cols),
                tl_front_block(z, rows[g], p->cols));
}

/* Z(j, j) -= alpha X(r, j)^H Y(r, j) */
static void subtract_from_top(job *j, double alpha, const front *z, const front *x, const front *y,
                              const front_panel *p) {
    for (int g = 0; g < ROW_GROUPS; g++)
        tl_gemm(j, -alpha, tl_adjoint(tl_front_block(x, p->below[g], p->cols)),
                tl_front_block(y, p->below[g], p->cols), tl_front_block(z, p->cols, p->cols));
}

/* Z L = L^-H and L^H Z = L^-1 give
 *
 *     Z(r, j) = -Z(r, r) L(r, j) L(j, j)^-1
 *     Z(j, j) = L(j, j)^-H (L(j, j)^-1 - L(r, j)^H Z(r, j))
 *
 * Each solve follows its product. The other order would shorten the chain, but is far less exact.
 * So is one triangle of Z(j, j) alone, and so half of it is computed and added to its adjoint. */
static void invert_panel(job *j, front *z, const front *l, const front_panel *p) {
    tl_start_with_half_identity(z, p);
    tl_front_hemm(z, l, p, true);
    divide(j, z, l, p, p->cols.begin);
    subtract_from_top(j, 0.5, z, l, z, p);
    tl_trsm(j, LEFT, ONE, tl_adjoint(tl_front_block(l, p->cols, p->cols)),
            tl_front_block(z, p->cols, p->cols));
    tl_add_upper_to_lower(z, p);
}

/* The steps of algorithms/adjoint.c, with the panel as the top half. */
static void reverse_panel(job *j, front *z, const front *l, const front_panel *p) {
    tl_load_panel(z, p, p->below[0]);
    for (int g = 0; g < ROW_GROUPS; g++)
        tl_scal(j, (number){0.5, 0}, tl_front_block(z, p->below[g], p->cols));
    tl_front_hemm(z, l, p, false);
    divide(j, z, l, p, p->cols.end);
    subtract_from_top(j, 2, z, z, l, p);
    tl_potrf_adjoint(j, tl_front_block(z, p->cols, p->cols), tl_front_block(l, p->cols, p->cols));
}

/* With no `gradient`, the inverse replaces the factor. When the host takes over, it only loads the
 * panels that are stored. */
static void sweep(job *j, const envelope *factor, const envelope *gradient) {
    const int64_t stored = tl_take_over_columns(j), end = pattern_order(&factor->pattern) - stored;
    if (tl_is_unblocked(j, factor)) {
        tl_host_pbtrf_adjoint(factor, gradient, end);
        return;
    }
    front z, l;
    tl_open_front(&z, j, gradient ? gradient : factor, FRONT_OF_HERMITIAN);
    tl_open_front(&l, j, factor, FRONT_OF_PANELS);
    z.resumed = stored;
    for (front_panel p = {0}; tl_previous_front_panel(&z, &p);) {
        const bool is_new = p.cols.begin < end;
        tl_load_panel(is_new ? &l : &z, &p, is_new ? (range){0} : p.below[0]);
        if (is_new)
            (gradient ? reverse_panel : invert_panel)(j, &z, &l, &p);
        tl_mirror_panel(&z, &p);
        if (is_new)
            tl_store_panel(&z, &p);
    }
    tl_close_front(&z);
}

static int64_t plan_sweep(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)m;
    return tl_plan_front_inverse(j, &((envelope_args *)arguments)->a, budget);
}

static void run_inverse(job *j, const matrix m[], void *arguments) {
    (void)m;
    sweep(j, &((envelope_args *)arguments)->a, NULL);
}

static void run_adjoint(job *j, const matrix m[], void *arguments) {
    const envelope_args *given = arguments;
    (void)m;
    sweep(j, &given->a, &given->gradient);
}

static const char *why_host(const settings *s, const matrix m[]) {
    return tl_why_host_fronts(s, m[0], 2);
}

const algorithm tl_envelope_inverse_algorithm = {plan_sweep, run_inverse, why_host},
                tl_envelope_adjoint_algorithm = {plan_sweep, run_adjoint, why_host};
