/* Products of split factors. Pairs take one kernel. Residues take INT8 products for each plane and
 * then their reconstruction, in blocks as large as the scratch holds. */
#include "backend/internal.h"

#include "core/arena.h"
#include "core/pairs.h"

/* The widest piece. A wave of the Hopper kernel's blocks is then about square, and reads least. */
enum { WIDEST_PIECE = 2048 };
/* cuBLAS may be slow with a small workspace, so it gets this share of the scratch. */
enum { WORKSPACE_SHARE = 16, LARGEST_WORKSPACE = 32 << 20 };

static int planes_of(const emulate_args *work) {
    return work->moduli * planes_of_modulus(work->c.type);
}

/* Maps both factors. A row of pairs ends with the zeros that fill its last group. */
static int map_factors(CUtensorMap maps[2], const emulate_args *work, int planes) {
    int status = 0;
    for (int side = 0; side < 2 && !status; side++) {
        const split_rows *rows = side ? &work->b : &work->a;
        view bytes = rows->first_plane;
        bytes.cols = work->moduli ? bytes.cols : round_up(bytes.cols, PAIR_GROUP) * PAIR_BYTES;
        bytes.ld = view_pitch(bytes);
        status = tl_cuda_map_planes(&maps[side], bytes, rows->plane, planes);
    }
    return status;
}

int tl_cuda_multiply_pairs(const cuda_library *library, cudaStream_t stream,
                           const emulate_args *work) {
    if (!library->tuning.hopper_kernels || work->portable)
        return tl_cuda_check(tl_launch_pairs(work, stream), "multiplying pairs");
    CUtensorMap maps[2];
    const int status = map_factors(maps, work, planes_of_modulus(work->c.type));
    return status ? status
                  : tl_cuda_check(tl_launch_hopper_pairs(work, maps, stream), "multiplying pairs");
}

static int multiply_on_hopper(const product_piece *piece, cudaStream_t stream) {
    CUtensorMap maps[2];
    const int status = map_factors(maps, &piece->work, planes_of(&piece->work));
    return status ? status
                  : tl_cuda_check(tl_launch_hopper_products(piece, maps, stream),
                                  "multiplying residues");
}

static int multiply_with_cublas(cuda_library *library, const product_piece *piece,
                                cudaStream_t stream, scratch workspace) {
    const emulate_args *work = &piece->work;
    const int32_t one = 1, zero = 0;
    /* cuBLAS refuses some ragged INT8 shapes. Residues have spare rows, whose products go unread,
     * and their rows end in zeros. */
    const int rows = (int)piece->products_ld, parts = planes_of_modulus(work->c.type);
    const int cols = (int)round_up(work->c.cols, RESIDUE_ALIGNMENT);
    const int depth = (int)round_up(work->a.first_plane.cols, RESIDUE_ALIGNMENT);
    const int64_t entries = (int64_t)rows * cols;
    cublasStatus_t status = tl_bind_cublas(library, stream, workspace);
    for (int plane = 0; plane < parts && !status; plane++)
        status = cublasGemmStridedBatchedEx(
            library->cublas, CUBLAS_OP_T, CUBLAS_OP_N, rows, cols, depth, &one,
            work->a.first_plane.data + plane * work->a.plane, CUDA_R_8I,
            (int)work->a.first_plane.ld, parts * work->a.plane,
            work->b.first_plane.data + (parts - 1 - plane) * work->b.plane, CUDA_R_8I,
            (int)work->b.first_plane.ld, parts * work->b.plane, &zero,
            (int32_t *)(void *)piece->products + plane * entries, CUDA_R_32I, rows, parts * entries,
            work->moduli, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT);
    return tl_cublas_check(status, "multiplying residues");
}

/* Pieces are a multiple of `step` each way, and take `entry_bytes` for each entry. */
typedef struct {
    int64_t step, entry_bytes, rows, cols;
} piece_size;

static product_piece lay_out(arena *from, piece_size size) {
    product_piece piece = {.products = arena_bytes(from, size.rows * size.cols * size.entry_bytes)};
    for (int side = 0; side < 2; side++) {
        int64_t count = side ? size.cols : size.rows;
        piece.scales[side] = (void *)arena_bytes(from, count * (int64_t)sizeof(double));
        piece.norms[side] =
            (void *)arena_bytes(from, ceil_div(count, NORM_GROUP) * (int64_t)sizeof(float));
    }
    return piece;
}

static bool fits(piece_size size, scratch space) {
    arena counted = {0};
    lay_out(&counted, size);
    return counted.used <= space.bytes;
}

static int64_t even_share(int64_t length, int64_t pieces, int64_t step) {
    return round_up(ceil_div(length, pieces), step);
}

static piece_size largest_piece(view out, piece_size size, scratch space) {
    for (int64_t down = 1, across = ceil_div(out.cols, WIDEST_PIECE);;) {
        size.rows = even_share(out.rows, down, size.step);
        size.cols = even_share(out.cols, across, size.step);
        if (fits(size, space) || max64(size.rows, size.cols) == size.step)
            return size;
        ++*(size.rows >= size.cols ? &down : &across);
    }
}

static emulate_args block_of(emulate_args work, range rows, range cols) {
    const range depth = {0, work.a.values.cols};
    work.c = view_part(work.c, rows, cols);
    work.a = split_rows_part(work.a, rows, depth);
    work.b = split_rows_part(work.b, cols, depth);
    work.diagonal = work.lower ? work.diagonal + rows.begin - cols.begin : work.c.cols;
    return work;
}

static int emulate_piece(cuda_library *library, const product_piece *piece, cudaStream_t stream,
                         scratch workspace) {
    int status = piece->work.panel ? tl_cuda_check(tl_launch_norms_of_residues(piece, stream),
                                                   "measuring residues")
                                   : 0;
    if (!status)
        status = piece->products_ld ? multiply_with_cublas(library, piece, stream, workspace)
                                    : multiply_on_hopper(piece, stream);
    return status ? status : tl_cuda_check(tl_launch_reconstruct(piece, stream), "reconstructing");
}

static scratch take_workspace(scratch *space) {
    const int64_t share = round_down(space->bytes / WORKSPACE_SHARE, ALIGNMENT);
    const scratch taken = {space->data,
                           min64(LARGEST_WORKSPACE, max64(LEAST_BLAS_WORKSPACE, share))};
    *space = (scratch){space->data + taken.bytes, space->bytes - taken.bytes};
    return taken;
}

int tl_cuda_emulate(cuda_library *library, cudaStream_t stream, const emulate_args *work,
                    scratch space) {
    const view out = work->c;
    const piece_size bytes = {NORM_GROUP, planes_of(work), NORM_GROUP, NORM_GROUP},
                     words = {RESIDUE_ALIGNMENT, planes_of(work) * (int64_t)sizeof(int32_t), 0, 0};
    const bool on_hopper = library->tuning.hopper_kernels && !work->portable && fits(bytes, space);
    const scratch workspace = on_hopper ? (scratch){0} : take_workspace(&space);
    const piece_size size = largest_piece(out, on_hopper ? bytes : words, space);
    product_piece piece = lay_out(&(arena){space.data, 0}, size);
    int status = 0;
    for (int64_t col = 0; col < out.cols; col += size.cols) {
        int64_t top =
            work->lower ? round_down(max64(0, col - work->diagonal), RESIDUE_ALIGNMENT) : 0;
        for (int64_t row = top; row < out.rows && !status; row += size.rows) {
            piece.work = block_of(*work, (range){row, min64(out.rows, row + size.rows)},
                                  (range){col, min64(out.cols, col + size.cols)});
            piece.products_ld = on_hopper ? 0 : round_up(piece.work.c.rows, RESIDUE_ALIGNMENT);
            status = emulate_piece(library, &piece, stream, workspace);
        }
    }
    return status;
}
