/* The launchers of our own kernels. core/task.h gives each kernel's equation. */
#ifndef TILE_CUDA_KERNELS_KERNELS_H
#define TILE_CUDA_KERNELS_KERNELS_H

#include "core/backend.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Some kernels go in several launches if the scratch is short. This much still fills a GPU. */
enum { AMPLE_SCRATCH = 2 << 20 };

/* Once on each device, before tl_launch_tiles. */
cudaError_t tl_prepare_tiles(void);
/* POTRF, TRSM or HERK; or POTRF_BATCH, whose infos must be zero. */
cudaError_t tl_launch_tiles(const task *work, scratch space, cudaStream_t stream);

/* SOLVE, for each matrix if the task is a batch. The narrow kernel wants this much scratch
 * for a matrix. */
cudaError_t tl_prepare_wide_solve(void);
cudaError_t tl_launch_wide_solve(const task *work, scratch space, cudaStream_t stream);
cudaError_t tl_launch_band_solve(const task *work, scratch space, cudaStream_t stream);
cudaError_t tl_prepare_narrow_solve(void);
int64_t tl_narrow_solve_scratch(view x);
cudaError_t tl_launch_narrow_solve(const task *work, scratch space, cudaStream_t stream);

/* HEMM, ROW_SUMS, or a GEMM that cuBLAS refuses. */
cudaError_t tl_launch_multiply(const task *work, cudaStream_t stream);
/* HEMM with one column. */
cudaError_t tl_launch_hemv(const task *work, scratch space, cudaStream_t stream);

/* Batches, with so many warps for each matrix. The first takes those with orders in the range. */
cudaError_t tl_launch_batch_factor(const task *work, range orders, int warps, cudaStream_t stream);
enum { LARGEST_SHARING_A_WARP = 16 };
cudaError_t tl_launch_small_factor(const task *work, cudaStream_t stream);
cudaError_t tl_launch_batch_inverse(const task *work, int warps, cudaStream_t stream);
/* POTRS_BATCH, or TRSM_BATCH without its alpha, for several right-hand sides and for few. */
cudaError_t tl_launch_batch_solve(const task *work, cudaStream_t stream);
enum { LARGEST_SMALL_ORDER = 32 };
cudaError_t tl_launch_small_batch(const task *work, cudaStream_t stream);
/* The same, or SOLVE, up to that order and for many right-hand sides. */
cudaError_t tl_launch_column_solve(const task *work, cudaStream_t stream);
/* Only TRSM_BATCH's alpha. */
cudaError_t tl_launch_batch_scale(const task *work, cudaStream_t stream);
cudaError_t tl_launch_batch_logdet(const task *work, cudaStream_t stream);

cudaError_t tl_prepare_gram(void);
cudaError_t tl_launch_gram(const task *work, cudaStream_t stream);
/* On Hopper: how many blocks should share a tile of the Gram matrix of `a`, and their kernel. */
int tl_gram_slices(view a, int multiprocessors);
/* Gives the most slices that the device can run as one cluster. */
cudaError_t tl_prepare_sliced_gram(int *most_slices);
cudaError_t tl_launch_sliced_gram(const task *work, int slices, cudaStream_t stream);

/* TRTRI or LAUUM. */
cudaError_t tl_launch_small_inverse(const task *work, cudaStream_t stream);

cudaError_t tl_launch_add(const task *work, cudaStream_t stream);
cudaError_t tl_launch_norms(const task *work, cudaStream_t stream);
cudaError_t tl_launch_squares(const task *work, cudaStream_t stream);
cudaError_t tl_launch_rotate(const task *work, scratch space, cudaStream_t stream);
cudaError_t tl_launch_pivoted(const task *work, scratch space, cudaStream_t stream);
cudaError_t tl_launch_diagonal(const task *work, cudaStream_t stream);
cudaError_t tl_launch_copy_lower(const task *work, cudaStream_t stream);
cudaError_t tl_launch_copy_runs(const task *work, cudaStream_t stream);
cudaError_t tl_launch_split(const task *work, cudaStream_t stream);
cudaError_t tl_launch_units(const task *work, cudaStream_t stream);

/* The Hopper kernel makes blocks of this many products, one byte each, in pairs of blocks. */
enum { PRODUCT_ROWS = 128, PRODUCT_COLS = 256, PRODUCT_PAIR = 2, PRODUCT_DEPTH = 128 };

/* The rows of a factor that share a number of moduli. */
enum { NORM_GROUP = PRODUCT_PAIR * PRODUCT_ROWS };

/* A block of an EMULATE task. `work.offset` bounds its entries even without `lower`. */
typedef struct {
    task work;
    char *products;
    /* Of a column-major INT32 matrix for each plane, or 0 for the Hopper kernel's blocks. */
    int64_t products_ld;
    /* With `work.panel`, for the rows and for the columns: their units, or NaN for one that would
     * wrap, and the largest norm in each NORM_GROUP. */
    double *units[2];
    float *norms[2];
} product_piece;

cudaError_t tl_launch_norms_of_residues(const product_piece *piece, cudaStream_t stream);
cudaError_t tl_prepare_hopper_products(void);
cudaError_t tl_launch_hopper_products(const product_piece *piece, const CUtensorMap maps[2],
                                      cudaStream_t stream);
cudaError_t tl_launch_reconstruct(const product_piece *piece, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
