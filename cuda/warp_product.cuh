// One warp's matrix product, on the FP64 tensor cores if it can.
#pragma once

#include "arithmetic.cuh"

constexpr int BLOCK_ROWS = 16, BLOCK_COLS = 8, BLOCK_DEPTH = 8;

__device__ inline int lane_group() {
    return static_cast<int>(threadIdx.x % 32 / 4);
}
__device__ inline int lane_in_group() {
    return static_cast<int>(threadIdx.x % 4);
}

// Where a lane's four entries of a tensor core's block lie.
__device__ inline int entry_row(int block, int entry) {
    return BLOCK_ROWS * block + 8 * (entry / 2) + lane_group();
}
__device__ inline int entry_col(int block, int entry) {
    return BLOCK_COLS * block + 2 * lane_in_group() + entry % 2;
}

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

// sum += A B^H over BLOCK_DEPTH columns, where a(row, k) and b(row, k) read shared memory.
template <typename T, int DOWN, int ACROSS, typename A, typename B>
__device__ void add_warp_product(T (&sum)[DOWN][ACROSS][4], A a, B b) {
    if constexpr (sizeof(real<T>) == sizeof(double)) {
        T left[DOWN][4], right[ACROSS][2];
#pragma unroll
        for (int i = 0; i < DOWN * 4; i++)
            left[i / 4][i % 4] =
                a(8 * (i / 4 * 2 + i % 2) + lane_group(), lane_in_group() + 4 * (i % 4 / 2));
#pragma unroll
        for (int j = 0; j < ACROSS * 2; j++)
            right[j / 2][j % 2] = b(8 * (j / 2) + lane_group(), lane_in_group() + 4 * (j % 2));
#pragma unroll
        for (int i = 0; i < DOWN * ACROSS; i++)
            tensor_product(sum[i / ACROSS][i % ACROSS], left[i / ACROSS], right[i % ACROSS]);
    } else {
#pragma unroll
        for (int k = 0; k < BLOCK_DEPTH; k++)
#pragma unroll
            for (int index = 0; index < DOWN * ACROSS * 4; index++) {
                int i = index / 4 / ACROSS, j = index / 4 % ACROSS, e = index % 4;
                sum[i][j][e] =
                    add_product(sum[i][j][e], a(entry_row(i, e), k), b(entry_col(j, e), k));
            }
    }
}

// c(row, col) -= sum, and the sum starts again.
template <typename T, int DOWN, int ACROSS, typename C>
__device__ void subtract_warp_product(C c, T (&sum)[DOWN][ACROSS][4]) {
#pragma unroll
    for (int index = 0; index < DOWN * ACROSS * 4; index++) {
        int i = index / 4 / ACROSS, j = index / 4 % ACROSS, e = index % 4;
        T &entry = c(entry_row(i, e), entry_col(j, e));
        entry = entry - sum[i][j][e];
        sum[i][j][e] = T{};
    }
}
