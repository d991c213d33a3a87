/* Which kernel takes a batch. Tuned on an H100. */
#include "backend/internal.h"

#include "core/batch.h"

/* Warps for each matrix: one where the batch fills the GPU, and otherwise one for each strip. */
static int team_for(int64_t order, int64_t count) {
    int64_t warps = 1;
    while (warps < 8 && 32 * warps < order && (count * warps < 1500 || order > 128 * warps))
        warps *= 2;
    return (int)warps;
}

static cudaError_t factor_mixed(const task *work, cudaStream_t stream) {
    const int64_t largest_of_one_warp = 128;
    int64_t n = work->out.rows, split = min64(n, largest_of_one_warp) + 1;
    cudaError_t error = n < split ? cudaSuccess
                                  : tl_launch_batch_factor(work, (range){split, n + 1},
                                                           team_for(n, work->count), stream);
    return error ? error
                 : tl_launch_batch_factor(work, (range){0, split}, team_for(split - 1, work->count),
                                          stream);
}

/* The tile kernel is the faster, unless much of its last tiles would be padding. */
static bool suits_teams(const task *work) {
    const int64_t n = work->out.rows, many = 4000;
    const bool ragged = (n - 1) % 64 < (n <= 64 ? 48 : 32);
    if (n <= LARGEST_SMALL_ORDER || work->out.type == ELEMENT_Z)
        return n <= 128 || (n <= 160 && work->count >= many);
    if (n > 128 && work->out.type == ELEMENT_C)
        return false;
    return ragged && n <= 160 && work->count >= (n > 64 && n <= 128 ? many / 8 : many);
}

cudaError_t tl_cuda_factor_batch(const task *work, scratch space, cudaStream_t stream) {
    int64_t n = work->out.rows;
    if (n <= LARGEST_SHARING_A_WARP)
        return tl_launch_small_factor(work, stream);
    if (work->sizes.orders)
        return factor_mixed(work, stream);
    if (suits_teams(work))
        return tl_launch_batch_factor(work, (range){0, n + 1}, team_for(n, work->count), stream);
    /* Of several tiles, only one that fails writes the info. */
    cudaError_t error =
        batch_needs_scratch(work)
            ? cudaMemsetAsync(work->info.data, 0, (size_t)view_bytes(work->info), stream)
            : cudaSuccess;
    return error ? error : tl_launch_tiles(work, space, stream);
}

cudaError_t tl_cuda_invert_batch(const task *work, cudaStream_t stream) {
    return tl_launch_batch_inverse(work, team_for(work->out.rows, work->count), stream);
}

static bool has_few_sides(const task *work) {
    const int64_t n = work->out.rows;
    return n <= 8 || work->out.cols <= (work->out.type == ELEMENT_C ? 24 : n > 128 ? 8 : 4);
}

/* A lane for each side pays once the sides and the order fill over half of a warp. */
static bool suits_columns(const task *work) {
    const int64_t n = work->out.rows, half = LARGEST_SMALL_ORDER / 2;
    return n > half && n <= LARGEST_SMALL_ORDER &&
           work->out.cols > (work->out.type == ELEMENT_Z ? 24 : half);
}

/* A warp for some sides of a matrix is the least work, but it takes many to fill a GPU. In single
 * precision, which has no tensor cores, wide solves are quicker by tiles. */
static bool suits_chains(const task *work) {
    const int64_t n = work->out.rows, sides = work->out.cols;
    if (n > 64 && work->count * ceil_div(sides, 4) < 3 * n)
        return true;
    if (work->out.type == ELEMENT_D)
        return n > 128 && sides > 48;
    return n > 128 ? sides > 16 : sides > (n > 64 ? 48 : 24) && work->out.type == ELEMENT_C;
}

cudaError_t tl_cuda_solve_batch(const task *work, scratch space, cudaStream_t stream,
                                solve_launcher *by_chains) {
    task forward = batch_merged(*work), backward = forward;
    number alpha = task_alpha(work);
    cudaError_t error = cudaSuccess;
    if (work->overwrite || alpha.re != 1 || alpha.im != 0)
        error = tl_launch_batch_scale(work, stream);
    if (error || work->overwrite)
        return error;
    if (suits_columns(&forward))
        return tl_launch_column_solve(&forward, stream);
    if (!batch_needs_scratch(work) || !suits_chains(&forward))
        return (has_few_sides(&forward) ? tl_launch_small_batch : tl_launch_batch_solve)(&forward,
                                                                                         stream);
    backward.in[0] = view_adjoint(work->in[0]);
    backward.upper = true;
    error = by_chains(&forward, space, stream);
    return error || work->kernel == KERNEL_TRSM_BATCH ? error : by_chains(&backward, space, stream);
}
