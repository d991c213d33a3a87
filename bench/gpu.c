/* The functions of gpu.h but the peers, with the handles and errors of NVIDIA's libraries. */
#include "gpu_internal.h"

void check_cuda(cudaError_t error) {
    if (error)
        die("CUDA failed: %s", cudaGetErrorString(error));
}

void check_library(int status, const char *name) {
    if (status)
        die("%s failed with status %d", name, status);
}

cudaDataType cuda_type(view v) {
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    return types[v.type];
}

cusolverDnHandle_t solver_handle(void) {
    static cusolverDnHandle_t handle;
    if (!handle)
        check_library((int)cusolverDnCreate(&handle), "cusolverDnCreate");
    return handle;
}

cublasHandle_t blas_handle(void) {
    static cublasHandle_t handle;
    if (!handle)
        check_library((int)cublasCreate(&handle), "cublasCreate");
    return handle;
}

void *allocate_in(place where, int64_t bytes) {
    void *data = NULL;
    cudaError_t error = where == IN_DEVICE ? cudaMalloc(&data, (size_t)bytes)
                                           : cudaMallocHost(&data, (size_t)bytes);
    if (error != cudaErrorMemoryAllocation)
        check_cuda(error);
    cudaGetLastError();
    return data;
}

void release_in(place where, void *data) {
    check_cuda(where == IN_DEVICE ? cudaFree(data) : cudaFreeHost(data));
}

void start_copy(view to, view from) {
    check_cuda(cudaMemcpy2DAsync(to.data, (size_t)view_pitch(to), from.data,
                                 (size_t)view_pitch(from), (size_t)view_line_bytes(to),
                                 (size_t)view_lines(to), cudaMemcpyDefault, NULL));
}

void copy_now(view to, view from) {
    start_copy(to, from);
    check_cuda(cudaStreamSynchronize(NULL));
}

static void select_in_turn(int turn) {
    int count = 0;
    check_cuda(cudaGetDeviceCount(&count));
    check_cuda(cudaSetDevice(turn % count));
}

static void gemm(view c, view a) {
    cublasHandle_t handle = blas_handle();
    cuDoubleComplex one, zero = {0};
    write_number(c.type, &one, (number){1, 0});
    cudaDataType type = cuda_type(c);
    check_library((int)cublasGemmEx(
                      handle, CUBLAS_OP_N, element_is_complex(c.type) ? CUBLAS_OP_C : CUBLAS_OP_T,
                      (int)c.rows, (int)c.cols, (int)a.cols, &one, a.data, type, (int)a.ld, a.data,
                      type, (int)a.ld, &zero, c.data, type, (int)c.ld,
                      element_is_single(c.type) ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F,
                      CUBLAS_GEMM_DEFAULT),
                  "cublasGemmEx");
    check_cuda(cudaStreamSynchronize(NULL));
}

static int run_async(routine_call *c) {
    static int *info;
    if (!info)
        info = allocate_in(IN_PINNED, sizeof *info);
    c->async = true;
    c->info = info;
    const int status = run_tile(c);
    check_cuda(cudaStreamSynchronize(NULL));
    return status ? status : *info;
}

const gpu_functions *gpu(void) {
    static const gpu_functions functions = {
        select_in_turn, allocate_in,      release_in,   copy_now,      run_async,      gemm,
        gpu_peers_of,   prepare_gpu_peer, run_gpu_peer, gpu_peer_info, finish_gpu_peer};
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess && count > 0 ? &functions : NULL;
}
