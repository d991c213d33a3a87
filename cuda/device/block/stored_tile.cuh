// Copies between a tile in shared memory and the arrays of a band, or of blocks and their border.
#pragma once

#include "device/block/shared_tile.cuh"

// The entries of a tile, by their place in the whole matrix.
struct stored_place {
    int64_t row, col;
    int rows, cols;
};

// Calls visit(i, j) for a thread's share of a tile. Neighbours get entries that lie together.
template <typename T, bool ROW_MAJOR, typename Visit>
__device__ void for_share(bool by_diagonals, Visit visit) {
    const int along = static_cast<int>(threadIdx.x % EDGE<T>);
#pragma unroll 4
    for (int line = static_cast<int>(threadIdx.x / EDGE<T>); line < EDGE<T>;
         line += TILE_THREADS / EDGE<T>)
        if (ROW_MAJOR)
            visit(line, along);
        else
            visit(by_diagonals ? (along + line) & (EDGE<T> - 1) : along,
                  by_diagonals ? along : line);
}

// Where an index lies in a tile that starts at `start` and has `count` of them.
__device__ inline int clipped(int64_t index, int64_t start, int count) {
    return index <= start ? 0 : index - start < count ? static_cast<int>(index - start) : count;
}

// Calls visit(entry in the tile, entry in the arrays) for what is stored of the thread's share. It
// goes block by block and part by part, since within those the entries are evenly spaced.
template <typename T, bool ROW_MAJOR, typename Visit>
__device__ void for_stored(square_tile<T, ROW_MAJOR> &tile, const stored_envelope &e,
                           stored_place at, Visit visit) {
    const int64_t n = e.shape.n, order = e.shape.block ? e.shape.block : n;
    const int below = static_cast<int>(at.row - at.col);
    const unsigned deepest = e.shape.block ? INT_MAX : static_cast<unsigned>(e.shape.kd);
#pragma unroll 1
    for (int64_t block = static_cast<int>(at.col) / static_cast<int>(order);
         block * order < at.col + at.cols; block++) {
        const int left = clipped(block * order, at.col, at.cols),
                  right = clipped((block + 1) * order, at.col, at.cols);
#pragma unroll 1
        for (int part = 0; part < PART_TIP; part++) {
            const int64_t start = part == PART_BORDER ? n : (block + part) * order;
            const int64_t end = part == PART_BORDER ? n + e.shape.border
                                : start < n         ? start + order
                                                    : start;
            const int top = clipped(start, at.row, at.rows), bottom = clipped(end, at.row, at.rows);
            if (top == bottom)
                continue;
            const lattice l = e.parts[part];
            T *corner = reinterpret_cast<T *>(l.data) + l.origin + at.row * l.row_step +
                        at.col * l.col_step + block * l.block_step;
            for_share<T, ROW_MAJOR>(e.by_diagonals, [&](int i, int j) {
                if (i >= top && i < bottom && j >= left && j < right &&
                    static_cast<unsigned>(below + i - j) <= deepest)
                    visit(tile(i, j), corner + i * l.row_step + j * l.col_step);
            });
        }
    }
}

// Starts to load the tile. What is not stored becomes zero.
template <typename T, bool ROW_MAJOR>
__device__ void read_stored(square_tile<T, ROW_MAJOR> &tile, const stored_envelope &e,
                            stored_place at) {
    for_share<T, ROW_MAJOR>(e.by_diagonals, [&](int i, int j) { tile(i, j) = T{}; });
    for_stored<T, ROW_MAJOR>(tile, e, at, [](T &here, const T *there) {
        copy_async<sizeof(T)>(&here, there, sizeof(T));
    });
}

template <typename T, bool ROW_MAJOR>
__device__ void write_stored(square_tile<T, ROW_MAJOR> &tile, const stored_envelope &e,
                             stored_place at) {
    for_stored<T, ROW_MAJOR>(tile, e, at, [](const T &here, T *there) { *there = here; });
}
