// A small tile in shared memory, and how it gets there and back.
#pragma once

#include "arithmetic.cuh"

#include <cstdint>

constexpr int TILE_THREADS = 128;

// Double complex tiles are smaller, to fit the shared memory of every card.
template <typename T>
constexpr int EDGE = sizeof(T) > 8 ? 32 : 64;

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
