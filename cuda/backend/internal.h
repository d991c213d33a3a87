/* What the files of the CUDA back end share. core/backend.h describes the table's functions. */
#pragma once

#include "kernels/kernels.h"

#include <cublasLt.h>
#include <cublas_v2.h>

enum { CHOICES = 16384, CHOICE_KEY = 13 };

typedef struct {
    int64_t key[CHOICE_KEY];
    cublasLtMatmulAlgo_t algorithm;
} gemm_choice;

typedef struct {
    cublasHandle_t cublas;
    cudaStream_t bound_stream; /* what the handle was last given */
    scratch bound_space;
    cudaMemPool_t pool; /* made on first use */
    int64_t pool_limit;
    int ordinal, multiprocessors;
    int largest_cluster; /* of the sliced Gram kernel's blocks, or 0 if there is none */
    tuning tuning;
    gemm_choice choices[CHOICES];
} cuda_library;

/* status.c: 0 or a TILE_ERROR_* code, with a message that says what was being done. */
int tl_cuda_check(cudaError_t error, const char *doing);
int tl_cublas_check(cublasStatus_t status, const char *doing);

/* driver.c: what the runtime API lacks, or could not do without starting GPU 0. */
bool tl_cuda_is_started(int ordinal);
int tl_cuda_selected(int *ordinal);
int tl_cuda_select(int ordinal);
void tl_cuda_relax_capture(bool relaxed);
memory_kind tl_cuda_locate(const void *address, int *ordinal);
/* Describes planes of rows of bytes to the copy engine. */
int tl_cuda_map_planes(CUtensorMap *map, view first, int64_t plane, int planes);

/* cards.c */
void tl_cuda_describe(int ordinal, card *description);
void tl_cuda_measure_available(int ordinal, int64_t *bytes);

/* peers.c */
bool tl_cuda_reach(int peer);
int tl_cuda_allocate_mapped(int64_t bytes, void **address);
void tl_cuda_release_mapped(void *address);

/* tasks.c */
int tl_cuda_library_open(int multiprocessors, void **library);
void tl_cuda_library_close(void *library);
int tl_cuda_launch(void *library, void *queue, const task *work, scratch space);
int tl_cuda_copy_now(view to, view from);

/* How cuBLAS gets `factor` from its storage, in a product that goes to `c`. */
static inline cublasOperation_t tl_cublas_operation(view factor, view c) {
    if (factor.row_major == c.row_major)
        return CUBLAS_OP_N;
    return factor.conjugate && element_is_complex(c.type) ? CUBLAS_OP_C : CUBLAS_OP_T;
}

/* blas.c, gemm.c and emulate.c */
/* Gives the handle of cuBLAS a stream and its workspace. */
cublasStatus_t tl_bind_cublas(cuda_library *library, cudaStream_t stream, scratch space);
int tl_cuda_gram(cuda_library *library, cudaStream_t stream, const gram_args *work, scratch space);
int tl_cuda_gemm(cuda_library *library, cudaStream_t stream, const gemm_args *work, scratch space);
int tl_cuda_emulate(cuda_library *library, cudaStream_t stream, const emulate_args *work,
                    scratch space);
int tl_cuda_multiply_pairs(const cuda_library *library, cudaStream_t stream,
                           const emulate_args *work);

/* queues.c */
int tl_cuda_queue_attributes(void *queue, queue_style *style);
int tl_cuda_queue_create(const queue_style *style, bool urgent, void **queue);

/* partitions.c: a stream of the current GPU, whose kernels keep to some of its multiprocessors. */
int tl_cuda_partition_queue(range partition, int priority, void **queue);

/* dispatch.c: each launches the kernel that cuda/select picks. */
cudaError_t tl_cuda_tiles(const tuning *t, const task *work, scratch space, cudaStream_t stream);
cudaError_t tl_cuda_solve(const tuning *t, const solve_args *work, scratch space,
                          cudaStream_t stream);
cudaError_t tl_cuda_batch(const tuning *t, const batch_args *work, scratch space,
                          cudaStream_t stream);
