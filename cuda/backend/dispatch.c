/* Launches the factorization and solve kernels that cuda/select picks. */
#include "backend/internal.h"

static cudaError_t launch_tiles(const tuning *t, tile_args work, scratch space,
                                cudaStream_t stream) {
    work.choice = tl_select_tiles(t, work.kind, work.batch.out, work.batch.count,
                                  !work.offset && !work.batched);
    return tl_launch_tiles(&work, space, stream);
}

cudaError_t tl_cuda_tiles(const tuning *t, const task *work, scratch space, cudaStream_t stream) {
    tile_args tiles = {work->kernel, .batch = {.count = 1}};
    if (work->kernel == KERNEL_POTRF) {
        tiles.batch.out = work->potrf.a;
        tiles.batch.results = view_of_int(work->potrf.info);
        tiles.offset = work->potrf.offset;
        tiles.tf32 = work->potrf.tf32;
    } else {
        const bool solving = work->kernel == KERNEL_TRSM;
        tiles.batch.out = solving ? work->trsm.b : work->herk.c;
        tiles.batch.in = solving ? work->trsm.l : work->herk.a;
        tiles.tf32 = solving ? work->trsm.tf32 : work->herk.tf32;
    }
    return launch_tiles(t, tiles, space, stream);
}

/* Factors by warps. Of mixed sizes, those that need several warps go first, in their own launch. */
static cudaError_t factor_by_warps(const tuning *t, const batch_args *work, cudaStream_t stream) {
    const int64_t n = work->out.rows,
                  split = work->sizes.orders ? min64(n, t->batch.rows_for_a_warp) : n;
    cudaError_t error = n == split
                            ? cudaSuccess
                            : tl_launch_batch_potrf(work, (range){split + 1, n + 1},
                                                    tl_select_warps(t, n, work->count), stream);
    return error ? error
                 : tl_launch_batch_potrf(work, (range){0, split + 1},
                                         tl_select_warps(t, split, work->count), stream);
}

static cudaError_t factor_batch(const tuning *t, const batch_args *work, scratch space,
                                cudaStream_t stream) {
    const potrf_choice which = tl_select_batch_potrf(t, work);
    if (which != POTRF_BY_TILES)
        return which == POTRF_BY_LANES ? tl_launch_batch_small_potrf(work, stream)
                                       : factor_by_warps(t, work, stream);
    /* Of several tiles, only one that fails writes the info. */
    cudaError_t error =
        batch_needs_scratch(work)
            ? cudaMemsetAsync(work->results.data, 0, (size_t)view_bytes(work->results), stream)
            : cudaSuccess;
    return error
               ? error
               : launch_tiles(t, (tile_args){KERNEL_POTRF, *work, .batched = true}, space, stream);
}

static cudaError_t solve_by(solve_choice which, const tuning *t, const batch_args *work,
                            bool beside_bulk, scratch space, cudaStream_t stream) {
    switch (which) {
    case SOLVE_NARROW:
        return tl_launch_narrow_solve(work, tl_select_narrow_group(t, work->out), space, stream);
    case SOLVE_BAND:
        return tl_launch_band_solve(work, space, stream);
    case SOLVE_WIDE:
        return tl_launch_wide_solve(work, beside_bulk, space, stream);
    case SOLVE_BY_ROW_LANES:
        return tl_launch_batch_narrow_solve(work, stream);
    case SOLVE_BY_WARPS:
        return tl_launch_batch_solve(work, stream);
    case SOLVE_BY_COLUMN_LANES:
        return tl_launch_batch_wide_solve(work, stream);
    }
    return cudaErrorNotSupported;
}

cudaError_t tl_cuda_solve(const tuning *t, const solve_args *work, scratch space,
                          cudaStream_t stream) {
    const batch_args one = {BATCH_TRSM,        1, work->b, work->t, .upper = work->upper,
                            .unit = work->unit};
    return solve_by(tl_select_solve(t, &one, space.bytes), t, &one, work->beside_bulk, space,
                    stream);
}

static cudaError_t solve_batch(const tuning *t, const batch_args *work, scratch space,
                               cudaStream_t stream) {
    const bool scales = work->routine == BATCH_TRSM && !number_is(work->alpha, 1);
    cudaError_t error = scales ? tl_launch_batch_scale(work, stream) : cudaSuccess;
    if (error || (scales && number_is(work->alpha, 0)))
        return error;
    batch_args solves = batch_merged(*work);
    const solve_choice which = tl_select_batch_solve(t, &solves, space.bytes);
    error = solve_by(which, t, &solves, false, space, stream);
    if (error || work->routine == BATCH_TRSM || which >= SOLVE_BY_ROW_LANES)
        return error;
    solves.in = view_adjoint(solves.in);
    solves.upper = true;
    return solve_by(which, t, &solves, false, space, stream);
}

cudaError_t tl_cuda_batch(const tuning *t, const batch_args *work, scratch space,
                          cudaStream_t stream) {
    if (work->routine == BATCH_POTRF)
        return factor_batch(t, work, space, stream);
    if (work->routine == BATCH_POTRI)
        return tl_launch_batch_potri(work, tl_select_warps(t, work->out.rows, work->count), stream);
    return work->routine == BATCH_LOGDET ? tl_launch_batch_logdet(work, stream)
                                         : solve_batch(t, work, space, stream);
}
