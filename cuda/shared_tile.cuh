// A small tile in shared memory: how it gets there, and its factorization and solve.
#pragma once

#include "arithmetic.cuh"

#include <cstdint>

constexpr int TILE_THREADS = 128;

// Double complex tiles are smaller, to fit the shared memory of every card.
template <typename T>
constexpr int EDGE = sizeof(T) > 8 ? 32 : 64;

template <int BYTES>
__device__ void copy_async(void *shared, const void *global, int bytes_valid) {
    auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
    if constexpr (BYTES == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(global),
                     "r"(bytes_valid)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(global),
                     "n"(BYTES), "r"(bytes_valid)
                     : "memory");
}

__device__ inline void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits until all but the last PENDING groups of every thread's copies have arrived.
template <int PENDING>
__device__ void await_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
    __syncthreads();
}

// EDGE rows and COLS columns in the matrix's layout, padded so that a warp's reads spread over the
// banks.
template <typename T, bool ROW_MAJOR, int COLS>
struct shared_tile {
    static constexpr int LINES = ROW_MAJOR ? EDGE<T> : COLS;
    static constexpr int LENGTH = ROW_MAJOR ? COLS : EDGE<T>;
    static constexpr int PITCH = LENGTH + (ROW_MAJOR ? 4 : 32 / sizeof(T));

    alignas(16) T entries[LINES * PITCH];

    __device__ T &operator()(int row, int col) {
        return entries[ROW_MAJOR ? row * PITCH + col : col * PITCH + row];
    }

    __device__ auto from(int row, int col) {
        T *corner = &(*this)(row, col);
        return [corner](int i, int j) -> T & {
            return corner[ROW_MAJOR ? i * PITCH + j : j * PITCH + i];
        };
    }

    // Starts to load rows x cols entries. The rest become zero.
    __device__ void load(const T *source, int64_t ld, int rows, int cols) {
        int lines = ROW_MAJOR ? rows : cols, length = ROW_MAJOR ? cols : rows;
        bool aligned = (reinterpret_cast<uintptr_t>(source) | ld * sizeof(T)) % 16 == 0;
        if (lines < LINES || length < LENGTH)
            load_in<1, true>(source, ld, lines, length);
        else if (aligned)
            load_in<16 / sizeof(T), false>(source, ld, lines, length);
        else
            load_in<1, false>(source, ld, lines, length);
    }

    __device__ void store(T *target, int64_t ld, int rows, int cols, bool lower_only) {
        int along = static_cast<int>(threadIdx.x % LENGTH);
#pragma unroll 8
        for (int pass = 0; pass < LINES * LENGTH / TILE_THREADS; pass++) {
            int line = static_cast<int>(threadIdx.x / LENGTH) + pass * (TILE_THREADS / LENGTH);
            int row = ROW_MAJOR ? line : along, col = ROW_MAJOR ? along : line;
            if (row < rows && col < cols && (!lower_only || col <= row))
                target[line * ld + along] = entries[line * PITCH + along];
        }
    }

  private:
    template <int WIDTH, bool RAGGED>
    __device__ void load_in(const T *source, int64_t ld, int lines, int length) {
        constexpr int ACROSS = LENGTH / WIDTH, STEP = TILE_THREADS / ACROSS;
        constexpr int BYTES = WIDTH * sizeof(T);
        int along = static_cast<int>(threadIdx.x % ACROSS) * WIDTH;
        int line = static_cast<int>(threadIdx.x / ACROSS);
        const T *next = source + line * ld + along;
#pragma unroll(RAGGED ? 1 : 8)
        for (int pass = 0; pass < LINES / STEP; pass++, line += STEP, next += STEP * ld) {
            bool valid = !RAGGED || (line < lines && along < length);
            copy_async<BYTES>(&entries[line * PITCH + along], valid ? next : source,
                              valid ? BYTES : 0);
        }
    }
};

template <typename T, bool ROW_MAJOR>
using square_tile = shared_tile<T, ROW_MAJOR, EDGE<T>>;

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
