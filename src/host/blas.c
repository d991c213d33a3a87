#include "host/blas.h"

#include "core/number.h"
#include "host/openblas.h"

#include <math.h>
#include <string.h>

enum { UNBLOCKED_INVERSE = 32 };

static const number one = {1, 0};

/* How BLAS gets `factor` from its storage, in a product that goes to `result`. */
static const char *operation(view factor, view result) {
    if (factor.row_major == result.row_major)
        return "N";
    return factor.conjugate && element_is_complex(factor.type) ? "C" : "T";
}

/* A view as Fortran sees its storage. */
typedef struct {
    int rows, cols, ld;
    const char *triangle;
} stored;

static stored storage_of(view v) {
    if (v.row_major)
        return (stored){(int)v.cols, (int)v.rows, (int)v.ld, "U"};
    return (stored){(int)v.rows, (int)v.cols, (int)v.ld, "L"};
}

static scalar real_scalar(view like, double value) {
    return scalar_from(like.type, (number){value, 0});
}

int tl_host_potrf(view a) {
    stored s = storage_of(a);
    int info = 0;
    tl_openblas_enter(a.type)->potrf(s.triangle, &s.rows, a.data, &s.ld, &info, 1);
    tl_openblas_leave();
    /* OpenBLAS runs on past a NaN pivot, where reference LAPACK stops. */
    int accepted = info > 0 ? info - 1 : s.rows;
    for (int i = 0; i < accepted; i++)
        if (isnan(view_real(a, i, i)))
            return i + 1;
    return info;
}

/* Inverts with LAPACK's unblocked routine, which solves X L = I only for a lower triangle. */
static void invert_small_triangle(view a, bool unit) {
    scalar room[UNBLOCKED_INVERSE * UNBLOCKED_INVERSE];
    const view lower = a.row_major ? view_packed(room, a.type, a.rows, a.rows) : a;
    const size_t size = (size_t)element_size(a.type);
    stored s = storage_of(lower);
    int info = 0;
    for (int64_t col = 0; a.row_major && col < a.cols; col++)
        for (int64_t row = col + unit; row < a.rows; row++)
            memcpy(view_at(lower, row, col), view_at(a, row, col), size);
    tl_openblas_enter(a.type)->trtri("L", unit ? "U" : "N", &s.rows, lower.data, &s.ld, &info, 1,
                                     1);
    tl_openblas_leave();
    for (int64_t col = 0; a.row_major && col < a.cols; col++)
        for (int64_t row = col + unit; row < a.rows; row++)
            memcpy(view_at(a, row, col), view_at(lower, row, col), size);
}

/* Solves X L = I by halves, as the devices do: X21 = -X22 L21 L11^-1. OpenBLAS's own blocked trtri
 * leaves a far larger residual on an ill-conditioned triangle, and some of its kernels crash. */
/* NOLINTNEXTLINE(misc-no-recursion): each call halves the order. */
void tl_host_trtri(view a, bool unit) {
    if (a.rows <= UNBLOCKED_INVERSE) {
        invert_small_triangle(a, unit);
        return;
    }
    const range head = {0, round_up(a.rows / 2, UNBLOCKED_INVERSE / 2)}, tail = {head.end, a.rows};
    a.conjugate = false;
    const view top = view_part(a, head, head), corner = view_part(a, tail, head),
               bottom = view_part(a, tail, tail);
    tl_host_trtri(bottom, unit);
    tl_host_trmm(corner, -1, bottom, false, unit);
    tl_host_solve(view_transpose(corner), one, view_transpose(top), true, unit);
    tl_host_trtri(top, unit);
}

static void lauum_in_one_call(view a) {
    stored s = storage_of(a);
    int info = 0;
    tl_openblas_enter(a.type)->lauum(s.triangle, &s.rows, a.data, &s.ld, &info, 1);
    tl_openblas_leave();
}

/* Turns each row by a phase, which keeps L^H L, since LAPACK reads the diagonal as real. */
static void make_diagonal_real(view l) {
    l.conjugate = false;
    for (int64_t row = 0; row < l.rows && element_is_complex(l.type); row++) {
        number pivot = get_entry(l, row, row);
        const number turn = take_phase(&pivot);
        set_entry(l, row, row, pivot);
        for (int64_t col = 0; col < row && turn.im != 0; col++)
            set_entry(l, row, col, number_times(get_entry(l, row, col), turn));
    }
}

/* OpenBLAS up to 0.3.23, if GCC 12 built it, reads one column past a complex upper triangle. With
 * the last column done apart, that read stays in the matrix. */
void tl_host_lauum(view a) {
    const int64_t last = a.rows - 1;
    make_diagonal_real(a);
    if (a.row_major && element_is_complex(a.type) && last > 0) {
        view top = view_block(a, 0, 0, last, last), row = view_block(a, last, 0, 1, last);
        a = view_block(a, last, last, 1, 1);
        lauum_in_one_call(top);
        tl_host_herk(top, view_adjoint(row), 1, 1);
        scalar pivot = real_scalar(a, view_real(a, 0, 0));
        tl_host_trmm(row, 1, view_packed(&pivot, a.type, 1, 1), false, false);
    }
    lauum_in_one_call(a);
}

int tl_host_pstrf(view a, int *piv, double tolerance, double *work) {
    stored s = storage_of(a);
    const scalar tol = real_scalar(a, tolerance);
    int rank = 0, info = 0;
    tl_openblas_enter(a.type)->pstrf(s.triangle, &s.rows, a.data, &s.ld, piv, &rank, &tol, work,
                                     &info, 1);
    tl_openblas_leave();
    return rank;
}

double tl_host_lanhe(view a, char norm, double *work) {
    stored s = storage_of(a);
    const openblas_routines *lapack = tl_openblas_enter(a.type);
    double value =
        element_is_single(a.type)
            ? lapack->lanhe.in_single(&norm, s.triangle, &s.rows, a.data, &s.ld, work, 1, 1)
            : lapack->lanhe.in_double(&norm, s.triangle, &s.rows, a.data, &s.ld, work, 1, 1);
    tl_openblas_leave();
    return value;
}

bool tl_host_estimate(estimator *e) {
    const element type = e->x.type;
    int n = (int)e->x.rows;
    scalar estimate = real_scalar(e->x, e->estimate);
    const openblas_routines *lapack = tl_openblas_enter(type);
    if (element_is_complex(type))
        lapack->lacn2.of_complex(&n, e->work, e->x.data, &estimate, &e->kase, e->state);
    else
        lapack->lacn2.of_real(&n, e->work, e->x.data, e->signs, &estimate, &e->kase, e->state);
    tl_openblas_leave();
    e->estimate = read_number(type, &estimate).re;
    return e->kase != 0;
}

static void apply_triangle(bool solving, view b, number by, view t, bool upper, bool unit) {
    if (view_is_empty(b))
        return;
    stored sb = storage_of(b), st = storage_of(upper ? view_transpose(t) : t);
    const scalar alpha = scalar_from(b.type, by);
    const openblas_routines *blas = tl_openblas_enter(b.type);
    (solving ? blas->trsm : blas->trmm)(b.row_major ? "R" : "L", st.triangle, operation(t, b),
                                        unit ? "U" : "N", &sb.rows, &sb.cols, &alpha, t.data,
                                        &st.ld, b.data, &sb.ld, 1, 1, 1, 1);
    tl_openblas_leave();
}

void tl_host_solve(view b, number alpha, view t, bool upper, bool unit) {
    apply_triangle(true, b, alpha, t, upper, unit);
}

void tl_host_trmm(view b, double alpha, view t, bool upper, bool unit) {
    apply_triangle(false, b, (number){alpha, 0}, t, upper, unit);
}

void tl_host_tbsv(view b, view t, bool upper, bool adjoint) {
    const stored s = storage_of(t);
    const int kd = s.rows - 1, step = 1;
    const openblas_routines *blas = tl_openblas_enter(b.type);
    for (int64_t col = 0; col < b.cols; col++)
        blas->tbsv(upper ? "U" : "L", adjoint ? "C" : "N", "N", &s.cols, &kd, t.data, &s.ld,
                   view_at(b, 0, col), &step, 1, 1, 1);
    tl_openblas_leave();
}

void tl_host_potrs(view b, view l) {
    tl_host_solve(b, one, l, false, false);
    tl_host_solve(b, one, view_adjoint(l), true, false);
}

void tl_host_trsm(view b, view l) {
    tl_host_solve(view_transpose(b), one, view_transpose(view_adjoint(l)), false, false);
}

void tl_host_herk(view c, view a, double alpha, double beta) {
    if (view_is_empty(a))
        return;
    stored sc = storage_of(c), sa = storage_of(a);
    const scalar by[] = {real_scalar(c, alpha), real_scalar(c, beta)};
    int k = (int)a.cols;
    tl_openblas_enter(c.type)->herk(sc.triangle, a.row_major ? "C" : "N", &sc.rows, &k, &by[0],
                                    a.data, &sa.ld, &by[1], c.data, &sc.ld, 1, 1);
    tl_openblas_leave();
}

void tl_host_gemm(view c, view a, view b, double alpha, double beta) {
    if (view_is_empty(c))
        return;
    view left = c.row_major ? view_adjoint(b) : a, right = c.row_major ? a : view_adjoint(b);
    stored sc = storage_of(c), sl = storage_of(left), sr = storage_of(right);
    const scalar by[] = {real_scalar(c, alpha), real_scalar(c, beta)};
    int k = (int)a.cols;
    tl_openblas_enter(c.type)->gemm(operation(left, c), operation(right, c), &sc.rows, &sc.cols, &k,
                                    &by[0], left.data, &sl.ld, right.data, &sr.ld, &by[1], c.data,
                                    &sc.ld, 1, 1);
    tl_openblas_leave();
}

void tl_host_hemm(view c, view a, view b) {
    stored sc = storage_of(c), sa = storage_of(a), sb = storage_of(b);
    const scalar by[] = {real_scalar(c, -1), real_scalar(c, 1)};
    tl_openblas_enter(c.type)->hemm(c.row_major ? "R" : "L", sa.triangle, &sc.rows, &sc.cols,
                                    &by[0], a.data, &sa.ld, b.data, &sb.ld, &by[1], c.data, &sc.ld,
                                    1, 1);
    tl_openblas_leave();
}
