/* LAPACK's steps, on halves in place of blocks. */
#include "algorithms/sygst.h"

#include "blas/hemm.h"
#include "blas/herk.h"
#include "blas/triangular.h"

typedef struct {
    matrix l;
    bool solving;
} reduction;

static void reduce_tile(job *j, matrix a, matrix l, bool solving) {
    view square = tl_tile_in_buffer(j, a, tl_sole_device(a), QUEUE_BULK, 1, TAKE_HERMITIAN);
    tl_congruence(j, a, square, (triangle){solving ? l : tl_adjoint(l), !solving, false}, solving,
                  QUEUE_BULK);
}

typedef struct {
    matrix top, corner, bottom;
} halves;

static halves cut(matrix m, int64_t middle) {
    range head = {0, middle}, tail = {middle, m.shape.rows};
    return (halves){tl_submatrix(m, head, head), tl_submatrix(m, tail, head),
                    tl_submatrix(m, tail, tail)};
}

static matrix conjugate_of(matrix m) {
    return tl_transpose(tl_adjoint(m));
}

static void add_both_products(job *j, matrix c, double alpha, matrix a, matrix b) {
    tl_gemmt(j, c, alpha, a, b);
    tl_gemmt(j, c, alpha, b, a);
}

/* With A11 done: W = A21 L11^-H - L21 A11 / 2, A22 -= W L21^H + L21 W^H, and then
 * A21 = L22^-1 (W - L21 A11 / 2). A product from the right is one from the left, transposed. */
static void solve_between(job *j, halves a, halves l) {
    matrix w = tl_transpose(a.corner);
    tl_trsm(j, (triangle){conjugate_of(l.top), false, false}, w, j->plan.nb);
    tl_hemm(j, w, -0.5, conjugate_of(a.top), tl_transpose(l.corner));
    add_both_products(j, a.bottom, -1, a.corner, l.corner);
    tl_hemm(j, w, -0.5, conjugate_of(a.top), tl_transpose(l.corner));
    tl_trsm(j, (triangle){l.bottom, false, false}, a.corner, j->plan.nb);
}

/* W = A21 L11 + A22 L21 / 2, A11 += W^H L21 + L21^H W, and A21 = L22^H (W + A22 L21 / 2) */
static void multiply_between(job *j, halves a, halves l) {
    tl_trmm(j, (triangle){tl_transpose(l.top), true, false}, tl_transpose(a.corner), false);
    tl_hemm(j, a.corner, 0.5, a.bottom, l.corner);
    add_both_products(j, a.top, 1, tl_adjoint(a.corner), tl_adjoint(l.corner));
    tl_hemm(j, a.corner, 0.5, a.bottom, l.corner);
    tl_trmm(j, (triangle){tl_adjoint(l.bottom), true, false}, a.corner, false);
}

/* NOLINTNEXTLINE(misc-no-recursion): each call halves the order. */
static void reduce(job *j, matrix a, int64_t first, const void *arguments) {
    reduction r = *(const reduction *)arguments;
    range rest = {first, first + a.shape.rows};
    int64_t middle = tl_split_point(a, j->plan.nb);
    r.l = tl_submatrix(r.l, rest, rest);
    if (!tl_is_resident(j, a) && tl_fits_window(j, a)) {
        tl_by_windows(j, a, READS_RESULT | LOWER_RESULT | (r.solving ? NOT_RESUMABLE : 0), reduce,
                      &r);
    } else if (middle >= a.shape.rows) {
        reduce_tile(j, a, r.l, r.solving);
    } else if (!j->graph.status) {
        halves parts = cut(a, middle);
        reduce(j, parts.top, 0, &r);
        (r.solving ? solve_between : multiply_between)(j, parts, cut(r.l, middle));
        reduce(j, parts.bottom, middle, &r);
    }
}

static int64_t plan_sygst(job *j, const matrix m[], void *run, int64_t budget) {
    int64_t bytes =
        tl_plan_with_input(j, m[0], m[1], m[0], NEEDS_TILES, &((sygst_run *)run)->copies, budget);
    return bytes + tl_plan_emulated_quarters(j, m[0].shape, budget - bytes);
}

static void run_sygst(job *j, const matrix m[], void *argument) {
    const sygst_run *run = argument;
    reduction r = {tl_factor_input(j, m[1], run->copies), run->solving};
    j->spoiled = tl_is_resident(j, m[0]);
    reduce(j, m[0], 0, &r);
}

const algorithm tl_sygst_algorithm = {plan_sygst, run_sygst, NULL};
