// A triangular solve with many right-hand sides, in one launch. It works on the transpose, where a
// block's tile is the TRSM of tiles.cu: subtract the earlier bands as they are announced, then
// substitute. Tiles are gathered entry by entry, so one kernel serves every layout.
//
//                  earlier bands  own band
//                +---------------+--------+
//     EDGE rhs   |      X^T      |  tile  |    tile = (B^T - X^T T(band, :)^T) T(band, band)^-T
//                +---------------+--------+
#include "device/block/tile_update.cuh"
#include "kernels/trsm/system.cuh"

namespace {

template <typename T>
__device__ void solve_band(const chain_place<T> &own, tile_memory<T, false> &memory) {
    const triangular_system<T> s = own.system;
    strided<T> x = s.x.transposed();
    int rhs = own.group * EDGE<T>, top = own.band * EDGE<T>;
    int nrhs = min(EDGE<T>, x.rows - rhs), unknowns = min(EDGE<T>, x.cols - top);

    memory.result.gather(x, rhs, top);
    if (int thread = static_cast<int>(threadIdx.x); thread < EDGE<T>)
        memory.reciprocals[thread] = conjugate(s.stored_reciprocal(top + thread));
    if (top > 0)
        update_tile(
            memory, {nrhs, unknowns, top, false, !s.t.conjugated},
            [&](int k) { return EDGE<T> * own.await_band(k / EDGE<T>, memory.message); },
            [&](auto &stages, int k) {
                stages[0].gather(x, rhs, k);
                stages[1].gather(s.t, top, k);
            });
    solve_tile(memory.result, memory.diagonal, memory.reciprocals, nrhs, unknowns, !s.t.conjugated,
               [&](int) {
                   memory.diagonal.gather(s.t, top, top);
                   commit_copies();
                   await_copies<0>();
                   return unknowns;
               });
    memory.result.scatter(x, rhs, top);
    own.announce_band();
}

template <typename T>
__global__ void __launch_bounds__(TILE_THREADS, sizeof(T) > 8 ? 2 : 3)
    wide_kernel(const chain_job<T> job) {
    auto &memory = dynamic_shared<tile_memory<T, false>>();
    const int bands = (job.systems.first.x.rows - 1) / EDGE<T> + 1;
    do {
        const chain_place<T> own(job, memory.message);
        if (own.band >= bands)
            break;
        solve_band(own, memory);
    } while (gridDim.x < static_cast<unsigned>(bands * job.chains));
}

} // namespace

cudaError_t tl_prepare_wide_solve(void) {
    return for_each_type([](auto zero) {
        using T = decltype(zero);
        return allow_shared_bytes(wide_kernel<T>, sizeof(tile_memory<T, false>));
    });
}

cudaError_t tl_launch_wide_solve(const batch_args *work, bool beside_bulk, scratch space,
                                 cudaStream_t stream) {
    return with_type(work->out.type, [&](auto zero) {
        using T = decltype(zero);
        return launch_chains(wide_kernel<T>, TILE_THREADS, sizeof(tile_memory<T, false>), work,
                             EDGE<T>, sizeof(int), space, stream, beside_bulk ? 1 : INT_MAX);
    });
}
