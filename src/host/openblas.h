/* tile's own OpenBLAS. It is opened privately rather than linked, since a program may have another
 * BLAS under the same names, even one with 64-bit integers, and neither may reach the other. */
#pragma once

#include "core/view.h"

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

typedef void tbsv_routine(const char *uplo, const char *trans, const char *diag, const int *n,
                          const int *k, const void *a, const int *lda, void *x, const int *incx,
                          size_t uplo_length, size_t trans_length, size_t diag_length);

typedef void pstrf_routine(const char *uplo, const int *n, void *a, const int *lda, int *piv,
                           int *rank, const void *tol, void *work, int *info, size_t uplo_length);
/* These two differ between precisions: in the result's type, and in a list of signs. */
typedef float single_norm_routine(const char *norm, const char *uplo, const int *n, const void *a,
                                  const int *lda, void *work, size_t norm_length,
                                  size_t uplo_length);
typedef double double_norm_routine(const char *norm, const char *uplo, const int *n, const void *a,
                                   const int *lda, void *work, size_t norm_length,
                                   size_t uplo_length);
typedef void real_estimator(const int *n, void *v, void *x, int *signs, void *estimate, int *kase,
                            int *state);
typedef void complex_estimator(const int *n, void *v, void *x, void *estimate, int *kase,
                               int *state);

typedef struct {
    potrf_routine *potrf, *lauum;
    trtri_routine *trtri;
    trsm_routine *trsm, *trmm;
    herk_routine *herk;
    gemm_routine *gemm;
    hemm_routine *hemm;
    tbsv_routine *tbsv;
    pstrf_routine *pstrf;
    union {
        single_norm_routine *in_single;
        double_norm_routine *in_double;
    } lanhe;
    union {
        real_estimator *of_real;
        complex_estimator *of_complex;
    } lacn2;
} openblas_routines;

/* Makes sure that OpenBLAS is loaded and has its work buffer. It must precede any routine. */
int tl_openblas_prepare(void);

/* These two surround each call. Entering waits while OpenBLAS is full or the process is forking. */
const openblas_routines *tl_openblas_enter(element type);
void tl_openblas_leave(void);
