// Copies between a matrix and some columns of a tile in shared memory that has the same layout.
#pragma once

#include "device/arithmetic.cuh"

#include <cstdint>

// A matrix from some entry on: how many of its rows and columns exist, and whether only the lower
// triangle is wanted, whose diagonal then starts in row `diagonal_row`.
template <typename T>
struct matrix_corner {
    T *data;
    int64_t ld;
    int rows, cols;
    bool lower_only;
    int diagonal_row;

    __device__ bool is_aligned() const {
        return sizeof(T) == 16 || (reinterpret_cast<uintptr_t>(data) | ld * sizeof(T)) % 16 == 0;
    }
};

// How THREADS threads share ROWS x COLS entries in runs of WIDTH. Each keeps its place along the
// lines, and takes every STEP-th line:
//
//                  along ->
//       line 0     t0  t1  t2  t3
//       line 1     t4  t5  t6  t7
//       line 2     t0  t1  t2  t3 ..
template <typename T, bool ROW_MAJOR, int ROWS, int COLS, int PITCH, int THREADS, int WIDTH>
struct tile_copy {
    static constexpr int LINES = ROW_MAJOR ? ROWS : COLS, LENGTH = ROW_MAJOR ? COLS : ROWS;
    static constexpr int ACROSS = LENGTH / WIDTH < THREADS ? LENGTH / WIDTH : THREADS;
    static constexpr int STEP = THREADS / ACROSS, PASSES = LINES / STEP;
    static constexpr int BYTES = WIDTH * sizeof(T);

    __device__ static int line() {
        return static_cast<int>(threadIdx.x % THREADS / ACROSS);
    }
    __device__ static int along() {
        return static_cast<int>(threadIdx.x % ACROSS) * WIDTH;
    }

    // Starts to load entries that all exist. `next` is the thread's own first.
    __device__ static void load_whole(T *tile, const T *next, int64_t ld) {
        tile += line() * PITCH + along();
#pragma unroll
        for (int pass = 0; pass < PASSES; pass++, next += STEP * ld)
            copy_async<BYTES>(tile + pass * STEP * PITCH, next, BYTES);
    }

    // Starts to load a tile. What does not exist becomes zero, as does most of what is not wanted.
    __device__ static void load(T *tile, const matrix_corner<T> &m) {
        static_assert(ACROSS * WIDTH == LENGTH);
        const line_range lines(m, along(), ROW_MAJOR ? 0 : WIDTH - 1);
        int bytes =
            min(WIDTH, (ROW_MAJOR ? m.cols : m.rows) - along()) * static_cast<int>(sizeof(T));
        const T *next = m.data + line() * m.ld + along();
        tile += line() * PITCH + along();
#pragma unroll 8
        for (int pass = 0; pass < PASSES; pass++, next += STEP * m.ld)
            copy_async<BYTES>(tile + pass * STEP * PITCH, next,
                              lines.has(line() + pass * STEP) ? bytes : 0);
    }

    // Stores a tile, whose lines must be whole runs.
    __device__ static void store(T *tile, const matrix_corner<T> &m) {
        constexpr int AT_ONCE = PASSES < 8 ? PASSES : 8;
        for (int at = along(); at < along() + LENGTH; at += ACROSS * WIDTH) {
            const line_range lines(m, at, ROW_MAJOR ? WIDTH - 1 : 0);
            T *next = m.data + line() * m.ld + at;
            __builtin_assume(__isGlobal(next));
#pragma unroll 1
            for (int first = line(); first < LINES; first += AT_ONCE * STEP) {
                pack<T, WIDTH> runs[AT_ONCE];
#pragma unroll
                for (int i = 0; i < AT_ONCE; i++)
                    runs[i] = pack_at<WIDTH>(tile[(first + i * STEP) * PITCH + at]);
#pragma unroll
                for (int i = 0; i < AT_ONCE; i++, next += STEP * m.ld)
                    if (lines.has(first + i * STEP))
                        pack_at<WIDTH>(*next) = runs[i];
            }
        }
        if (WIDTH > 1 && m.lower_only)
            store_cut_runs(tile, m);
    }

  private:
    // The lines in which entry `e` of the run at `along` is wanted.
    struct line_range {
        int begin, count;

        __device__ line_range(const matrix_corner<T> &m, int along, int e) {
            int end = along >= (ROW_MAJOR ? m.cols : m.rows) ? 0 : ROW_MAJOR ? m.rows : m.cols;
            begin = m.lower_only && ROW_MAJOR ? along + e + m.diagonal_row : 0;
            end = m.lower_only && !ROW_MAJOR ? min(end, along + e - m.diagonal_row + 1) : end;
            count = max(0, end - begin);
        }

        __device__ bool has(int line) const {
            return static_cast<unsigned>(line - begin) < static_cast<unsigned>(count);
        }
    };

    // Stores the runs that the diagonal passes through, an entry at a time.
    __device__ static void store_cut_runs(T *tile, const matrix_corner<T> &m) {
#pragma unroll
        for (int first = 0; first < COLS * WIDTH; first += THREADS) {
            int index = first + static_cast<int>(threadIdx.x % THREADS), pivot = index / WIDTH;
            int other = pivot / WIDTH * WIDTH + index % WIDTH;
            int row = (ROW_MAJOR ? pivot : other) + m.diagonal_row, col = ROW_MAJOR ? other : pivot;
            if (pivot < min(COLS, m.cols) && row >= col + m.diagonal_row)
                m.data[ROW_MAJOR ? row * m.ld + col : col * m.ld + row] =
                    tile[ROW_MAJOR ? row * PITCH + col : col * PITCH + row];
        }
    }
};
