#include "gpu_internal.h"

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
        allocate_in,  release_in,       copy_now,     run_async,     gemm,
        gpu_peers_of, prepare_gpu_peer, run_gpu_peer, gpu_peer_info, finish_gpu_peer};
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess && count > 0 ? &functions : NULL;
}
