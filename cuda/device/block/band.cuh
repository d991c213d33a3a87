// One block's band of a product M X: EDGE rows of it, for GROUP columns of X. Each warp has 8 of
// those rows of M to itself, so they go from memory straight to the tensor cores, in any layout.
//
//                   M                      X
//       +------+------+------+         +------+      The block steps along M a tile at a time. That
//       |  w0  |  w0  |  w0  |         | tile |      tile of M is in registers, and its rows of X
//       |  w1  |  w1  |  w1  |    x    +------+      are in shared memory.
//       |  ..  |  ..  |  ..  |         |  ..  |
//       +------+------+------+         +------+
#pragma once

#include "device/block/shared_tile.cuh"
#include "device/warp/product.cuh"

constexpr int GROUP = BLOCK_ROWS;

template <typename W>
constexpr int BAND_THREADS = EDGE<W> / BLOCK_COLS * 32;

// c += a conj(b)
__device__ inline void tensor_product(complex<double> (&c)[4], const complex<double> (&a)[4],
                                      const complex<double> (&b)[2]) {
    double re[4] = {c[0].re, c[1].re, c[2].re, c[3].re};
    double im[4] = {c[0].im, c[1].im, c[2].im, c[3].im};
    tensor_product(re, {a[0].re, a[1].re, a[2].re, a[3].re}, {b[0].re, b[1].re});
    tensor_product(im, {a[0].im, a[1].im, a[2].im, a[3].im}, {b[0].re, b[1].re});
    tensor_product(re, {a[0].im, a[1].im, a[2].im, a[3].im}, {b[0].im, b[1].im});
    tensor_product(im, {a[0].re, a[1].re, a[2].re, a[3].re}, {-b[0].im, -b[1].im});
#pragma unroll
    for (int i = 0; i < 4; i++)
        c[i] = {re[i], im[i]};
}

// EDGE rows of X in shared memory.
template <typename W>
struct column_tile {
    static constexpr int EACH = GROUP * EDGE<W> / BAND_THREADS<W>;

    alignas(16) W entries[GROUP][EDGE<W> + 4];

    // sum += conj(m) times 8 rows of X. This thread has m's entries for rows `at` and `at` + 4.
    __device__ void add_products(W (&sum)[4], int at, const W (&m)[2]) const {
        const W *top = entries[lane_group()], *bottom = entries[lane_group() + 8];
        if constexpr (IS_SINGLE<W>) {
            // Only products that cuBLAS refuses come here, so the lanes simply pass m around.
#pragma unroll 1
            for (int k = 0; k < BLOCK_DEPTH; k++)
#pragma unroll
                for (int e = 0; e < 4; e++)
                    sum[e] = add_product(
                        sum[e], (e / 2 ? bottom : top)[at - lane_in_group() + k],
                        from_lane(k < 4 ? m[0] : m[1], 4 * (2 * lane_in_group() + e % 2) + k % 4));
        } else {
            tensor_product(sum, {top[at], bottom[at], top[at + 4], bottom[at + 4]}, m);
        }
    }

    // Loads the tile. Neighbouring threads read along x's lines, each an entry from several.
    __device__ void load(const strided<W> &x, int first_row, int first_col) {
        int thread = static_cast<int>(threadIdx.x);
        bool by_rows = x.col_step == 1 && x.cols > 1;
        int row = by_rows ? thread / GROUP : thread % EDGE<W>,
            col = by_rows ? thread % GROUP : thread / EDGE<W>;
        int2 step = by_rows ? int2{BAND_THREADS<W> / GROUP, 0} : int2{0, BAND_THREADS<W> / EDGE<W>};
        const W *first = &x(first_row + row, first_col + col);
        int64_t apart = step.x * x.row_step + step.y * x.col_step;
        int rows_left = x.rows - first_row - row, cols_left = x.cols - first_col - col;
        W arriving[EACH];
#pragma unroll
        for (int i = 0; i < EACH; i++)
            arriving[i] = i * step.x < rows_left && i * step.y < cols_left ? first[i * apart] : W{};
#pragma unroll
        for (int i = 0; i < EACH; i++)
            entries[col + i * step.y][row + i * step.x] = conjugate(arriving[i], x.conjugated);
    }
};

template <typename T>
__device__ T entry_or_zero(const strided<T> &m, int row, int col) {
    return row < m.rows && col < m.cols ? m(row, col) : T{};
}

// The place in X, as (row, column), of entry `e` of the four that a thread sums.
__device__ inline int2 band_entry(int e) {
    return {entry_col(static_cast<int>(threadIdx.x / 32), e), entry_row(0, e)};
}

// result -= M(corner.x:, :depth) X(:depth, corner.y:). `fetch(row, k)` loads an entry of M, or zero
// past its end, and `value(entry, row, k)` makes it a W much later, so that the load has time to
// arrive. `await(k)` returns once rows k to k + EDGE of X can be read.
template <typename W, typename Fetch, typename Value, typename Await>
__device__ void subtract_band(W (&result)[4], column_tile<W> &tile, const strided<W> &x,
                              int2 corner, int depth, Fetch fetch, Value value, Await await) {
    constexpr int HELD = EDGE<W> / 4;
    int row = corner.x + static_cast<int>(threadIdx.x / 32) * BLOCK_COLS + lane_group();
    decltype(fetch(0, 0)) held[HELD];
    auto refill = [&](int k) {
#pragma unroll
        for (int i = 0; i < HELD; i++)
            held[i] = fetch(row, k + 4 * i + lane_in_group());
    };
    if (depth > 0)
        refill(0);
    for (int k = 0; k < depth; k += EDGE<W>) {
        await(k);
        tile.load(x, k, corner.y);
        __syncthreads();
        W sums[2][4] = {}; // two chains, to hide the tensor core's latency
#pragma unroll
        for (int i = 0; i < HELD; i += 2) {
            int at = 4 * i + lane_in_group();
            tile.add_products(sums[i / 2 % 2], at,
                              {conjugate(value(held[i], row, k + at)),
                               conjugate(value(held[i + 1], row, k + at + 4))});
        }
#pragma unroll
        for (int e = 0; e < 4; e++)
            result[e] = result[e] - (sums[0][e] + sums[1][e]);
        if (k + EDGE<W> < depth)
            refill(k + EDGE<W>);
        __syncthreads();
    }
}
