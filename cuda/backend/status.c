/* Turns CUDA's and cuBLAS's statuses into ours. */
#include "backend/internal.h"

#include "core/error.h"

int tl_cuda_check(cudaError_t error, const char *doing) {
    if (error == cudaSuccess)
        return 0;
    cudaGetLastError(); /* the application should not find our error as its own */
    return tl_fail(error == cudaErrorMemoryAllocation ? TILE_ERROR_MEMORY : TILE_ERROR_DEVICE,
                   "CUDA failed while %s: %s", doing, cudaGetErrorString(error));
}

int tl_cublas_check(cublasStatus_t status, const char *doing) {
    if (status == CUBLAS_STATUS_SUCCESS)
        return 0;
    cudaGetLastError();
    return tl_fail(status == CUBLAS_STATUS_ALLOC_FAILED ? TILE_ERROR_MEMORY : TILE_ERROR_DEVICE,
                   "cuBLAS failed while %s: %s", doing, cublasGetStatusString(status));
}
