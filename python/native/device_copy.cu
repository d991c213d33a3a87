#include "matrices.h"

#include <climits>

namespace {

// A block moves 2^10 entries: a tile of up to 32 x 32 from each of several matrices.
constexpr int threads = 256, tile_bits = 10, edge_bits = 5, tile_entries = 1 << tile_bits;

template <typename Real, int parts>
struct alignas(sizeof(Real) * parts) Number {
    Real part[parts];

    __device__ Number conjugate_if(bool wanted) const {
        Number x = *this;
        if (parts == 2 && wanted)
            x.part[parts - 1] = -x.part[parts - 1];
        return x;
    }
    // Not Number{{part[0]}}: in an unrolled loop, nvcc 13.0 leaves a stale value in the other part.
    __device__ Number real_if(bool wanted) const {
        Number x = *this;
        if (parts == 2 && wanted)
            x.part[parts - 1] = 0;
        return x;
    }
};

struct Tiling {
    int row_bits, col_bits;
    unsigned down, across; // tiles in a matrix
    bool read_along_rows, write_along_rows;
};

struct Position {
    int64_t matrix, row, col;
    int slot; // in shared memory
};

// The entry of the tile at `corner` that thread `index` takes, so that a warp follows memory.
__device__ Position locate(const Tiling &t, Position corner, int index, bool along_rows) {
    int matrix = index >> (t.row_bits + t.col_bits);
    int row = (along_rows ? index >> t.col_bits : index) & ((1 << t.row_bits) - 1);
    int col = (along_rows ? index : index >> t.row_bits) & ((1 << t.col_bits) - 1);
    int slot = (((matrix << t.row_bits) | row) << t.col_bits) | col;
    return {corner.matrix + matrix, corner.row + row, corner.col + col, slot + (slot >> edge_bits)};
}

__device__ bool is_inside(const Matrices &m, Position p) {
    return p.matrix < m.count && p.row < m.rows && p.col < m.cols;
}

template <typename T>
__device__ T &at(const Matrices &m, int64_t matrix, int64_t row, int64_t col) {
    return *reinterpret_cast<T *>(m.data + matrix * m.step + row * m.row_step + col * m.col_step);
}

template <typename T>
__global__ void __launch_bounds__(threads, 4) copy_tiles(Copy c, Tiling t) {
    __shared__ T tile[tile_entries + (tile_entries >> edge_bits)];
    unsigned row_of_tiles = blockIdx.x / t.across;
    Position corner = {int64_t(row_of_tiles / t.down) << (tile_bits - t.row_bits - t.col_bits),
                       int64_t(row_of_tiles % t.down) << t.row_bits,
                       int64_t(blockIdx.x % t.across) << t.col_bits, 0};
    bool mirrors = c.part == Part::hermitian;
    if (mirrors && corner.col > corner.row)
        return;
#pragma unroll
    for (int i = 0; i < tile_entries; i += threads) {
        Position p = locate(t, corner, i + threadIdx.x, t.read_along_rows);
        bool read = c.from.data && is_inside(c.to, p) && (c.part == Part::whole || p.col <= p.row);
        T x = read ? at<T>(c.from, p.matrix, p.row, p.col).conjugate_if(c.conjugate) : T{};
        tile[p.slot] = x.real_if(mirrors && p.row == p.col);
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < tile_entries; i += threads) {
        Position p = locate(t, corner, i + threadIdx.x, t.write_along_rows);
        if (is_inside(c.to, p) && (!mirrors || p.col <= p.row))
            at<T>(c.to, p.matrix, p.row, p.col) = tile[p.slot];
        p = locate(t, corner, i + threadIdx.x, !t.write_along_rows);
        if (mirrors && is_inside(c.to, p) && p.col < p.row)
            at<T>(c.to, p.matrix, p.col, p.row) = tile[p.slot].conjugate_if(true);
    }
}

// Fills failed factors with NaN. Failures are rare, so a warp takes many rows of a matrix.
__global__ void mark_failures(Matrices m, const int *info, int words) {
    int64_t matrix = int64_t(blockIdx.x) * blockDim.y + threadIdx.y;
    if (matrix >= m.count || !info[matrix])
        return;
    for (int64_t row = blockIdx.y; row < m.rows; row += gridDim.y)
        for (int64_t col = threadIdx.x; col <= row; col += blockDim.x)
            for (int word = 0; word < words; word++) // all bits set is a NaN in every precision
                (&at<int>(m, matrix, row, col))[word] = -1;
}

// Sets info to the first infinite pivot, unless an earlier one failed. One block scans the
// diagonal.
__global__ void report_infinity(Matrices l, int *info, bool is_single) {
    __shared__ int first;
    if (threadIdx.x == 0)
        first = *info ? *info : INT_MAX;
    __syncthreads();
    for (int i = threadIdx.x; i < l.rows; i += blockDim.x)
        if (is_single ? isinf(at<float>(l, 0, i, i)) : isinf(at<double>(l, 0, i, i)))
            atomicMin(&first, i + 1);
    __syncthreads();
    if (threadIdx.x == 0 && first < INT_MAX)
        *info = first;
}

int bits_for(int64_t length) {
    int bits = 0;
    while (bits < edge_bits && (int64_t(1) << bits) < length)
        bits++;
    return bits;
}

unsigned pieces(int64_t length, int bits) {
    return unsigned(((length - 1) >> bits) + 1);
}

template <typename T>
cudaError_t launch_copy(Copy c, void *stream) {
    int row_bits = bits_for(c.to.rows), col_bits = bits_for(c.to.cols);
    Tiling t = {row_bits,
                col_bits,
                pieces(c.to.rows, row_bits),
                pieces(c.to.cols, col_bits),
                c.from.runs_along_rows(),
                c.to.runs_along_rows()};
    dim3 grid(pieces(c.to.count, tile_bits - row_bits - col_bits) * t.down * t.across);
    const cudaLaunchConfig_t config = {grid, threads, 0, cudaStream_t(stream), nullptr, 0};
    return cudaLaunchKernelEx(&config, copy_tiles<T>, c, t);
}

} // namespace

int copy_on_device(const Copy &copy, void *stream) {
    return with_type(copy.to.type, [&](auto zero) {
        auto part = std::real(zero);
        return launch_copy<Number<decltype(part), sizeof zero / sizeof part>>(copy, stream);
    });
}

int mark_failures_on_device(const Matrices &m, const int *info, void *stream) {
    constexpr int warp_bits = 3, rows_in_share_bits = 6;
    int words = int(size_of(m.type) / 4);
    dim3 grid(pieces(m.count, warp_bits), pieces(m.rows, rows_in_share_bits));
    const cudaLaunchConfig_t config = {
        grid, dim3(32, 1 << warp_bits), 0, cudaStream_t(stream), nullptr, 0};
    return cudaLaunchKernelEx(&config, mark_failures, m, info, words);
}

// cuSOLVER accepts an infinite pivot in its last block of rows, and fails on any earlier one.
int report_infinity_on_device(const Matrices &l, int *info, void *stream) {
    const int64_t block = l.type == Dtype::complex128 ? 32 : 64,
                  rows = (l.rows - 1) / block * block;
    const cudaLaunchConfig_t config = {1, 1024, 0, cudaStream_t(stream), nullptr, 0};
    return rows > 0 ? cudaLaunchKernelEx(&config, report_infinity, l.block(0, 0, rows, rows), info,
                                         l.type == Dtype::float32 || l.type == Dtype::complex64)
                    : cudaSuccess;
}
