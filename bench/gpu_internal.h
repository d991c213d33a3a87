/* What gpu.c gives to the peers. */
#pragma once

#include "gpu.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

void check_cuda(cudaError_t error);
void check_library(int status, const char *name);
cusolverDnHandle_t solver_handle(void);
cublasHandle_t blas_handle(void);
cudaDataType cuda_type(view v);
void *allocate_in(place where, int64_t bytes);
void release_in(place where, void *data);
void start_copy(view to, view from);
void copy_now(view to, view from);
