/* What the files behind gpu.h share. */
#pragma once

#include "gpu.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

/* gpu.c */
void check_cuda(cudaError_t error);
void check_library(int status, const char *name);
cusolverDnHandle_t solver_handle(void);
cublasHandle_t blas_handle(void);
cudaDataType cuda_type(view v);
void *allocate_in(place where, int64_t bytes);
void release_in(place where, void *data);
void start_copy(view to, view from);
void copy_now(view to, view from);

/* gpu_peers.c */
unsigned gpu_peers_of(const routine_call *c);
bool prepare_gpu_peer(const routine_call *c, place where);
void run_gpu_peer(const routine_call *c);
int gpu_peer_info(void);
void finish_gpu_peer(void);
