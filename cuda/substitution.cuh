// Substitution with a band's diagonal tile. Its time is all latency, so the tile's columns are
// divided by their pivots beforehand, and each unknown is divided by its own only as it is stored.
#pragma once

#include "band.cuh"
#include "strips.cuh"

template <typename W>
struct diagonal_tile {
    W columns[EDGE<W>][EDGE<W> + 1]; // as add_product subtracts them; zero from the diagonal up
    W inverses[EDGE<W>];

    template <typename T>
    __device__ void load(const strided<T> &t, int first, bool unit) {
        int thread = static_cast<int>(threadIdx.x), own = first + thread;
        if (thread < EDGE<W>)
            inverses[thread] = unit || own >= t.rows
                                   ? W{1}
                                   : reciprocal(conjugate(converted<W>(t(own, own)), t.conjugated));
        __syncthreads();
        bool by_rows = t.col_step == 1 || t.col_step == -1;
#pragma unroll 8
        for (int index = thread; index < EDGE<W> * EDGE<W>; index += BAND_THREADS<W>) {
            int line = index / EDGE<W>, along = index % EDGE<W>;
            int row = by_rows ? line : along, col = by_rows ? along : line;
            T entry = col < row ? entry_or_zero(t, first + row, first + col) : T{};
            columns[col][row] =
                -conjugate(conjugate(converted<W>(entry), t.conjugated) * inverses[col]);
        }
        __syncthreads();
    }
};

template <typename W>
__device__ void share(column_tile<W> &x, const W (&result)[4]) {
#pragma unroll
    for (int e = 0; e < 4; e++)
        x.entries[band_entry(e).y][band_entry(e).x] = result[e];
}

// For a few right-hand sides: a warp takes each, and a lane one row in every 32.
template <typename W, typename Store>
__device__ void substitute_by_rows(const W (&result)[4], column_tile<W> &x,
                                   const diagonal_tile<W> &t, int sides, Store store) {
    constexpr int PARTS = EDGE<W> / 32;
    int side = static_cast<int>(threadIdx.x / 32), lane = static_cast<int>(threadIdx.x % 32);
    share(x, result);
    __syncthreads();
    if (side >= sides)
        return;
    W values[PARTS];
#pragma unroll
    for (int part = 0; part < PARTS; part++)
        values[part] = x.entries[side][32 * part + lane];
#pragma unroll
    for (int part = 0; part < PARTS; part++) {
#pragma unroll
        for (int j = 0; j < 32; j++) {
            W solved = from_lane(values[part], j);
#pragma unroll
            for (int below = part; below < PARTS; below++)
                values[below] =
                    add_product(values[below], solved, t.columns[32 * part + j][32 * below + lane]);
        }
    }
#pragma unroll
    for (int part = 0; part < PARTS; part++)
        store(32 * part + lane, side, values[part]);
}

template <typename W>
__device__ void solve_strip(W *entries, const W (&triangle)[STRIP][STRIP]) {
    W values[STRIP];
#pragma unroll
    for (int j = 0; j < STRIP; j++)
        values[j] = entries[j];
#pragma unroll
    for (int j = 0; j < STRIP; j++) {
        entries[j] = values[j];
#pragma unroll
        for (int i = j + 1; i < STRIP; i++)
            values[i] = add_product(values[i], values[j], triangle[i][j]);
    }
}

// For a whole group: the warps take turns. Each solves its strip of rows, a lane for each
// right-hand side, and the later ones subtract that on the tensor cores.
template <typename W, typename Store>
__device__ void substitute_by_strips(W (&result)[4], column_tile<W> &x, const diagonal_tile<W> &t,
                                     Store store) {
    int own = static_cast<int>(threadIdx.x / 32) * STRIP;
    W triangle[STRIP][STRIP];
#pragma unroll
    for (int i = 0; i < STRIP * STRIP; i++)
        triangle[i / STRIP][i % STRIP] = t.columns[own + i % STRIP][own + i / STRIP];
#pragma unroll 1
    for (int strip = 0; strip < EDGE<W>; strip += STRIP) {
        int at = strip + lane_in_group();
        const W below[] = {t.columns[at][own + lane_group()],
                           t.columns[at + 4][own + lane_group()]};
        if (strip == own) {
            share(x, result);
            __syncwarp();
            if (threadIdx.x % 32 < GROUP)
                solve_strip(&x.entries[threadIdx.x % 32][own], triangle);
        }
        __syncthreads();
        if (strip < own)
            x.add_products(result, at, below);
    }
#pragma unroll
    for (int e = 0; e < 4; e++)
        store(band_entry(e).x, band_entry(e).y, x.entries[band_entry(e).y][band_entry(e).x]);
}
