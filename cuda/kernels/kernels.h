/* The launchers of our own kernels. core/task.h gives each kernel's equation. */
#pragma once

#include "select/select.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each tl_prepare_ function runs once on each device, before its kernels are launched. */
cudaError_t tl_prepare_tiles(void);
/* The tile kernel does POTRF, TRSM and HERK, each on a batch of one. POTRF also takes whole
 * batches, whose infos must be zero. */
typedef struct {
    kernel kind;
    batch_args batch; /* `out` is the result, `in` the other operand, and `results` POTRF's info */
    bool batched;     /* each info is written even if there is no bad pivot */
    int64_t offset;
    tf32_mode tf32;
    tile_choice choice;
} tile_args;

cudaError_t tl_launch_tiles(const tile_args *work, scratch space, cudaStream_t stream);
cudaError_t tl_prepare_envelope(void);
cudaError_t tl_launch_envelope(const pbtrf_args *work, envelope_choice choice, scratch space,
                               cudaStream_t stream);

/* Triangular solves, without an alpha. A SOLVE is a batch of one. */
cudaError_t tl_prepare_wide_solve(void);
cudaError_t tl_launch_wide_solve(const batch_args *work, bool beside_bulk, scratch space,
                                 cudaStream_t stream);
cudaError_t tl_launch_band_solve(const batch_args *work, scratch space, cudaStream_t stream);
cudaError_t tl_prepare_narrow_solve(void);
cudaError_t tl_launch_narrow_solve(const batch_args *work, int group, scratch space,
                                   cudaStream_t stream);

/* Products with a few columns. The GEMM is for the shapes that cuBLAS refuses. */
cudaError_t tl_launch_hemm(const hemm_args *work, cudaStream_t stream);
cudaError_t tl_launch_row_sums(const row_sums_args *work, cudaStream_t stream);
cudaError_t tl_launch_gemm(const gemm_args *work, cudaStream_t stream);
/* HEMM with one column. */
cudaError_t tl_launch_hemv(const hemm_args *work, scratch space, cudaStream_t stream);

/* BATCH_POTRF and BATCH_POTRI, with `warps` for each matrix. The potrf takes only the matrices with
 * orders in the range, and the small one puts several matrices in a warp. */
cudaError_t tl_launch_batch_potrf(const batch_args *work, range orders, int warps,
                                  cudaStream_t stream);
cudaError_t tl_launch_batch_small_potrf(const batch_args *work, cudaStream_t stream);
cudaError_t tl_launch_batch_potri(const batch_args *work, int warps, cudaStream_t stream);
/* BATCH_POTRS, or BATCH_TRSM without its alpha, for several right-hand sides and for few. */
cudaError_t tl_launch_batch_solve(const batch_args *work, cudaStream_t stream);
cudaError_t tl_launch_batch_narrow_solve(const batch_args *work, cudaStream_t stream);
/* Those solves, or SOLVE, for many right-hand sides and an order up to LARGEST_SMALL_ORDER. */
cudaError_t tl_launch_batch_wide_solve(const batch_args *work, cudaStream_t stream);
/* Multiplies by BATCH_TRSM's alpha. */
cudaError_t tl_launch_batch_scale(const batch_args *work, cudaStream_t stream);
cudaError_t tl_launch_batch_logdet(const batch_args *work, cudaStream_t stream);

cudaError_t tl_prepare_gram(void);
cudaError_t tl_launch_gram(const gram_args *work, gram_kernel which, cudaStream_t stream);
/* GRAM in slices, on Hopper alone. Preparing gives the most slices that can run as one cluster. */
cudaError_t tl_prepare_hopper_gram(int *most_slices);
cudaError_t tl_launch_hopper_gram(const gram_args *work, int slices, cudaStream_t stream);

cudaError_t tl_launch_trtri(const inverse_args *work, cudaStream_t stream);
cudaError_t tl_launch_lauum(const inverse_args *work, cudaStream_t stream);

cudaError_t tl_launch_add(const add_args *work, cudaStream_t stream);
cudaError_t tl_launch_norms(const norms_args *work, cudaStream_t stream);
cudaError_t tl_launch_squares(const squares_args *work, cudaStream_t stream);
cudaError_t tl_launch_rotate(const rotate_args *work, scratch space, cudaStream_t stream);
cudaError_t tl_launch_pivoted(const pivoted_args *work, scratch space, cudaStream_t stream);
cudaError_t tl_launch_diagonal(const diagonal_args *work, cudaStream_t stream);
cudaError_t tl_launch_copy_lower(const copy_args *work, cudaStream_t stream);
cudaError_t tl_launch_copy_runs(const copy_runs_args *work, cudaStream_t stream);
cudaError_t tl_launch_gather(const gather_args *work, cudaStream_t stream);
cudaError_t tl_launch_split(const split_args *work, cudaStream_t stream);
cudaError_t tl_launch_row_scales(const row_scales_args *work, cudaStream_t stream);
cudaError_t tl_launch_sample(const sample_args *work, cudaStream_t stream);
cudaError_t tl_prepare_guard(void);
cudaError_t tl_launch_guard(const guard_args *work, cudaStream_t stream);

/* SPLIT_PAIRS, and MULTIPLY_PAIRS on any card and on Hopper. */
cudaError_t tl_launch_split_pairs(const split_args *work, cudaStream_t stream);
cudaError_t tl_prepare_pairs(void);
cudaError_t tl_launch_pairs(const emulate_args *work, cudaStream_t stream);
cudaError_t tl_prepare_hopper_pairs(void);
cudaError_t tl_launch_hopper_pairs(const emulate_args *work, const CUtensorMap maps[2],
                                   cudaStream_t stream);

/* The Hopper kernel makes blocks of this many products, one byte each, in pairs of blocks. */
enum { PRODUCT_ROWS = 128, PRODUCT_COLS = 256, PRODUCT_PAIR = 2, PRODUCT_DEPTH = 128 };

/* The rows of a factor that share a number of moduli. */
enum { NORM_GROUP = PRODUCT_PAIR * PRODUCT_ROWS };

/* A block of an EMULATE task. `work.diagonal` bounds its entries even without `lower`. */
typedef struct {
    emulate_args work;
    char *products;
    /* Of a column-major INT32 matrix for each plane, or 0 for the Hopper kernel's blocks. */
    int64_t products_ld;
    /* With `work.panel`, for the rows and for the columns: their scales, or NaN for one that would
     * wrap, and the largest norm in each NORM_GROUP. */
    double *scales[2];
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
