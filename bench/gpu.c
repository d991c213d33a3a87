/* The GPU's memory, and the handles and errors of NVIDIA's libraries. */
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
