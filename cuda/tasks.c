/* Turns a task into CUDA calls. */
#include "internal.h"

#include "core/error.h"
#include "core/knob.h"

#include <limits.h>
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>

int tl_cublas_check(cublasStatus_t status, const char *doing) {
    if (status == CUBLAS_STATUS_SUCCESS)
        return 0;
    cudaGetLastError();
    return tl_fail(status == CUBLAS_STATUS_ALLOC_FAILED ? TILE_ERROR_MEMORY : TILE_ERROR_DEVICE,
                   "cuBLAS failed while %s: %s", doing, cublasGetStatusString(status));
}

static int prepare_kernels(cuda_library *library) {
    int major = 0;
    cudaError_t error = cudaGetDevice(&library->ordinal);
    if (!error)
        error = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, library->ordinal);
    library->hopper = major == 9;
    if (!error)
        error = tl_prepare_tiles();
    if (!error && library->hopper)
        error = tl_prepare_hopper_products();
    return tl_cuda_check(error, "loading the kernels");
}

int tl_cuda_library_open(void **library) {
    cuda_library *opened = calloc(1, sizeof *opened);
    if (!opened)
        return tl_fail(TILE_ERROR_MEMORY, "no host memory for a device's state");
    int status = prepare_kernels(opened);
    if (!status)
        status = tl_cublas_check(cublasCreate(&opened->cublas), "starting");
    if (status)
        free(opened);
    else
        *library = opened;
    return status;
}

void tl_cuda_library_close(void *library) {
    cuda_library *closed = library;
    cublasDestroy(closed->cublas);
    if (closed->pool)
        cudaMemPoolDestroy(closed->pool);
    free(closed);
}

int tl_cublas_bind(const cuda_library *library, cudaStream_t stream, scratch space) {
    cublasStatus_t status = cublasSetStream(library->cublas, stream);
    if (!status)
        status = cublasSetWorkspace(library->cublas, space.data, (size_t)space.bytes);
    return tl_cublas_check(status, "changing stream");
}

static int gemm(const cuda_library *library, cudaStream_t stream, const task *work, scratch space) {
    static const float single_factors[2][2] __attribute__((aligned(16))) = {{-1, 0}, {1, 0}};
    static const double double_factors[2][2] __attribute__((aligned(16))) = {{-1, 0}, {1, 0}};
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    view c = work->out, left = work->in[c.row_major], right = work->in[!c.row_major];
    if (max64(c.ld, max64(left.ld, right.ld)) > INT_MAX || left.cols <= knob("K_OWN", 0))
        return tl_cuda_check(tl_launch_tiles(work, space, stream), "starting gemm");
    int status = tl_cublas_bind(library, stream, space);
    if (status)
        return status;
    bool single = element_is_single(c.type);
    const void *minus_one = single ? (const void *)single_factors[0] : double_factors[0];
    const void *one = single ? (const void *)single_factors[1] : double_factors[1];
    cublasOperation_t adjoint = element_is_complex(c.type) ? CUBLAS_OP_C : CUBLAS_OP_T;
    cudaDataType type = types[c.type];
    return tl_cublas_check(
        cublasGemmEx(library->cublas, c.row_major ? adjoint : CUBLAS_OP_N,
                     c.row_major ? CUBLAS_OP_N : adjoint, (int)left.rows, (int)right.rows,
                     (int)left.cols, minus_one, left.data, type, (int)left.ld, right.data, type,
                     (int)right.ld, one, c.data, type, (int)c.ld,
                     single ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT),
        "starting gemm");
}

static cudaError_t copy(view to, view from, cudaStream_t stream) {
    size_t width = (size_t)view_line_bytes(to);
    /* A 2D copy takes no pitch past 2^31 - 1, so those go line by line. */
    if (max64(view_pitch(to), view_pitch(from)) <= INT_MAX)
        return cudaMemcpy2DAsync(to.data, (size_t)view_pitch(to), from.data, (size_t)view_pitch(from),
                                 width, (size_t)view_lines(to), cudaMemcpyDefault, stream);
    cudaError_t error = cudaSuccess;
    for (int64_t line = 0; line < view_lines(to) && !error; line++)
        error = cudaMemcpyAsync(to.data + line * view_pitch(to), from.data + line * view_pitch(from),
                                width, cudaMemcpyDefault, stream);
    return error;
}

int tl_cuda_copy_now(view to, view from) {
    cudaError_t error = copy(to, from, cudaStreamLegacy);
    return tl_cuda_check(error ? error : cudaStreamSynchronize(cudaStreamLegacy), "copying");
}

static int start(const cuda_library *library, cudaStream_t stream, const task *work, scratch space) {
    cudaError_t error = cudaErrorNotSupported;
    switch (work->kernel) {
    case KERNEL_GEMM:
        return gemm(library, stream, work, space);
    case KERNEL_EMULATE:
        return tl_cuda_emulate(library, stream, work, space);
    case KERNEL_POTRF:
    case KERNEL_TRSM:
    case KERNEL_HERK:
        error = tl_launch_tiles(work, space, stream);
        break;
    case KERNEL_COPY:
        error = copy(work->out, work->in[0], stream);
        break;
    case KERNEL_COPY_LOWER:
        error = tl_launch_copy_lower(work, stream);
        break;
    case KERNEL_ZERO:
        error = cudaMemset2DAsync(work->out.data, (size_t)view_pitch(work->out), 0,
                                  (size_t)view_line_bytes(work->out), (size_t)view_lines(work->out),
                                  stream);
        break;
    case KERNEL_SPLIT:
        error = tl_launch_split(work, stream);
        break;
    case KERNEL_GUARD:
        error = tl_launch_guard(work, stream);
        break;
    case KERNEL_FILL:
        break;
    }
    return tl_cuda_check(error, "starting a task");
}

int tl_cuda_launch(void *library, void *queue, const task *work, scratch space) {
    nvtxRangePushA(kernel_name(work->kernel));
    int status = start(library, queue, work, space);
    nvtxRangePop();
    return status;
}
