// MULTIPLY_PAIRS on any card. device/block/lines.cuh has the layout, and product.cuh the steps.
#include "device/block/lines.cuh"
#include "kernels/pairs/product.cuh"

namespace {

// Tiles go so many across before they go down, so that those in flight share their rows.
constexpr int TILES_ACROSS = 16;

struct pair_source {
    const char *data;
    int64_t pitch, plane;
};

using warp_sums = float[WARP_BLOCKS][WARP_BLOCKS * 4];

template <narrow FORMAT>
__device__ void add_line(warp_sums &sums, const line_stages &stages, int step, float sign) {
    unsigned left[SLICES][4], right[WARP_BLOCKS][2][4];
    stages.read_right(right, step);
#pragma unroll
    for (int i = 0; i < WARP_BLOCKS; i++) {
#pragma unroll
        for (int slice = 0; slice < SLICES; slice++)
            stages.read_left(left[slice], step, i, slice);
        float blocks[WARP_BLOCKS][4] = {};
#pragma unroll
        for (int index = 0; index < LINE_PRODUCTS * WARP_BLOCKS; index++) {
            const int product = index / WARP_BLOCKS, j = index % WARP_BLOCKS;
            add_slice<FORMAT>(blocks[j], left[left_slice(product)], right[j], right_slice(product));
        }
#pragma unroll
        for (int index = 0; index < WARP_BLOCKS * 4; index++)
            sums[i][index] = fma(sign, blocks[index / 4][index % 4], sums[i][index]);
    }
}

__global__ void __launch_bounds__(LINE_THREADS, 1)
    pairs_kernel(const __grid_constant__ pair_job job, pair_source a, pair_source b) {
    auto &stages = dynamic_shared<line_stages>();
    const int part = static_cast<int>(blockIdx.z), down = (job.c.rows + LINE_TILE - 1) / LINE_TILE;
    const int across = static_cast<int>(gridDim.x) / down, tile = static_cast<int>(blockIdx.x);
    const int row = tile / across * LINE_TILE,
              col = (static_cast<int>(blockIdx.y) * across + tile % across) * LINE_TILE;
    if (col >= job.c.cols || col - (row + LINE_TILE - 1) > job.diagonal)
        return;
    const bool fp16 = is_fp16(job.guard);
    const pair_steps steps(job, col, LINE_TILE, part, fp16);
    auto load = [&](int step) {
        stages.load(step, 0, {a.data + row * a.pitch, a.pitch, job.c.rows - row},
                    steps.left_plane(step) * a.plane + steps.offset(step));
        stages.load(step, 1, {b.data + col * b.pitch, b.pitch, job.c.cols - col},
                    steps.right_plane(step) * b.plane + steps.offset(step));
        commit_copies();
    };
    load(0);
    warp_sums sums = {};
#pragma unroll 1
    for (int step = 0; step < steps.count; step++) {
        await_copies<0>();
        if (step + 1 < steps.count)
            load(step + 1);
        if (fp16)
            add_line<narrow::fp16>(sums, stages, step, steps.sign(step));
        else
            add_line<narrow::tf32>(sums, stages, step, steps.sign(step));
    }
    const int top = row + line_stages::warp_row(), left = col + line_stages::warp_col();
    bool left_out = false;
#pragma unroll
    for (int i = 0; i < WARP_BLOCKS; i++)
        left_out |= add_strip<WARP_BLOCKS>(job, part, fp16, top + BLOCK_ROWS * i, left, sums[i]);
    if (left_out)
        add_plain_sums(job, part, top, left, WARP_BLOCKS, WARP_BLOCKS);
}

pair_source source_of(const split_rows &rows) {
    return {rows.first_plane.data, view_pitch(rows.first_plane), rows.plane};
}

} // namespace

cudaError_t tl_prepare_pairs(void) {
    return allow_shared_bytes(pairs_kernel, sizeof(line_stages));
}

cudaError_t tl_launch_pairs(const emulate_args *work, cudaStream_t stream) {
    const pair_job job(*work);
    const unsigned tiles = blocks_for(job.c.cols, LINE_TILE),
                   groups = blocks_for(tiles, TILES_ACROSS);
    const dim3 grid(blocks_for(job.c.rows, LINE_TILE) * blocks_for(tiles, groups), groups,
                    job.planes);
    return launch(pairs_kernel, grid, LINE_THREADS, sizeof(line_stages), stream, job,
                  source_of(work->a), source_of(work->b));
}
