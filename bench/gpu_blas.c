/* cuBLAS's trsm, trmm and syrk, on column-major arrays in device memory. */
#include "gpu_internal.h"

#include "core/number.h"

/* cuBLAS has capitals for its precisions. */
#define FOR_CUBLAS_KIND(type, symmetric, hermitian, ...)                                           \
    ((type) == ELEMENT_S   ? cublasS##symmetric(__VA_ARGS__)                                       \
     : (type) == ELEMENT_D ? cublasD##symmetric(__VA_ARGS__)                                       \
     : (type) == ELEMENT_C ? cublasC##hermitian(__VA_ARGS__)                                       \
                           : cublasZ##hermitian(__VA_ARGS__))

static cublasStatus_t start(const invocation *c) {
    cublasHandle_t handle = blas_handle();
    cublasSideMode_t side = c->side == 'R' ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT;
    cublasFillMode_t uplo = c->uplo == 'U' ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
    cublasOperation_t trans = c->trans == 'N'   ? CUBLAS_OP_N
                              : c->trans == 'T' ? CUBLAS_OP_T
                                                : CUBLAS_OP_C;
    element t = c->in.type;
    const scalar unit = scalar_from(t, (number){1, 0});
    const void *one = &unit, *a = c->in.data;
    void *b = c->out.data;
    int m = (int)c->out.rows, n = (int)c->out.cols, lda = (int)c->in.ld, ldb = (int)c->out.ld;
    if (c->op->blas == BLAS_SYRK)
        return FOR_CUBLAS_KIND(t, syrk, herk, handle, uplo, trans, n, (int)c->k, one, a, lda, one,
                               b, ldb);
    if (c->op->blas == BLAS_TRSM)
        return FOR_CUBLAS_KIND(t, trsm, trsm, handle, side, uplo, trans, CUBLAS_DIAG_NON_UNIT, m, n,
                               one, a, lda, b, ldb);
    /* With B for its result, cuBLAS's trmm works in place, as BLAS's does. */
    return FOR_CUBLAS_KIND(t, trmm, trmm, handle, side, uplo, trans, CUBLAS_DIAG_NON_UNIT, m, n,
                           one, a, lda, b, ldb, b, ldb);
}

void blas_run(const invocation *c) {
    check_library((int)start(c), "cuBLAS");
    check(cudaStreamSynchronize(NULL));
}
