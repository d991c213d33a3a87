// The copy that packs and unpacks block-cyclic matrices, in one launch however small the blocks.
//
//      in    | a a |     | b b |     | c c |        A block takes a stretch of one line, and each
//      out   | a a | b b | c c |                    thread finds its entries' places by division.
#include "device/launch.cuh"

namespace {

constexpr int THREADS = 256, ENTRIES_IN_THREAD = 8, STRETCH = THREADS * ENTRIES_IN_THREAD;

struct places {
    int out, in, whole;
};

__device__ places places_of(const run_pattern &r, int index) {
    int run = (index + r.skipped) / r.nb, rest = index - run * r.nb;
    return {run * r.out_step + rest, run * r.in_step + rest, r.first + run * r.step + rest};
}

// The columns of `out` and `in` are the lines.
template <typename T>
__global__ void __launch_bounds__(THREADS)
    copy_runs_kernel(strided<T> out, strided<T> in, run_pattern along, run_pattern across,
                     bool lower, bool by_rows, bool real_diagonal) {
    const unsigned stretches = (along.count + STRETCH - 1) / STRETCH;
    const places line = places_of(across, static_cast<int>(blockIdx.x / stretches));
    const int first = static_cast<int>(blockIdx.x % stretches * STRETCH + threadIdx.x);
#pragma unroll
    for (int pass = 0; pass < ENTRIES_IN_THREAD; pass++) {
        int index = first + pass * THREADS;
        const places at = places_of(along, index);
        if (index >= along.count ||
            (lower && (by_rows ? at.whole > line.whole : at.whole < line.whole)))
            continue;
        T entry = in(at.in, line.in);
        if (real_diagonal && at.whole == line.whole)
            entry = T{real_part(entry)};
        out(at.out, line.out) = entry;
    }
}

} // namespace

cudaError_t tl_launch_copy_runs(const copy_runs_args *work, cudaStream_t stream) {
    const bool by_rows = work->to.row_major;
    const run_pattern along = work->runs[by_rows], across = work->runs[!by_rows];
    return with_type(work->to.type, [&](auto zero) {
        using T = decltype(zero);
        return launch(copy_runs_kernel<T>,
                      blocks_for(along.count, STRETCH) * static_cast<unsigned>(across.count),
                      THREADS, 0, stream, strided<T>(by_rows ? view_transpose(work->to) : work->to),
                      strided<T>(by_rows ? view_transpose(work->from) : work->from), along, across,
                      work->lower, by_rows, work->real_diagonal);
    });
}
