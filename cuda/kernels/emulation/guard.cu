// GUARD: multiplies two factors' samples on the tensor cores, and compares each entry with its
// limit. A block stops as soon as its whole tile has passed, which for most takes a small part of
// the samples. core/guard.h has the arithmetic.
#include "core/guard.h"
#include "device/block/lines.cuh"

namespace {

constexpr int STEPS = sizeof(row_sample::magnitudes) / LINE_BYTES;

struct guard_memory {
    line_stages stages;
    float sums[2][LINE_TILE];
};

struct guard_job {
    guard_state *state;
    const row_sample *samples[2];
    int rows[2];
    int diagonal; // row i meets the rows up to i + diagonal
    float limit;
    double flops;
};

using warp_products = float[WARP_BLOCKS][WARP_BLOCKS][4];

__device__ void add_line(warp_products &products, const line_stages &stages, int step) {
    unsigned left[4], right[WARP_BLOCKS][2][4];
    stages.read_right(right, step);
#pragma unroll
    for (int i = 0; i < WARP_BLOCKS; i++)
#pragma unroll
        for (int slice = 0; slice < SLICES; slice++) {
            stages.read_left(left, step, i, slice);
#pragma unroll
            for (int j = 0; j < WARP_BLOCKS; j++)
                add_slice<narrow::bf16>(products[i][j], left, right[j], slice);
        }
}

// Whether this thread's entries pass. Rows past the end repeat the last, and so prove nothing new.
__device__ bool all_pass(const warp_products &products, const guard_memory &memory, int diagonal,
                         float limit) {
    bool passed = true;
#pragma unroll
    for (int index = 0; index < WARP_BLOCKS * WARP_BLOCKS * 4; index++) {
        const int i = index / 4 / WARP_BLOCKS, j = index / 4 % WARP_BLOCKS, e = index % 4;
        const int row = line_stages::warp_row() + entry_row(i, e),
                  col = line_stages::warp_col() + entry_col(j, e);
        passed &= (col - row > diagonal) |
                  passes_guard(products[i][j][e], memory.sums[0][row], memory.sums[1][col], limit);
    }
    return passed;
}

__global__ void __launch_bounds__(LINE_THREADS, 2)
    guard_kernel(const __grid_constant__ guard_job job) {
    auto &memory = dynamic_shared<guard_memory>();
    const int down = (job.rows[0] + LINE_TILE - 1) / LINE_TILE;
    const int row = static_cast<int>(blockIdx.x % down) * LINE_TILE,
              col = static_cast<int>(blockIdx.x / down) * LINE_TILE;
    if (col - row > job.diagonal ||
        __syncthreads_or(threadIdx.x == 0 && load_acquire(&job.state->refused)))
        return;
    const row_sample *a = job.samples[0] + row, *b = job.samples[1] + col;
    const line_source sources[] = {
        {reinterpret_cast<const char *>(a), sizeof *a, job.rows[0] - row},
        {reinterpret_cast<const char *>(b), sizeof *b, job.rows[1] - col}};
    auto load = [&](int step) {
        memory.stages.load(step, 0, sources[0], step * LINE_BYTES);
        memory.stages.load(step, 1, sources[1], step * LINE_BYTES);
        commit_copies();
    };
    load(0);
    const int own = static_cast<int>(threadIdx.x % LINE_TILE);
    memory.sums[threadIdx.x / LINE_TILE][own] = threadIdx.x < LINE_TILE
                                                    ? a[min(own, sources[0].rows - 1)].sum
                                                    : b[min(own, sources[1].rows - 1)].sum;
    warp_products products = {};
    bool passed = false;
#pragma unroll 1
    for (int step = 0; step < STEPS && !passed; step++) {
        await_copies<0>();
        if (step + 1 < STEPS)
            load(step + 1);
        add_line(products, memory.stages, step);
        if (step % 2 || !step)
            passed = __syncthreads_and(
                all_pass(products, memory, min(LINE_TILE, job.diagonal - col) + row, job.limit));
    }
    await_copies<0>();
    if (!passed && threadIdx.x == 0 && !atomicExch(&job.state->refused, 1))
        job.state->refused_flops += job.flops;
}

} // namespace

cudaError_t tl_prepare_guard(void) {
    return allow_shared_bytes(guard_kernel, sizeof(guard_memory));
}

cudaError_t tl_launch_guard(const guard_args *work, cudaStream_t stream) {
    const guard_job job = {reinterpret_cast<guard_state *>(work->state.data),
                           {reinterpret_cast<row_sample *>(work->a.data),
                            reinterpret_cast<row_sample *>(work->b.data)},
                           {static_cast<int>(work->a.rows), static_cast<int>(work->b.rows)},
                           work->lower ? 0 : static_cast<int>(work->b.rows) + LINE_TILE,
                           work->limit,
                           work->flops};
    if (view_is_empty(work->a) || view_is_empty(work->b))
        return cudaSuccess;
    return launch(guard_kernel,
                  blocks_for(work->a.rows, LINE_TILE) * blocks_for(work->b.rows, LINE_TILE),
                  LINE_THREADS, sizeof(guard_memory), stream, job);
}
