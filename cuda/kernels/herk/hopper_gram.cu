// GRAM with too few tiles to keep a Hopper card evenly busy. A cluster of blocks takes a tile, and
// each block a slice of the factor's columns.
//
//       A: [ block 0 | block 1 | block 2 ]       Each block then adds up a part of the tile from
//                                                all their shared memories, and leaves it with
//       tile = sum 0  +  sum 1  +  sum 2         block 0. The order is fixed, so the bits repeat.
#include "kernels/herk/gram.cuh"

namespace {

__device__ void sync_cluster() {
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
}

template <typename T, int COUNT>
__device__ void add_up_in_first_block(T (&entries)[COUNT]) {
    constexpr int PACK = WIDEST_PACK<T>;
    auto in_block = [&](unsigned block, unsigned i) -> pack<T, PACK> & {
        return pack_at<PACK>(*static_cast<T *>(__cluster_map_shared_rank(&entries[i], block)));
    };
    sync_cluster();
    for (unsigned i = (blockIdx.z * TILE_THREADS + threadIdx.x) * PACK; i < COUNT;
         i += gridDim.z * TILE_THREADS * PACK) {
        pack<T, PACK> parts[MOST_SLICES] = {}, sum = {};
#pragma unroll
        for (unsigned block = 0; block < MOST_SLICES; block++)
            if (block < gridDim.z)
                parts[block] = in_block(block, i);
#pragma unroll
        for (int e = 0; e < MOST_SLICES * PACK; e++)
            sum.entries[e % PACK] = sum.entries[e % PACK] + parts[e / PACK].entries[e % PACK];
        in_block(0, i) = sum;
    }
    sync_cluster();
}

template <typename T, bool ROW_MAJOR>
__global__ void __launch_bounds__(TILE_THREADS, 2)
    sliced_gram_kernel(const __grid_constant__ gram_job<T> whole, int width) {
    gram_job<T> job = whole;
    const int first = static_cast<int>(blockIdx.z) * width;
    job.a.data = &job.a(0, first);
    job.a.cols = min(width, job.a.cols - first);
    sum_gram_tile<ROW_MAJOR>(job, first == 0,
                             [](auto &tile) { add_up_in_first_block(tile.entries); });
}

} // namespace

// A part of a card, as under MIG, may not hold a cluster of MOST_SLICES.
cudaError_t tl_prepare_hopper_gram(int *most_slices) {
    *most_slices = MOST_SLICES;
    return for_each_type([&](auto zero) {
        using T = decltype(zero);
        const size_t bytes = max64(sizeof(tile_memory<T, false>), sizeof(tile_memory<T, true>));
        const cudaLaunchConfig_t config = {
            dim3(1, 1, MOST_SLICES), TILE_THREADS, bytes, nullptr, nullptr, 0};
        for (auto kernel : {sliced_gram_kernel<T, false>, sliced_gram_kernel<T, true>}) {
            int fitting = 0;
            if (cudaError_t error = allow_shared_bytes(kernel, bytes))
                return error;
            if (cudaError_t error = cudaOccupancyMaxPotentialClusterSize(&fitting, kernel, &config))
                return error;
            *most_slices = min(*most_slices, fitting);
        }
        return cudaSuccess;
    });
}

cudaError_t tl_launch_hopper_gram(const gram_args *work, int slices, cudaStream_t stream) {
    return with_type(work->c.type, [&](auto zero) {
        using T = decltype(zero);
        const gram_job<T> job(work);
        const bool by_rows = work->a.row_major;
        const int width = static_cast<int>(round_up(ceil_div(job.a.cols, slices), DEPTH));
        dim3 grid = folded_grid(job.c.rows, EDGE<T>);
        grid.z = blocks_for(job.a.cols, width);
        cudaLaunchAttribute cluster = {};
        cluster.id = cudaLaunchAttributeClusterDimension;
        cluster.val.clusterDim = {1, 1, grid.z};
        const cudaLaunchConfig_t config = {
            grid,
            TILE_THREADS,
            by_rows ? sizeof(tile_memory<T, true>) : sizeof(tile_memory<T, false>),
            stream,
            &cluster,
            1};
        return cudaLaunchKernelEx(
            &config, by_rows ? sliced_gram_kernel<T, true> : sliced_gram_kernel<T, false>, job,
            width);
    });
}
