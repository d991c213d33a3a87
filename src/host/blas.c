#include "host/blas.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>

/* The Fortran interface takes everything by address, so one type fits all four precisions. */
typedef void potrf_routine(const char *uplo, const int *n, void *a, const int *lda, int *info,
                           size_t uplo_length);
typedef void trtri_routine(const char *uplo, const char *diag, const int *n, void *a,
                           const int *lda, int *info, size_t uplo_length, size_t diag_length);
typedef void hemm_routine(const char *side, const char *uplo, const int *m, const int *n,
                          const void *alpha, const void *a, const int *lda, const void *b,
                          const int *ldb, const void *beta, void *c, const int *ldc,
                          size_t side_length, size_t uplo_length);
typedef void trsm_routine(const char *side, const char *uplo, const char *trans, const char *diag,
                          const int *m, const int *n, const void *alpha, const void *a,
                          const int *lda, void *b, const int *ldb, size_t side_length,
                          size_t uplo_length, size_t trans_length, size_t diag_length);
typedef void herk_routine(const char *uplo, const char *trans, const int *n, const int *k,
                          const void *alpha, const void *a, const int *lda, const void *beta,
                          void *c, const int *ldc, size_t uplo_length, size_t trans_length);
typedef void gemm_routine(const char *transa, const char *transb, const int *m, const int *n,
                          const int *k, const void *alpha, const void *a, const int *lda,
                          const void *b, const int *ldb, const void *beta, void *c, const int *ldc,
                          size_t transa_length, size_t transb_length);

extern char *openblas_get_corename(void);
extern potrf_routine spotrf_, dpotrf_, cpotrf_, zpotrf_, slauum_, dlauum_, clauum_, zlauum_;
extern trtri_routine strtri_, dtrtri_, ctrtri_, ztrtri_;
extern trsm_routine strsm_, dtrsm_, ctrsm_, ztrsm_;
extern herk_routine ssyrk_, dsyrk_, cherk_, zherk_;
extern gemm_routine sgemm_, dgemm_, cgemm_, zgemm_;
extern hemm_routine ssymm_, dsymm_, chemm_, zhemm_;

static const struct {
    trsm_routine *trsm;
    herk_routine *herk;
    gemm_routine *gemm;
    hemm_routine *hemm;
} blas[] = {
    [ELEMENT_S] = {strsm_, ssyrk_, sgemm_, ssymm_},
    [ELEMENT_D] = {dtrsm_, dsyrk_, dgemm_, dsymm_},
    [ELEMENT_C] = {ctrsm_, cherk_, cgemm_, chemm_},
    [ELEMENT_Z] = {ztrsm_, zherk_, zgemm_, zhemm_},
};

typedef struct {
    potrf_routine *potrf, *lauum;
    trtri_routine *trtri;
} lapack_routines;

static lapack_routines lapack_table[] = {
    [ELEMENT_S] = {spotrf_, slauum_, strtri_},
    [ELEMENT_D] = {dpotrf_, dlauum_, dtrtri_},
    [ELEMENT_C] = {cpotrf_, clauum_, ctrtri_},
    [ELEMENT_Z] = {zpotrf_, zlauum_, ztrtri_},
};

static void bind(void *openblas, element type, const char *routine, void *slot) {
    char name[16];
    snprintf(name, sizeof name, "%c%s_", "sdcz"[type], routine);
    void *own = dlsym(openblas, name);
    if (own)
        *(void **)slot = own;
}

/* The drop-in takes over these names, and would send our own calls back to us. */
static void bind_to_openblas(void) {
    Dl_info found;
    void *openblas = dladdr(openblas_get_corename(), &found)
                         ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD)
                         : NULL;
    for (element type = ELEMENT_S; openblas && type <= ELEMENT_Z; type++) {
        bind(openblas, type, "potrf", &lapack_table[type].potrf);
        bind(openblas, type, "lauum", &lapack_table[type].lauum);
        bind(openblas, type, "trtri", &lapack_table[type].trtri);
    }
}

static const lapack_routines *lapack(element type) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_to_openblas);
    return &lapack_table[type];
}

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
    lapack(a.type)->potrf(s.triangle, &s.rows, a.data, &s.ld, &info, 1);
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
    lapack(a.type)->trtri(s.triangle, unit ? "U" : "N", &s.rows, a.data, &s.ld, &info, 1, 1);
}

void tl_host_lauum(view a) {
    stored s = storage_of(a);
    int info = 0;
    lapack(a.type)->lauum(s.triangle, &s.rows, a.data, &s.ld, &info, 1);
}

void tl_host_solve(view b, view t, bool upper, bool unit) {
    if (view_is_empty(b))
        return;
    stored sb = storage_of(b), st = storage_of(upper ? view_transpose(t) : t);
    blas[b.type].trsm(b.row_major ? "R" : "L", st.triangle, operation(t, b), unit ? "U" : "N",
                      &sb.rows, &sb.cols, scalar_of(b.type, 1), t.data, &st.ld, b.data, &sb.ld, 1,
                      1, 1, 1);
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
    blas[c.type].herk(sc.triangle, operation(c.row_major ? view_adjoint(a) : a, c), &sc.rows, &k,
                      scalar_of(c.type, -1), a.data, &sa.ld, scalar_of(c.type, 1), c.data, &sc.ld,
                      1, 1);
}

void tl_host_gemm(view c, view a, view b, int alpha, int beta) {
    if (view_is_empty(c))
        return;
    view left = c.row_major ? view_adjoint(b) : a, right = c.row_major ? a : view_adjoint(b);
    stored sc = storage_of(c), sl = storage_of(left), sr = storage_of(right);
    int k = (int)a.cols;
    blas[c.type].gemm(operation(left, c), operation(right, c), &sc.rows, &sc.cols, &k,
                      scalar_of(c.type, alpha), left.data, &sl.ld, right.data, &sr.ld,
                      scalar_of(c.type, beta), c.data, &sc.ld, 1, 1);
}

void tl_host_hemm(view c, view a, view b) {
    stored sc = storage_of(c), sa = storage_of(a), sb = storage_of(b);
    blas[c.type].hemm(c.row_major ? "R" : "L", sa.triangle, &sc.rows, &sc.cols,
                      scalar_of(c.type, -1), a.data, &sa.ld, b.data, &sb.ld, scalar_of(c.type, 1),
                      c.data, &sc.ld, 1, 1);
}
