// What the two kernels of MULTIPLY_PAIRS share: the order of their steps, and their last one.
//
// A step multiplies one line of each row. The tensor cores round toward zero, which would build up,
// so they sum each step from zero and it is then added in FP32. Steps go from the last column to
// the first, since a factor's first columns are often the largest by far. A block makes the real or
// the imaginary parts of a complex result.
#pragma once

#include "core/guard.h"
#include "core/pairs.h"
#include "device/warp/product.cuh"
#include "kernels/emulation/weighted.cuh"

__device__ inline bool is_fp16(const guard_state *guard) {
    return guard && !guard->refused;
}

// A line's slices of A and of B that each of its six products takes. The first two slices have the
// highs, and the small products come first.
constexpr int LINE_PRODUCTS = 6;
__device__ constexpr int left_slice(int product) {
    return product % 2 + (product / 2 == 0 ? 2 : 0);
}
__device__ constexpr int right_slice(int product) {
    return product % 2 + (product / 2 == 1 ? 2 : 0);
}

// Views a real or complex matrix by its real parts. An imaginary part is the float after.
inline strided<float> real_parts(view v) {
    strided<float> parts(v);
    parts.row_step *= planes_of_modulus(v.type);
    parts.col_step *= planes_of_modulus(v.type);
    return parts;
}

struct pair_job {
    strided<float> c, a, b;
    const double *row_scales, *col_scales;
    const guard_state *guard;
    double alpha;
    int planes, diagonal;
    int band[2]; // row i of B has zeros before column i + band[0], and from i + band[1] on
    bool overwrite;

    explicit pair_job(const emulate_args &work)
        : c(real_parts(work.c)), a(real_parts(work.a.values)), b(real_parts(work.b.values)),
          row_scales(doubles_in(work.a.scales)), col_scales(doubles_in(work.b.scales)),
          guard(reinterpret_cast<const guard_state *>(work.guard.data)), alpha(work.alpha),
          planes(planes_of_modulus(work.c.type)),
          diagonal(work.lower ? static_cast<int>(work.diagonal) : c.cols),
          band{work.trapezoid && work.upper ? 0 : -c.cols,
               work.trapezoid && !work.upper ? a.cols - c.cols + 1 : a.cols},
          overwrite(work.overwrite) {}
};

// The steps of a block that has `width` columns from `col` on. In a complex product they take the
// planes of A in turn: re = re re + im im, and im = im re - re im.
struct pair_steps {
    int count, planes, part;
    int last, stride; // in bytes along a row

    __device__ pair_steps(const pair_job &job, int col, int width, int part, bool fp16)
        : planes(job.planes), part(part) {
        constexpr int GROUP_BYTES = PAIR_GROUP * PAIR_BYTES;
        const int begin = max(0, col + job.band[0]) / PAIR_GROUP;
        const int end = (min(job.a.cols, col + width - 1 + job.band[1]) - 1) / PAIR_GROUP + 1;
        stride = fp16 ? GROUP_BYTES : PAIR_LINE_BYTES;
        last = end * GROUP_BYTES - stride;
        count = (end - begin) * (fp16 ? 1 : 2) * planes;
    }

    __device__ int offset(int step) const {
        return last - (step >> (planes - 1)) * stride;
    }
    __device__ int left_plane(int step) const {
        return step & (planes - 1);
    }
    __device__ int right_plane(int step) const {
        return left_plane(step) ^ part;
    }
    __device__ float sign(int step) const {
        return part > left_plane(step) ? -1 : 1;
    }
};

__device__ inline bool has_entry(const pair_job &job, int i, int j) {
    return i < job.c.rows && j < job.c.cols && j - i <= job.diagonal;
}

__device__ inline void add_term(const pair_job &job, int part, int i, int j, float entry,
                                double term) {
    (&job.c(i, j))[part] =
        part && j - i == job.diagonal ? 0 : static_cast<float>(fma(job.alpha, term, double{entry}));
}

// Adds a warp's sums to a strip of the result, of BLOCKS of the tensor cores' blocks side by side.
// Returns whether it left out an entry whose row or column has an infinite scale.
template <int BLOCKS>
__device__ bool add_strip(const pair_job &job, int part, bool fp16, int row, int col,
                          const float *sums) {
    const double to_entries =
        fp16 ? 1 / (pair_unit(true) * pair_unit(true)) : 1 / (pair_unit(false) * pair_unit(false));
    double row_scales[2], col_scales[BLOCKS][2];
    float entries[BLOCKS][4];
#pragma unroll
    for (int half = 0; half < 2; half++)
        row_scales[half] =
            job.row_scales[min(row + entry_row(0, 2 * half), job.c.rows - 1)] * to_entries;
#pragma unroll
    for (int index = 0; index < 4 * BLOCKS; index++) {
        const int block = index / 4, e = index % 4, i = row + entry_row(0, e),
                  j = col + entry_col(block, e);
        entries[block][e] = has_entry(job, i, j) && !job.overwrite ? (&job.c(i, j))[part] : 0;
        if (e < 2)
            col_scales[block][e] = job.col_scales[min(j, job.c.cols - 1)];
    }
    bool left_out = false;
#pragma unroll
    for (int index = 0; index < 4 * BLOCKS; index++) {
        const int block = index / 4, e = index % 4, i = row + entry_row(0, e),
                  j = col + entry_col(block, e);
        const bool plain = isinf(row_scales[e / 2]) || isinf(col_scales[block][e % 2]);
        left_out |= plain;
        if (has_entry(job, i, j) && !plain)
            add_term(job, part, i, j, entries[block][e],
                     sums[index] * row_scales[e / 2] * col_scales[block][e % 2]);
    }
    return left_out;
}

// Adds those entries from plain sums, among so many blocks down and across.
__device__ inline void add_plain_sums(const pair_job &job, int part, int row, int col, int down,
                                      int across) {
#pragma unroll 1
    for (int index = 0; index < 4 * down * across; index++) {
        const int i = row + entry_row(index / 4 % down, index % 4),
                  j = col + entry_col(index / 4 / down, index % 4);
        if (!has_entry(job, i, j) || !(isinf(job.row_scales[i]) || isinf(job.col_scales[j])))
            continue;
        auto value = [](const strided<float> &m, int row, int k, int plane) {
            return (plane && m.conjugated ? -1.0 : 1.0) * (&m(row, k))[plane];
        };
        double sum = 0;
#pragma unroll 1
        for (int k = 0; k < job.a.cols; k++)
            for (int plane = 0; plane < job.planes; plane++)
                sum += (part > plane ? -1 : 1) * value(job.a, i, k, plane) *
                       value(job.b, j, k, plane ^ part);
        add_term(job, part, i, j, job.overwrite ? 0 : (&job.c(i, j))[part], sum);
    }
}
