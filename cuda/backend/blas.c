/* GRAM by cuBLAS's own routine. A row-major result swaps the triangles. */
#include "backend/internal.h"

#include "core/number.h"

static cublasFillMode_t triangle_of(view lower) {
    return lower.row_major ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
}

/* cuBLAS's routines for the four precisions differ only in the types that their pointers have. */
typedef void any_routine(void);
typedef cublasStatus_t herk_routine(cublasHandle_t, cublasFillMode_t, cublasOperation_t, int64_t n,
                                    int64_t k, const void *alpha, const void *a, int64_t lda,
                                    const void *beta, void *c, int64_t ldc);

static cublasStatus_t add_gram(cublasHandle_t handle, const gram_args *work) {
    static any_routine *const routines[] = {
        (any_routine *)cublasSsyrk_64, (any_routine *)cublasDsyrk_64, (any_routine *)cublasCherk_64,
        (any_routine *)cublasZherk_64};
    view c = work->c, a = work->a;
    const scalar alpha = scalar_from(c.type, (number){work->alpha, 0}),
                 beta = scalar_from(c.type, (number){work->beta, 0});
    cublasOperation_t adjoint = element_is_complex(c.type) ? CUBLAS_OP_C : CUBLAS_OP_T;
    return ((herk_routine *)routines[c.type])(handle, triangle_of(c),
                                              a.row_major ? adjoint : CUBLAS_OP_N, c.rows, a.cols,
                                              &alpha, a.data, a.ld, &beta, c.data, c.ld);
}

/* Skips a repeated binding: both calls take a microsecond, which a small product notices. */
cublasStatus_t tl_bind_cublas(cuda_library *library, cudaStream_t stream, scratch space) {
    if (space.data && space.data == library->bound_space.data &&
        space.bytes == library->bound_space.bytes && stream == library->bound_stream)
        return CUBLAS_STATUS_SUCCESS;
    cublasStatus_t status = cublasSetStream(library->cublas, stream);
    if (!status)
        status = cublasSetWorkspace(library->cublas, space.data, (size_t)space.bytes);
    library->bound_stream = stream;
    library->bound_space = status ? (scratch){0} : space;
    return status;
}

int tl_cuda_gram(cuda_library *library, cudaStream_t stream, const gram_args *work, scratch space) {
    cublasStatus_t status = tl_bind_cublas(library, stream, space);
    /* Only this mode keeps NVIDIA_TF32_OVERRIDE=1 from rounding the factor to TF32. */
    const bool single = element_is_single(work->c.type);
    if (!status && single)
        status = cublasSetMathMode(library->cublas, CUBLAS_PEDANTIC_MATH);
    if (!status)
        status = add_gram(library->cublas, work);
    if (single)
        cublasSetMathMode(library->cublas, CUBLAS_DEFAULT_MATH);
    return tl_cublas_check(status, "starting syrk");
}
