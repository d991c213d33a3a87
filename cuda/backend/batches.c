/* Which kernel takes a batch. Tuned on an H100. */
#include "backend/internal.h"

/* Warps for each matrix: one where the batch fills the GPU, and otherwise one for each strip. */
static int warps_for(int64_t order, int64_t count) {
    int64_t warps = 1;
    while (warps < 8 && 32 * warps < order && (count * warps < 1500 || order > 128 * warps))
        warps *= 2;
    return (int)warps;
}

static cudaError_t factor_mixed(const batch_args *work, cudaStream_t stream) {
    const int64_t largest_of_one_warp = 128;
    int64_t n = work->out.rows, split = min64(n, largest_of_one_warp) + 1;
    cudaError_t error = n < split ? cudaSuccess
                                  : tl_launch_batch_factor(work, (range){split, n + 1},
                                                           warps_for(n, work->count), stream);
    return error ? error
                 : tl_launch_batch_factor(work, (range){0, split},
                                          warps_for(split - 1, work->count), stream);
}

/* The tile kernel is the faster, unless much of its last tiles would be padding. */
static bool suits_warp_groups(const batch_args *work) {
    const int64_t n = work->out.rows, many = 4000;
    const bool ragged = (n - 1) % 64 < (n <= 64 ? 48 : 32);
    if (n <= LARGEST_SMALL_ORDER || work->out.type == ELEMENT_Z)
        return n <= 128 || (n <= 160 && work->count >= many);
    if (n > 128 && work->out.type == ELEMENT_C)
        return false;
    return ragged && n <= 160 && work->count >= (n > 64 && n <= 128 ? many / 8 : many);
}

static cudaError_t factor_batch(const batch_args *work, scratch space, cudaStream_t stream) {
    int64_t n = work->out.rows;
    if (n <= LARGEST_SHARING_A_WARP)
        return tl_launch_small_factor(work, stream);
    if (work->sizes.orders)
        return factor_mixed(work, stream);
    if (suits_warp_groups(work))
        return tl_launch_batch_factor(work, (range){0, n + 1}, warps_for(n, work->count), stream);
    /* Of several tiles, only one that fails writes the info. */
    cudaError_t error =
        batch_needs_scratch(work)
            ? cudaMemsetAsync(work->results.data, 0, (size_t)view_bytes(work->results), stream)
            : cudaSuccess;
    return error
               ? error
               : tl_launch_tiles(&(tile_args){KERNEL_POTRF, *work, .batched = true}, space, stream);
}

/* The kernels in order of their chains' length, which is also the order of their peak rates. Tuned
 * on an H100. */
static cudaError_t solve_by_chains(const batch_args *work, bool beside_bulk, scratch space,
                                   cudaStream_t stream) {
    view x = work->out;
    bool single = element_is_single(x.type);
    int64_t entries = max64(x.rows, 512) * x.cols, count = work->count;
    int64_t most_narrow = !single ? 1 << 18 : x.cols > 64 ? 1 << 19 : 1 << 20;
    if ((x.cols <= 8 || entries <= most_narrow / count) &&
        space.bytes >= tl_narrow_solve_scratch(x))
        return tl_launch_narrow_solve(work, space, stream);
    if (x.rows <= LARGEST_SMALL_ORDER)
        return tl_launch_column_solve(work, stream);
    if (!single && x.rows > 64 && entries <= (1 << 20) / count)
        return tl_launch_band_solve(work, space, stream);
    return tl_launch_wide_solve(work, beside_bulk, space, stream);
}

cudaError_t tl_cuda_solve(const solve_args *work, scratch space, cudaStream_t stream) {
    const batch_args one = {BATCH_TRSM,        1, work->b, work->t, .upper = work->upper,
                            .unit = work->unit};
    return solve_by_chains(&one, work->beside_bulk, space, stream);
}

static bool has_few_rhs(const batch_args *work) {
    const int64_t n = work->out.rows;
    return n <= 8 || work->out.cols <= (work->out.type == ELEMENT_C ? 24 : n > 128 ? 8 : 4);
}

/* A lane for each column pays once the columns and the order fill over half of a warp. */
static bool suits_columns(const batch_args *work) {
    const int64_t n = work->out.rows, half = LARGEST_SMALL_ORDER / 2;
    return n > half && n <= LARGEST_SMALL_ORDER &&
           work->out.cols > (work->out.type == ELEMENT_Z ? 24 : half);
}

/* A warp for some columns of a matrix is the least work, but it takes many to fill a GPU. In single
 * precision, which has no tensor cores, wide solves are quicker by tiles. */
static bool suits_chains(const batch_args *work) {
    const int64_t n = work->out.rows, nrhs = work->out.cols;
    if (n > 64 && work->count * ceil_div(nrhs, 4) < 3 * n)
        return true;
    if (work->out.type == ELEMENT_D)
        return n > 128 && nrhs > 48;
    return n > 128 ? nrhs > 16 : nrhs > (n > 64 ? 48 : 24) && work->out.type == ELEMENT_C;
}

static cudaError_t solve_batch(const batch_args *work, scratch space, cudaStream_t stream) {
    batch_args forward = batch_merged(*work), backward = forward;
    const bool scales = work->routine == BATCH_TRSM && !number_is(work->alpha, 1);
    cudaError_t error = cudaSuccess;
    if (scales)
        error = tl_launch_batch_scale(work, stream);
    if (error || (scales && number_is(work->alpha, 0)))
        return error;
    if (suits_columns(&forward))
        return tl_launch_column_solve(&forward, stream);
    if (!batch_needs_scratch(work) || !suits_chains(&forward))
        return (has_few_rhs(&forward) ? tl_launch_small_batch : tl_launch_batch_solve)(&forward,
                                                                                       stream);
    backward.in = view_adjoint(work->in);
    backward.upper = true;
    error = solve_by_chains(&forward, false, space, stream);
    return error || work->routine == BATCH_TRSM ? error
                                                : solve_by_chains(&backward, false, space, stream);
}

cudaError_t tl_cuda_batch(const batch_args *work, scratch space, cudaStream_t stream) {
    if (work->routine == BATCH_POTRF)
        return factor_batch(work, space, stream);
    if (work->routine == BATCH_POTRI)
        return tl_launch_batch_inverse(work, warps_for(work->out.rows, work->count), stream);
    return work->routine == BATCH_LOGDET ? tl_launch_batch_logdet(work, stream)
                                         : solve_batch(work, space, stream);
}
