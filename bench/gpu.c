#include "gpu_internal.h"

#include <stdlib.h>

enum { TRIANGLE_STRIP = 512 };

static struct {
    view on_device;
    void *copy, *device_space, *host_space;
    size_t device_bytes, host_bytes;
    int *info;
} solver;

static void *allocate_in(place where, int64_t bytes) {
    void *data = NULL;
    cudaError_t error = where == IN_DEVICE ? cudaMalloc(&data, (size_t)bytes)
                                           : cudaMallocHost(&data, (size_t)bytes);
    if (error != cudaErrorMemoryAllocation)
        check(error);
    cudaGetLastError();
    return data;
}

static void release(place where, void *data) {
    check(where == IN_DEVICE ? cudaFree(data) : cudaFreeHost(data));
}

static void start_copy(view to, view from) {
    check(cudaMemcpy2DAsync(to.data, (size_t)view_pitch(to), from.data, (size_t)view_pitch(from),
                            (size_t)view_line_bytes(to), (size_t)view_lines(to), cudaMemcpyDefault,
                            NULL));
}

static void copy(view to, view from) {
    start_copy(to, from);
    check(cudaStreamSynchronize(NULL));
}

static bool potrf_prepare(view a, place where) {
    if (!solver.info)
        solver.info = allocate_in(IN_DEVICE, sizeof(int));
    solver.on_device = a;
    if (where != IN_DEVICE)
        solver.on_device.data = solver.copy = allocate_in(IN_DEVICE, a.rows * view_pitch(a));
    if (!solver.on_device.data)
        return false;
    check_library((int)cusolverDnXpotrf_bufferSize(solver_handle(), NULL, triangle_of(a), a.rows,
                                                   cuda_type(a), solver.on_device.data, a.ld,
                                                   cuda_type(a), &solver.device_bytes,
                                                   &solver.host_bytes),
                  "cusolverDnXpotrf_bufferSize");
    solver.device_space = allocate_in(IN_DEVICE, (int64_t)solver.device_bytes + 1);
    solver.host_space = allocate((int64_t)solver.host_bytes, 1);
    return solver.device_space != NULL;
}

static void move(view to, view from, place where) {
    if (where == IN_HOST)
        check(
            cudaMemcpy(to.data, from.data, (size_t)(to.rows * view_pitch(to)), cudaMemcpyDefault));
    for (int64_t col = 0; where == IN_PINNED && col < to.cols; col += TRIANGLE_STRIP) {
        int64_t rows = to.rows - col, cols = min64(TRIANGLE_STRIP, rows);
        start_copy(view_block(to, col, col, rows, cols), view_block(from, col, col, rows, cols));
    }
}

static void potrf(view a, place where) {
    move(solver.on_device, a, where);
    check_library((int)cusolverDnXpotrf(solver_handle(), NULL, triangle_of(a), a.rows, cuda_type(a),
                                        solver.on_device.data, a.ld, cuda_type(a),
                                        solver.device_space, solver.device_bytes, solver.host_space,
                                        solver.host_bytes, solver.info),
                  "cusolverDnXpotrf");
    move(a, solver.on_device, where);
    check(cudaStreamSynchronize(NULL));
}

static int potrf_info(void) {
    int info = 0;
    check(cudaMemcpy(&info, solver.info, sizeof info, cudaMemcpyDefault));
    return info;
}

static void potrf_finish(void) {
    release(IN_DEVICE, solver.copy);
    release(IN_DEVICE, solver.device_space);
    free(solver.host_space);
    solver.copy = solver.device_space = solver.host_space = NULL;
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
    check(cudaStreamSynchronize(NULL));
}

const gpu_functions *gpu(void) {
    static const gpu_functions functions = {
        allocate_in,  release,        copy,       potrf_prepare, potrf, potrf_info,
        potrf_finish, family_prepare, family_run, family_finish, gemm,  blas_run};
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess && count > 0 ? &functions : NULL;
}
