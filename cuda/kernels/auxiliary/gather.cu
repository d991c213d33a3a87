// Collects block rows from the devices that hold them, in one launch where copies would take one
// each. A link sets the pace, so a few large blocks do it, and leave the rest of the GPU to
// products.
#include "device/launch.cuh"

namespace {

constexpr int THREADS = 1024, WARP = 32, MOST_BLOCKS = 32, MOST_PIECES = 64, UNITS_IN_FLIGHT = 4;

// A rectangle of memory: so many lines of so many units.
struct piece {
    const char *from;
    char *to;
    int lines, length;
};

struct pieces {
    piece of[MOST_PIECES];
    int count;
    int64_t from_pitch, to_pitch;
};

template <typename Unit>
__device__ void copy_line(Unit *to, const Unit *from, int length) {
    for (int first = threadIdx.x % WARP; first < length; first += WARP * UNITS_IN_FLIGHT) {
        Unit units[UNITS_IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < UNITS_IN_FLIGHT; i++)
            if (first + i * WARP < length)
                units[i] = from[first + i * WARP];
#pragma unroll
        for (int i = 0; i < UNITS_IN_FLIGHT; i++)
            if (first + i * WARP < length)
                to[first + i * WARP] = units[i];
    }
}

// The warps take the lines of all pieces in turn.
template <typename Unit>
__global__ void __launch_bounds__(THREADS) gather_kernel(const __grid_constant__ pieces all) {
    const int warps = static_cast<int>(gridDim.x) * (THREADS / WARP);
    int line = static_cast<int>(blockIdx.x * THREADS + threadIdx.x) / WARP;
    for (int i = 0; i < all.count; line -= all.of[i++].lines)
        for (const piece &p = all.of[i]; line < p.lines; line += warps)
            copy_line(reinterpret_cast<Unit *>(p.to + line * all.to_pitch),
                      reinterpret_cast<const Unit *>(p.from + line * all.from_pitch), p.length);
}

template <typename Unit>
cudaError_t launch_in_units(pieces &all, cudaStream_t stream) {
    int64_t lines = 0;
    for (int i = 0; i < all.count; i++) {
        all.of[i].length /= static_cast<int>(sizeof(Unit) / sizeof(float));
        lines += all.of[i].lines;
    }
    return launch(gather_kernel<Unit>, min(blocks_for(lines, THREADS / WARP), MOST_BLOCKS), THREADS,
                  0, stream, all);
}

} // namespace

cudaError_t tl_launch_gather(const gather_args *work, cudaStream_t stream) {
    cudaError_t error = cudaSuccess;
    for (int64_t row = 0; row < work->to.rows && !error;) {
        pieces all = {{}, 0, work->ld * element_size(work->to.type), view_pitch(work->to)};
        uintptr_t offsets = static_cast<uintptr_t>(all.from_pitch | all.to_pitch);
        while (row < work->to.rows && all.count < MOST_PIECES) {
            const view block = tl_gathered_block(work, row);
            char *to = view_at(work->to, row, 0);
            all.of[all.count++] = {block.data, to, static_cast<int>(view_lines(block)),
                                   static_cast<int>(view_line_bytes(block) / sizeof(float))};
            offsets |= reinterpret_cast<uintptr_t>(block.data) | reinterpret_cast<uintptr_t>(to) |
                       static_cast<uintptr_t>(view_line_bytes(block));
            row += block.rows;
        }
        error = offsets % sizeof(float4) == 0   ? launch_in_units<float4>(all, stream)
                : offsets % sizeof(float2) == 0 ? launch_in_units<float2>(all, stream)
                                                : launch_in_units<float>(all, stream);
    }
    return error;
}
