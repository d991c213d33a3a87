/* An emulated update: INT8 products for each modulus, then their reconstruction, in as many rows
 * at a time as the scratch holds. */
#include "internal.h"

#include "core/residues.h"

enum { PAIR_ROWS = PRODUCT_PAIR * PRODUCT_ROWS };

static int multiply_on_hopper(const product_piece *piece, cudaStream_t stream) {
    const task *work = &piece->work;
    CUtensorMap maps[2];
    for (int side = 0; side < 2; side++) {
        int status =
            tl_cuda_map_residues(&maps[side], work->in[side], work->plane[side], work->moduli);
        if (status)
            return status;
    }
    return tl_cuda_check(tl_launch_hopper_products(piece, maps, stream), "multiplying residues");
}

static int multiply_with_cublas(cuda_library *library, const product_piece *piece,
                                cudaStream_t stream) {
    const task *work = &piece->work;
    const int32_t one = 1, zero = 0;
    /* cuBLAS refuses some ragged INT8 shapes. Residues have spare rows, whose products go unread.
     */
    int rows = (int)round_up(work->out.rows, RESIDUE_ALIGNMENT);
    int cols = (int)round_up(work->out.cols, RESIDUE_ALIGNMENT);
    /* With no workspace, streams that share the handle share no memory. */
    cublasStatus_t status = tl_aim_cublas(library, stream, (scratch){piece->products, 0});
    if (status)
        return tl_cublas_check(status, "changing stream");
    return tl_cublas_check(
        cublasGemmStridedBatchedEx(library->cublas, CUBLAS_OP_T, CUBLAS_OP_N, rows, cols,
                                   (int)work->in[0].cols, &one, work->in[0].data, CUDA_R_8I,
                                   (int)work->in[0].ld, work->plane[0], work->in[1].data, CUDA_R_8I,
                                   (int)work->in[1].ld, work->plane[1], &zero, piece->products,
                                   CUDA_R_32I, (int)piece->products_ld, piece->products_ld * cols,
                                   work->moduli, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT),
        "multiplying residues");
}

int tl_cuda_emulate(cuda_library *library, cudaStream_t stream, const task *work, scratch space) {
    int64_t rows = work->out.rows, cols = work->out.cols;
    int64_t for_each_modulus = space.bytes / work->moduli;
    int64_t most = round_down(for_each_modulus / round_up(cols, PRODUCT_COLS), PAIR_ROWS);
    bool on_hopper = library->hopper && most > 0;
    if (!on_hopper)
        most = round_down(for_each_modulus / round_up(cols, RESIDUE_ALIGNMENT) /
                              (int64_t)sizeof(int32_t),
                          RESIDUE_ALIGNMENT);
    int64_t step =
        round_up(ceil_div(rows, ceil_div(rows, most)), on_hopper ? PAIR_ROWS : RESIDUE_ALIGNMENT);
    int status = 0;
    for (int64_t row = 0; row < rows && !status; row += step) {
        product_piece piece = {*work, work->lower ? row : cols, space.data, on_hopper ? 0 : step};
        int64_t count = min64(step, rows - row);
        piece.work.out = view_rows(work->out, row, count);
        piece.work.in[0] = view_rows(work->in[0], row, count);
        piece.work.in[2] = view_rows(work->in[2], row, count);
        status = on_hopper ? multiply_on_hopper(&piece, stream)
                           : multiply_with_cublas(library, &piece, stream);
        if (!status)
            status = tl_cuda_check(tl_launch_reconstruct(&piece, stream), "reconstructing");
    }
    return status;
}
