// What all the routines share: calling tile in an array's precision and place, and LAPACK's
// layouts.
#pragma once

#include "operations.h"

#if TILECHOL_CUDA
#include <tile_cuda.h>
#else
#include <tile.h>
#endif

#include <algorithm>

#define ROUTINE(name) TILE_FOR_TYPE(static_cast<T *>(nullptr), name)
// Calls the asynchronous form on a GPU, and the waiting one elsewhere.
#if TILECHOL_CUDA
#define CALL(name, ...)                                                                            \
    place.check(place.on_gpu() ? ROUTINE(name##_async)(__VA_ARGS__, cudaStream_t(place.stream))    \
                               : ROUTINE(name)(__VA_ARGS__))
#define CALL_FOR_INFO(info, name, ...)                                                             \
    place.check(place.on_gpu()                                                                     \
                    ? ROUTINE(name##_async)(__VA_ARGS__, info, cudaStream_t(place.stream))         \
                    : *(info) = ROUTINE(name)(__VA_ARGS__))
#else
#define CALL(name, ...) place.check(ROUTINE(name)(__VA_ARGS__))
#define CALL_FOR_INFO(info, name, ...) place.check(*(info) = ROUTINE(name)(__VA_ARGS__))
#endif

template <typename T>
struct LapackForms {
    static constexpr int64_t size = sizeof(T);

    Place &place;

    static T *entries(const Matrices &m) {
        return reinterpret_cast<T *>(m.data);
    }
    static int *integers(const Matrices &m) {
        return reinterpret_cast<int *>(m.data);
    }
    static int layout(bool row_major) {
        return row_major ? TILE_ROW_MAJOR : TILE_COL_MAJOR;
    }
    // Returns the leading dimension in that layout, or 0 if `m` does not have it.
    static int64_t leading(const Matrices &m, bool row_major) {
        Matrices c = row_major ? m.transposed() : m;
        if (c.empty() || (c.cols == 1 && (c.rows == 1 || c.row_step == size)))
            return std::max<int64_t>(1, c.rows);
        bool fits = (c.rows == 1 || c.row_step == size) && c.col_step >= c.rows * size;
        return fits && c.col_step % size == 0 ? c.col_step / size : 0;
    }
    static bool is_row_major(const Matrices &m) {
        return !leading(m, false);
    }

    // Returns `m` itself if LAPACK can read it in that layout, or else a copy.
    Matrices readable(const Matrices &m, bool row_major, Part part) {
        if (leading(m, row_major) && m.step >= 0 && m.step % size == 0)
            return m;
        Matrices copy = place.temporary(m, row_major);
        place.copy({copy, m, part});
        return copy;
    }
};
