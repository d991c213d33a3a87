/* What the files behind gpu.h share. */
#ifndef TILE_BENCH_GPU_INTERNAL_H
#define TILE_BENCH_GPU_INTERNAL_H

#include "gpu.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

void check(cudaError_t error);
void check_library(int status, const char *name);
cusolverDnHandle_t solver_handle(void);
cublasHandle_t blas_handle(void);
cudaDataType cuda_type(view v);
cublasFillMode_t triangle_of(view a);
void *allocate_in(place where, int64_t bytes);
void release_in(place where, void *data);
void start_copy(view to, view from);
void copy_now(view to, view from);

bool potrf_prepare(view a, place where);
void potrf_run(view a, place where);
int potrf_info(void);
void potrf_finish(void);

bool family_prepare(const arguments *c);
void family_run(const arguments *c);
void family_finish(void);
void blas_run(const invocation *c);

#endif
