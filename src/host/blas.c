#include "host/blas.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>

/* The Fortran interface takes everything by address, so one type fits all four precisions. */
typedef void potrf_routine(const char *uplo, const int *n, void *a, const int *lda, int *info,
                           size_t uplo_length);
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
extern potrf_routine spotrf_, dpotrf_, cpotrf_, zpotrf_;
extern trsm_routine strsm_, dtrsm_, ctrsm_, ztrsm_;
extern herk_routine ssyrk_, dsyrk_, cherk_, zherk_;
extern gemm_routine sgemm_, dgemm_, cgemm_, zgemm_;

static const float single_one[2] = {1, 0}, single_minus_one[2] = {-1, 0};
static const double double_one[2] = {1, 0}, double_minus_one[2] = {-1, 0};

static const struct {
    trsm_routine *trsm;
    herk_routine *herk;
    gemm_routine *gemm;
    const char *adjoint;
    const void *one, *minus_one;
} routines[] = {
    [ELEMENT_S] = {strsm_, ssyrk_, sgemm_, "T", single_one, single_minus_one},
    [ELEMENT_D] = {dtrsm_, dsyrk_, dgemm_, "T", double_one, double_minus_one},
    [ELEMENT_C] = {ctrsm_, cherk_, cgemm_, "C", single_one, single_minus_one},
    [ELEMENT_Z] = {ztrsm_, zherk_, zgemm_, "C", double_one, double_minus_one},
};

static potrf_routine *potrf_routines[] = {spotrf_, dpotrf_, cpotrf_, zpotrf_};

/* The drop-in takes over potrf's names, and would send our own calls back to us. */
static void bind_potrf_to_openblas(void) {
    static const char *const names[] = {"spotrf_", "dpotrf_", "cpotrf_", "zpotrf_"};
    Dl_info found;
    void *openblas = dladdr(openblas_get_corename(), &found)
                         ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD)
                         : NULL;
    for (element type = ELEMENT_S; openblas && type <= ELEMENT_Z; type++) {
        void *own = dlsym(openblas, names[type]);
        if (own)
            *(void **)&potrf_routines[type] = own;
    }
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
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_potrf_to_openblas);
    potrf_routines[a.type](s.triangle, &s.rows, a.data, &s.ld, &info, 1);
    /* OpenBLAS runs on past a NaN pivot, where reference LAPACK stops. */
    int accepted = info > 0 ? info - 1 : s.rows;
    for (int i = 0; i < accepted; i++)
        if (isnan(view_real(a, i, i)))
            return i + 1;
    return info;
}

void tl_host_trsm(view b, view l) {
    if (view_is_empty(b))
        return;
    stored sb = storage_of(b), sl = storage_of(l);
    routines[b.type].trsm(b.row_major ? "L" : "R", sl.triangle, routines[b.type].adjoint, "N",
                          &sb.rows, &sb.cols, routines[b.type].one, l.data, &sl.ld, b.data, &sb.ld,
                          1, 1, 1, 1);
}

void tl_host_herk(view c, view a) {
    if (view_is_empty(a))
        return;
    stored sc = storage_of(c), sa = storage_of(a);
    int k = (int)a.cols;
    routines[c.type].herk(sc.triangle, c.row_major ? routines[c.type].adjoint : "N", &sc.rows, &k,
                          routines[c.type].minus_one, a.data, &sa.ld, routines[c.type].one, c.data,
                          &sc.ld, 1, 1);
}

void tl_host_gemm(view c, view a, view b) {
    if (view_is_empty(a) || view_is_empty(b))
        return;
    const char *adjoint = routines[c.type].adjoint;
    view left = c.row_major ? b : a, right = c.row_major ? a : b;
    stored sc = storage_of(c), sl = storage_of(left), sr = storage_of(right);
    int k = (int)a.cols;
    routines[c.type].gemm(c.row_major ? adjoint : "N", c.row_major ? "N" : adjoint, &sc.rows,
                          &sc.cols, &k, routines[c.type].minus_one, left.data, &sl.ld, right.data,
                          &sr.ld, routines[c.type].one, c.data, &sc.ld, 1, 1);
}
