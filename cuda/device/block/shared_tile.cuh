// A small tile in shared memory, and how it gets there and back.
#pragma once

#include "device/block/tile_copy.cuh"
#include "device/launch.cuh"

constexpr int TILE_THREADS = 128;

// Double complex tiles are smaller, to fit the shared memory of every card.
template <typename T>
constexpr int EDGE = sizeof(T) > 8 ? TILE_EDGE / 2 : TILE_EDGE;

// EDGE rows and COLS columns, padded so that a warp's reads spread over the banks.
template <typename T, bool ROW_MAJOR, int COLS>
struct shared_tile {
    static constexpr int LINES = ROW_MAJOR ? EDGE<T> : COLS;
    static constexpr int LENGTH = ROW_MAJOR ? COLS : EDGE<T>;
    static constexpr int PACK = WIDEST_PACK<T>;
    static constexpr int PITCH = LENGTH + (ROW_MAJOR || sizeof(T) < 16 ? 4 : 2);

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

    template <int WIDTH, int PART = COLS, int THREADS = TILE_THREADS>
    using copy = tile_copy<T, ROW_MAJOR, EDGE<T>, PART, PITCH, THREADS, WIDTH>;

    // Starts to load PART columns from `col` on, from a matrix in the tile's own layout.
    template <int PART = COLS>
    __device__ void load(const matrix_corner<T> &m, int col = 0) {
        if (m.is_aligned())
            copy<PACK, PART>::load(&(*this)(0, col), from_column(m, col));
        else
            copy<1, PART>::load(&(*this)(0, col), from_column(m, col));
    }

    template <int PART = COLS, int THREADS = TILE_THREADS>
    __device__ void store(const matrix_corner<T> &m, int col = 0) {
        if (m.is_aligned() && (ROW_MAJOR ? m.cols : m.rows) % PACK == 0)
            copy<PACK, PART, THREADS>::store(&(*this)(0, col), from_column(m, col));
        else
            copy<1, PART, THREADS>::store(&(*this)(0, col), from_column(m, col));
    }

    // Load and store in any layout, an entry at a time, from (row, col) of `m` on.
    __device__ void gather(const strided<T> &m, int row, int col) {
        pair_with(m, row, col, [&](T &here, T *there, bool inside) {
            copy_async<sizeof(T)>(&here, there, inside ? sizeof(T) : 0);
        });
    }
    __device__ void scatter(const strided<T> &m, int row, int col) {
        pair_with(m, row, col, [](T &here, T *there, bool inside) {
            if (inside)
                *there = here;
        });
    }

  private:
    __device__ static matrix_corner<T> from_column(const matrix_corner<T> &m, int col) {
        return {
            m.data + (ROW_MAJOR ? col : col * m.ld), m.ld, m.rows, m.cols - col, m.lower_only, col};
    }

    // Calls visit(entry here, its place in `m`, whether that exists) for this thread's share. Where
    // the layouts differ, neighbours take a whole sector along a line of `m`, but few enough
    // entries to spread over the banks here.
    template <typename Visit>
    __device__ void pair_with(const strided<T> &m, int row, int col, Visit visit) {
        static_assert(!ROW_MAJOR);
        if (m.runs_down())
            pair_in<EDGE<T>, true>(m, row, col, visit);
        else
            pair_in<sizeof(T) == 4 ? 16 : 32, false>(m, row, col, visit);
    }

    template <int ROWS, bool DOWNWARD, typename Visit>
    __device__ void pair_in(const strided<T> &m, int row, int col, Visit visit) {
        constexpr int COLUMNS = TILE_THREADS / ROWS;
        int thread = static_cast<int>(threadIdx.x);
        int i = DOWNWARD ? thread % ROWS : thread / COLUMNS;
        int j = DOWNWARD ? thread / ROWS : thread % COLUMNS;
        int rows_left = m.rows - row - i, cols_left = m.cols - col - j;
        T *line = &m(row + i, col + j);
#pragma unroll
        for (int down = 0; down < EDGE<T>; down += ROWS, line += ROWS * m.row_step) {
            T *there = line;
#pragma unroll 8
            for (int across = 0; across < COLS; across += COLUMNS, there += COLUMNS * m.col_step)
                visit((*this)(i + down, j + across), there, down < rows_left && across < cols_left);
        }
    }
};

template <typename T, bool ROW_MAJOR>
using square_tile = shared_tile<T, ROW_MAJOR, EDGE<T>>;
