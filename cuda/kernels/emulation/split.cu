// SPLIT: turns a factor's entries into residues. core/residues.h has the arithmetic.
#include "core/residues.h"
#include "kernels/emulation/weighted.cuh"

namespace {

constexpr int THREADS = 256;

// A thread splits a run of one row. A warp covers 64 columns, and a block twice as many at a time,
// so that reads and writes both fill whole sectors in either layout.
constexpr int WARP_COLS = 64, BLOCK_COLS = 2 * WARP_COLS, WIDEST_BLOCK = 512;
template <typename T>
constexpr int RUN = RESIDUE_ALIGNMENT / PARTS<T>;
template <typename T>
constexpr int SPLIT_ROWS = THREADS *RUN<T> / BLOCK_COLS;

template <typename T>
struct splitting {
    strided<int8_t> first_plane;
    int64_t plane;
    weighted<T> a;
    const double *scales;
    int moduli, width; // a block takes `width` columns
    bool keeps_squares;
    uint32_t seed;
};

template <typename T>
__device__ void store_planes(const splitting<T> &s, const residue_system &system,
                             const int64_t (&integers)[RUN<T>][PARTS<T>], int8_t *to) {
    struct alignas(RUN<T>) run {
        unsigned words[RUN<T> / 4];
    };
#pragma unroll 1
    for (int index = 0; index < s.moduli; index++) {
        const modulus m = system.moduli[index];
#pragma unroll
        for (int plane = 0; plane < PARTS<T>; plane++, to += s.plane) {
            run bytes;
#pragma unroll
            for (int k = 0; k < RUN<T>; k += 4) {
                auto residue = [&](int e) {
                    return residue_of(&m, integers[k + e], PARTS<T>, plane);
                };
                bytes.words[k / 4] = low_bytes(residue(0), residue(1), residue(2), residue(3));
            }
            *reinterpret_cast<run *>(to) = bytes;
        }
    }
}

// Splits one run, and returns the sum of its integers' squares.
template <typename T>
__device__ double split_run(const splitting<T> &s, const residue_system &system, int row, int col) {
    const double inverse = 1 / s.scales[row], root = system.root[s.moduli];
    double entries[RUN<T>][PARTS<T>], squares = 0;
    int64_t integers[RUN<T>][PARTS<T>];
#pragma unroll
    for (int k = 0; k < RUN<T>; k++)
        s.a.read(row, col + k, entries[k]);
#pragma unroll
    for (int k = 0; k < RUN<T>; k++)
#pragma unroll
        for (int part = 0; part < PARTS<T>; part++) {
            double dither = s.seed ? residue_dither(s.seed, row, col + k, part) : 0;
            double rounded = rint(fma(entries[k][part] * inverse, root, dither));
            squares = fma(rounded, rounded, squares);
            integers[k][part] = residue_integer(rounded);
        }
    store_planes(s, system, integers, &s.first_plane(row, col));
    return squares;
}

template <typename T>
__global__ void __launch_bounds__(THREADS, 3)
    split_kernel(const __grid_constant__ splitting<T> s,
                 const __grid_constant__ residue_system system) {
    constexpr int RUNS = WARP_COLS / RUN<T>;
    __shared__ double partial[SPLIT_ROWS<T>][2 * RUNS];
    const int warp = static_cast<int>(threadIdx.x / 32), lane = static_cast<int>(threadIdx.x % 32);
    const int place = warp / 2 * (32 / RUNS) + lane / RUNS, run = warp % 2 * RUNS + lane % RUNS;
    const int row = static_cast<int>(blockIdx.x) * SPLIT_ROWS<T> + place;
    const int first = static_cast<int>(blockIdx.y) * s.width;
    const int padded =
        (s.first_plane.cols + RESIDUE_ALIGNMENT - 1) / RESIDUE_ALIGNMENT * RESIDUE_ALIGNMENT;
    const int end = row < s.first_plane.rows ? min(first + s.width, padded) : 0;
    double squares = 0;
#pragma unroll 1
    for (int col = first + run * RUN<T>; col < end; col += BLOCK_COLS)
        squares += split_run(s, system, row, col);
    if (!s.keeps_squares)
        return;
    partial[place][run] = squares;
    __syncthreads();
    if (run != 0 || row >= s.first_plane.rows)
        return;
    for (int other = 1; other < 2 * RUNS; other++)
        squares += partial[place][other];
    *reinterpret_cast<float *>(&s.first_plane(row, first) + s.moduli * PARTS<T> * s.plane) =
        static_cast<float>(squares);
}

} // namespace

cudaError_t tl_launch_split(const split_args *work, cudaStream_t stream) {
    return with_type(work->a.values.type, [&](auto zero) {
        using T = decltype(zero);
        const splitting<T> s = {strided<int8_t>(work->a.first_plane),
                                work->a.plane,
                                weighted<T>(work->a.values, work->weights),
                                reinterpret_cast<const double *>(work->a.scales.data),
                                work->moduli,
                                work->panel ? static_cast<int>(work->panel) : WIDEST_BLOCK,
                                work->panel > 0,
                                work->seed};
        dim3 grid(blocks_for(work->a.first_plane.rows, SPLIT_ROWS<T>),
                  blocks_for(work->a.first_plane.cols, s.width));
        return launch(split_kernel<T>, grid, THREADS, 0, stream, s,
                      *tl_residue_system(work->a.values.type));
    });
}
