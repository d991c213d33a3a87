// What the kernels for GRAM share. A block sums one tile of the lower triangle, and reads its
// entries of the result meanwhile.
//
//       +--+                     grid      A row of the grid takes a long row of tiles and then a
//       |a |                               short one, so that no block lies above the diagonal.
//       +--+--+              +--+--+--+--+
//       |b0|b1|              |c0|c1|c2|a |
//       +--+--+--+           +--+--+--+--+
//       |c0|c1|c2|           |b0|b1|
//       +--+--+--+           +--+--+
#pragma once

#include "device/block/tile_update.cuh"

template <typename T>
struct gram_job {
    strided<T> c, a;
    real<T> alpha, beta;

    explicit gram_job(const gram_args *work)
        : c(work->c), a(work->a), alpha(static_cast<real<T>>(work->alpha)),
          beta(static_cast<real<T>>(work->beta)) {}

    // An entry's new value. `sum` is of the factor's entries as they are stored.
    __device__ T result(T old, T sum, bool diagonal) const {
        T value = old * beta + conjugate(sum, a.conjugated) * alpha;
        if constexpr (IS_COMPLEX<T>)
            value.im = diagonal ? 0 : value.im;
        return value;
    }
};

template <typename T>
constexpr int LINES_AT_ONCE = TILE_THREADS / EDGE<T>;
template <typename T>
constexpr int SHARE = EDGE<T> / LINES_AT_ONCE<T>;

// Calls visit(e, i, j, entry) for this thread's e-th entry, (i, j) of the tile at (top, left).
template <bool DOWN, typename T, typename Visit>
__device__ void for_entries_in(const strided<T> &c, int top, int left, Visit visit) {
    const int along = static_cast<int>(threadIdx.x) % EDGE<T>,
              first = static_cast<int>(threadIdx.x) / EDGE<T>;
    const int i = DOWN ? along : first, j = DOWN ? first : along;
    // How far the thread's lines lie from the diagonal, and from the last row.
    const int below = top + i - left - j, rows = c.rows - top - i;
    const int64_t step = LINES_AT_ONCE<T> * (DOWN ? c.col_step : c.row_step);
    T *entry = &c(top + i, left + j);
#pragma unroll
    for (int e = 0, line = 0; e < SHARE<T>; e++, line += LINES_AT_ONCE<T>, entry += step)
        if (DOWN ? rows > 0 && line <= below : line < rows && -line <= below)
            visit(e, DOWN ? i : i + line, DOWN ? j + line : j, *entry);
}

template <typename T, typename Visit>
__device__ void for_entries(const strided<T> &c, int top, int left, Visit visit) {
    if (c.runs_down())
        for_entries_in<true>(c, top, left, visit);
    else
        for_entries_in<false>(c, top, left, visit);
}

// The block's row and column of tiles, or a row of -1 if it has none.
__device__ inline int2 folded_place(int last_row) {
    const int x = static_cast<int>(blockIdx.x), y = static_cast<int>(blockIdx.y),
              long_row = last_row - y;
    return x <= long_row ? int2{long_row, x} : int2{y < long_row ? y : -1, x - long_row - 1};
}

inline dim3 folded_grid(int n, int edge) {
    unsigned squares = blocks_for(n, edge);
    return {squares + 1, (squares + 1) / 2};
}

// Computes the block's tile. ROW_MAJOR is the factor's layout. Of the blocks that share a tile, the
// leader writes it, once `gather(tile)` has given it the sums of all.
template <bool ROW_MAJOR, typename T, typename Gather>
__device__ void sum_gram_tile(const gram_job<T> &job, bool leads, Gather gather) {
    auto &memory = dynamic_shared<tile_memory<T, ROW_MAJOR>>();
    const int n = job.c.rows;
    const int2 tile = folded_place((n - 1) / EDGE<T>);
    if (tile.x < 0)
        return;
    const int top = tile.x * EDGE<T>, left = tile.y * EDGE<T>;
    T old[SHARE<T>] = {};
    if (leads && job.beta != 0)
        for_entries(job.c, top, left, [&](int e, int, int, T &entry) { old[e] = entry; });
#pragma unroll
    for (int e = 0, thread = static_cast<int>(threadIdx.x); e < SHARE<T>; e++)
        memory.result.entries[(thread / EDGE<T> + e * LINES_AT_ONCE<T>)*memory.result.PITCH +
                              thread % EDGE<T>] = T{};
    auto rows_from = [&](int row) {
        return matrix_corner<T>{&job.a(row, 0), ROW_MAJOR ? job.a.row_step : job.a.col_step,
                                min(EDGE<T>, n - row), job.a.cols};
    };
    update_tile(
        memory, {n - top, n - left, job.a.cols, top == left, false}, [](int) { return INT_MAX; },
        stage_loader<T, ROW_MAJOR>(rows_from(top), rows_from(left), top == left));
    gather(memory.result);
    if (leads)
        for_entries(job.c, top, left, [&](int e, int i, int j, T &entry) {
            entry = job.result(old[e], -memory.result(i, j), top + i == left + j);
        });
}
