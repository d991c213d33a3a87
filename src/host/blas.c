#include "host/blas.h"

#include "host/openblas.h"

#include <math.h>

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

void tl_host_trtri(view a, bool unit) {
    stored s = storage_of(a);
    int info = 0;
    tl_openblas_enter(a.type)->trtri(s.triangle, unit ? "U" : "N", &s.rows, a.data, &s.ld, &info, 1,
                                     1);
    tl_openblas_leave();
}

void tl_host_lauum(view a) {
    stored s = storage_of(a);
    int info = 0;
    tl_openblas_enter(a.type)->lauum(s.triangle, &s.rows, a.data, &s.ld, &info, 1);
    tl_openblas_leave();
}

void tl_host_solve(view b, view t, bool upper, bool unit) {
    if (view_is_empty(b))
        return;
    stored sb = storage_of(b), st = storage_of(upper ? view_transpose(t) : t);
    tl_openblas_enter(b.type)->trsm(b.row_major ? "R" : "L", st.triangle, operation(t, b),
                                    unit ? "U" : "N", &sb.rows, &sb.cols, scalar_of(b.type, 1),
                                    t.data, &st.ld, b.data, &sb.ld, 1, 1, 1, 1);
    tl_openblas_leave();
}

void tl_host_potrs(view b, view l) {
    tl_host_solve(b, l, false, false);
    tl_host_solve(b, view_adjoint(l), true, false);
}

void tl_host_trsm(view b, view l) {
    tl_host_solve(view_transpose(b), view_transpose(view_adjoint(l)), false, false);
}

void tl_host_herk(view c, view a) {
    if (view_is_empty(a))
        return;
    stored sc = storage_of(c), sa = storage_of(a);
    int k = (int)a.cols;
    tl_openblas_enter(c.type)->herk(sc.triangle, operation(c.row_major ? view_adjoint(a) : a, c),
                                    &sc.rows, &k, scalar_of(c.type, -1), a.data, &sa.ld,
                                    scalar_of(c.type, 1), c.data, &sc.ld, 1, 1);
    tl_openblas_leave();
}

void tl_host_gemm(view c, view a, view b, int alpha, int beta) {
    if (view_is_empty(c))
        return;
    view left = c.row_major ? view_adjoint(b) : a, right = c.row_major ? a : view_adjoint(b);
    stored sc = storage_of(c), sl = storage_of(left), sr = storage_of(right);
    int k = (int)a.cols;
    tl_openblas_enter(c.type)->gemm(operation(left, c), operation(right, c), &sc.rows, &sc.cols, &k,
                                    scalar_of(c.type, alpha), left.data, &sl.ld, right.data, &sr.ld,
                                    scalar_of(c.type, beta), c.data, &sc.ld, 1, 1);
    tl_openblas_leave();
}

void tl_host_hemm(view c, view a, view b) {
    stored sc = storage_of(c), sa = storage_of(a), sb = storage_of(b);
    tl_openblas_enter(c.type)->hemm(c.row_major ? "R" : "L", sa.triangle, &sc.rows, &sc.cols,
                                    scalar_of(c.type, -1), a.data, &sa.ld, b.data, &sb.ld,
                                    scalar_of(c.type, 1), c.data, &sc.ld, 1, 1);
    tl_openblas_leave();
}
