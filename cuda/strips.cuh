// The factorization and the solve of a tile in shared memory.
#pragma once

#include "shared_tile.cuh"
#include "warp_product.cuh"

// The factorization and the solve go through a tile in strips of this many columns. Each warp has
// BLOCK_ROWS rows, and one lane substitutes along each row.
constexpr int STRIP = BLOCK_COLS;

__device__ inline int warp_first_row() {
    return static_cast<int>(threadIdx.x / 32) * BLOCK_ROWS;
}

// x(:, strip) -= x(:, :strip) l(strip, :strip)^H for this warp's rows.
template <typename T, bool ROW_MAJOR>
__device__ void update_strip(square_tile<T, ROW_MAJOR> &x, square_tile<T, ROW_MAJOR> &l,
                             int strip) {
    T sum[1][1][4] = {};
#pragma unroll 2
    for (int k = 0; k < strip; k += BLOCK_DEPTH)
        add_warp_product(sum, x.from(warp_first_row(), k), l.from(strip, k));
    subtract_warp_product(x.from(warp_first_row(), strip), sum);
}

template <typename T, typename Corner>
__device__ void read_triangle(T (&triangle)[STRIP][STRIP], Corner corner) {
#pragma unroll
    for (int i = 0; i < STRIP * STRIP; i++)
        if (i % STRIP <= i / STRIP)
            triangle[i / STRIP][i % STRIP] = corner(i / STRIP, i % STRIP);
}

// Finishes entry j of a row, and takes it out of the entries up to `last`.
template <typename T>
__device__ void eliminate(T (&row)[STRIP], const T (&triangle)[STRIP][STRIP], int j, int last) {
#pragma unroll
    for (int col = 0; col < STRIP; col++)
        if (col > j && col <= last)
            row[col] = add_product(row[col], -row[j], triangle[col][j]);
}

// x = x l^-H by substitution, which unlike a product with l's inverse is backward stable.
template <typename T, bool ROW_MAJOR>
__device__ void solve_tile(square_tile<T, ROW_MAJOR> &x, square_tile<T, ROW_MAJOR> &l,
                           real<T> *reciprocals, int cols) {
    int thread = static_cast<int>(threadIdx.x), own = warp_first_row() + thread % 32;
    if (thread < EDGE<T>)
        reciprocals[thread] = thread < cols ? 1 / real_part(l(thread, thread)) : 0;
    __syncthreads();
    for (int strip = 0; strip < cols && warp_first_row() < EDGE<T>; strip += STRIP) {
        T triangle[STRIP][STRIP], row[STRIP];
        read_triangle(triangle, l.from(strip, strip));
        update_strip<T, ROW_MAJOR>(x, l, strip);
        __syncwarp();
        if (thread % 32 < BLOCK_ROWS) {
#pragma unroll
            for (int j = 0; j < STRIP; j++)
                row[j] = x(own, strip + j);
#pragma unroll
            for (int j = 0; j < STRIP; j++) {
                row[j] = row[j] * reciprocals[strip + j];
                eliminate(row, triangle, j, STRIP);
            }
#pragma unroll
            for (int j = 0; j < STRIP; j++)
                x(own, strip + j) = row[j];
        }
        __syncwarp();
    }
    __syncthreads();
}

// Factors a strip's triangle in registers, and solves `row` against it on the way. Every lane does
// so for itself: that is quicker than passing results around. Returns LAPACK's info.
template <typename T>
__device__ int factor_strip(T (&triangle)[STRIP][STRIP], T (&row)[STRIP], int own) {
    int info = 0;
#pragma unroll
    for (int j = 0; j < STRIP; j++) {
        real<T> pivot = real_part(triangle[j][j]), scale = inverse_root(pivot);
        if (!(pivot > 0) && !info)
            info = j + 1;
        row[j] = own == j ? T{pivot} : row[j] * scale; // the root is taken later
#pragma unroll
        for (int i = 0; i < STRIP; i++)
            if (i > j) {
                triangle[i][j] = triangle[i][j] * scale;
                eliminate(triangle[i], triangle, j, i);
            }
        eliminate(row, triangle, j, STRIP);
    }
    return info;
}

// The thread that takes part in every strip, and so sees every pivot.
template <typename T>
constexpr int PIVOT_THREAD = (EDGE<T> / BLOCK_ROWS - 1) * 32;

// a = chol(a). Returns LAPACK's info in PIVOT_THREAD.
template <typename T, bool ROW_MAJOR>
__device__ int factor_tile(square_tile<T, ROW_MAJOR> &a, int order) {
    int thread = static_cast<int>(threadIdx.x), own = warp_first_row() + thread % BLOCK_ROWS;
    int info = 0;
    for (int strip = 0; strip < order; strip += STRIP) {
        bool active = warp_first_row() < EDGE<T> && warp_first_row() + BLOCK_ROWS > strip;
        T triangle[STRIP][STRIP], row[STRIP];
        if (active)
            update_strip<T, ROW_MAJOR>(a, a, strip);
        __syncthreads();
        if (active) {
            read_triangle(triangle, a.from(strip, strip));
#pragma unroll
            for (int j = 0; j < STRIP; j++)
                row[j] = a(own, strip + j);
        }
        __syncthreads();
        if (active) {
            int found = factor_strip(triangle, row, own - strip);
            if (found && !info && strip + found <= order)
                info = strip + found;
#pragma unroll
            for (int j = 0; j < STRIP; j++)
                if (thread % 32 < BLOCK_ROWS)
                    a(own, strip + j) = row[j];
        }
        __syncthreads();
    }
    // A bad pivot stays as it is, as in LAPACK: the host reads it to tell a NaN from a negative.
    if (thread < order && real_part(a(thread, thread)) > 0)
        a(thread, thread) = T{sqrt(real_part(a(thread, thread)))};
    __syncthreads();
    return info;
}
