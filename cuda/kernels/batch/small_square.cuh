// What the solves with small factors share: their direction, and squares in shared memory.
#pragma once

#include "kernels/batch/batch.cuh"

// Which sweeps a solve makes: forward with a lower triangle, and backward with its adjoint.
struct sweeps {
    bool forward, backward, unit;
};

// Gives the task a lower triangle, and returns the sweeps that then do its work.
inline sweeps make_lower(batch_args &work) {
    work.in = work.upper ? view_adjoint(work.in) : work.in;
    return {!work.upper, work.upper || work.routine == BATCH_POTRS, work.unit};
}

// A square by columns, or its lower triangle, for ORDER lanes. The odd pitch spreads rows and
// columns over the banks.
template <typename T, int ORDER>
struct small_square {
    T columns[ORDER][ORDER + 1];

    // Calls visit(entry here, entry of m). Neighbouring lanes go along the lines of `m`.
    template <typename Visit>
    __device__ void beside(const strided<T> &m, bool lower, Visit visit) {
        bool by_rows = m.col_step == 1;
        int64_t step = by_rows ? m.row_step : m.col_step;
        int along = static_cast<int>(threadIdx.x % ORDER);
        int lines = along >= (by_rows ? m.cols : m.rows) ? 0 : by_rows ? m.rows : m.cols;
        int begin = lower && by_rows ? along : 0;
        int end = lower && !by_rows ? min(lines, along + 1) : lines;
        T *there = m.data + along;
        T *here = by_rows ? &columns[along][0] : &columns[0][along];
        __syncwarp();
#pragma unroll 8
        for (int line = 0; line < ORDER; line++, there += step, here += by_rows ? 1 : ORDER + 1)
            if (line >= begin && line < end)
                visit(*here, *there);
    }

    __device__ void start_loading(const strided<T> &m, bool lower) {
        beside(m, lower,
               [](T &here, T &there) { copy_async<sizeof(T)>(&here, &there, sizeof(T)); });
    }

    __device__ void load(const strided<T> &m, bool lower) {
        start_loading(m, lower);
        await_warp_copies();
    }
};

template <int ORDER, typename T>
__device__ strided<T> square_at(strided<T> m, int row, int col) {
    m.data += row * m.row_step + col * m.col_step;
    m.rows = min(ORDER, m.rows - row);
    m.cols = min(ORDER, m.cols - col);
    return m;
}
