// SPLIT_PAIRS. A thread splits a run of one row, and a warp a group of 32 columns in 8 rows, so
// that reads and writes both fill whole sectors in either layout. core/pairs.h has the format.
#include "kernels/emulation/weighted.cuh"
#include "kernels/pairs/product.cuh"

#include <cuda_fp16.h>

namespace {

constexpr int THREADS = 256, RUN = 8, RUNS = PAIR_GROUP / RUN, ROWS = THREADS / RUNS, GROUPS = 4;

// Writes the pairs of run number `run`, among the lines of its group.
__device__ void store_pairs(char *group, int run, const float (&values)[RUN], bool fp16) {
    constexpr int LOWS = PAIR_LINE_BYTES / 2;
    if (fp16) {
        pack<__half, RUN> highs, lows;
#pragma unroll
        for (int k = 0; k < RUN; k++) {
            highs.entries[k] = __float2half_rn(values[k]);
            lows.entries[k] = __float2half_rn(values[k] - __half2float(highs.entries[k]));
        }
        memcpy(__builtin_assume_aligned(group + run * sizeof highs, 16), &highs, sizeof highs);
        memcpy(__builtin_assume_aligned(group + run * sizeof highs + LOWS, 16), &lows, sizeof lows);
        return;
    }
    float *line = reinterpret_cast<float *>(group + run / 2 * PAIR_LINE_BYTES) + run % 2 * RUN;
#pragma unroll
    for (int first = 0; first < RUN; first += 4) {
        pack<float, 4> highs, lows;
#pragma unroll
        for (int k = 0; k < 4; k++) {
            highs.entries[k] = nearest_tf32(values[first + k]);
            lows.entries[k] = nearest_tf32(values[first + k] - highs.entries[k]);
        }
        pack_at<4>(line[first]) = highs;
        pack_at<4>(line[first + LOWS / sizeof(float)]) = lows;
    }
}

template <typename T>
__global__ void __launch_bounds__(THREADS, 3)
    split_pairs_kernel(strided<double> pairs, int64_t plane, weighted<T> a, const double *scales,
                       const guard_state *guard) {
    const int row = static_cast<int>(blockIdx.x * ROWS + threadIdx.x / RUNS),
              run = static_cast<int>(threadIdx.x % RUNS);
    if (row >= pairs.rows)
        return;
    const bool fp16 = is_fp16(guard);
    const double factor = pair_factor(scales[row], fp16);
    const int first = static_cast<int>(blockIdx.y) * GROUPS * PAIR_GROUP;
#pragma unroll 1
    for (int col = first; col < min(pairs.cols, first + GROUPS * PAIR_GROUP); col += PAIR_GROUP) {
        double entries[RUN][PARTS<T>];
#pragma unroll
        for (int k = 0; k < RUN; k++)
            a.read(row, col + run * RUN + k, entries[k]);
#pragma unroll
        for (int part = 0; part < PARTS<T>; part++) {
            float values[RUN];
#pragma unroll
            for (int k = 0; k < RUN; k++)
                values[k] = pair_value(entries[k][part], factor, fp16);
            store_pairs(reinterpret_cast<char *>(&pairs(row, col)) + part * plane, run, values,
                        fp16);
        }
    }
}

template <typename T>
cudaError_t launch_split(const split_args *work, cudaStream_t stream) {
    const split_rows &a = work->a;
    return launch(
        split_pairs_kernel<T>,
        dim3(blocks_for(a.values.rows, ROWS), blocks_for(a.values.cols, GROUPS * PAIR_GROUP)),
        THREADS, 0, stream, strided<double>(a.first_plane), a.plane,
        weighted<T>(a.values, work->weights), doubles_in(a.scales),
        reinterpret_cast<const guard_state *>(work->guard.data));
}

} // namespace

cudaError_t tl_launch_split_pairs(const split_args *work, cudaStream_t stream) {
    return (element_is_complex(work->a.values.type) ? launch_split<complex<float>>
                                                    : launch_split<float>)(work, stream);
}
