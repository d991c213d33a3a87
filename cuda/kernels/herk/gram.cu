// GRAM where cuBLAS's own is slow: a small result, or a shallow factor. gram.cuh has the layout.
#include "kernels/herk/gram.cuh"

namespace {

template <typename T, bool ROW_MAJOR>
__global__ void __launch_bounds__(TILE_THREADS, 2) tile_gram_kernel(const gram_job<T> job) {
    sum_gram_tile<ROW_MAJOR>(job, true, [](auto &) {});
}

// A small product is all latency. Blocks take squares of ROWS, and read DEPTH columns at once. A
// thread keeps its place along the result's lines, and has an entry in each of LINES of them.
template <typename T, int ROWS, int LINES, int DEPTH>
__global__ void __launch_bounds__(ROWS *ROWS / LINES) small_gram_kernel(const gram_job<T> job) {
    alignas(16) __shared__ T panels[2][DEPTH][ROWS + WIDEST_PACK<T>];
    const bool down = job.c.runs_down();
    const int n = job.c.rows, thread = static_cast<int>(threadIdx.x);
    const int place = thread % ROWS, line = thread / ROWS * LINES;
    const int2 square = folded_place((n - 1) / ROWS);
    if (square.x < 0)
        return;
    const int starts[2] = {(down ? square.x : square.y) * ROWS,
                           (down ? square.y : square.x) * ROWS};
    const strided<T> c = down ? job.c : job.c.transposed();
    const int along = starts[0] + place, first = starts[1] + line;
    const int begin = down ? 0 : along - first,
              end = along >= n ? 0 : (down ? along + 1 : n) - first;
    T *const entries = &c(along, first);
    T old[LINES] = {}, sums[LINES] = {};
#pragma unroll
    for (int e = 0; e < LINES; e++)
        if (job.beta != 0 && e >= begin && e < end)
            old[e] = entries[e * c.col_step];
    for (int col = 0; col < job.a.cols; col += DEPTH) {
        const int depth = min(DEPTH, job.a.cols - col);
        for (int index = thread; index < ROWS * depth; index += ROWS * ROWS / LINES) {
            const int i = job.a.runs_down() ? index % ROWS : index / depth,
                      k = job.a.runs_down() ? index / ROWS : index % depth;
            for (int side = 0; side < 2; side++)
                copy_async<sizeof(T)>(&panels[side][k][i],
                                      &job.a(min(starts[side] + i, n - 1), col + k), sizeof(T));
        }
        commit_copies();
        await_copies<0>();
#pragma unroll(LINES > 1 ? 2 : 8)
        for (int k = 0; k < depth; k++)
#pragma unroll
            for (int e = 0; e < LINES; e++)
                sums[e] = add_product(sums[e], panels[0][k][place], panels[1][k][line + e]);
        __syncthreads();
    }
#pragma unroll
    for (int e = 0; e < LINES; e++)
        if (e >= begin && e < end)
            entries[e * c.col_step] =
                job.result(old[e], conjugate(sums[e], !down), along == first + e);
}

template <int ROWS, int LINES, int DEPTH, typename T>
cudaError_t launch_small(const gram_job<T> &job, cudaStream_t stream) {
    return launch(small_gram_kernel<T, ROWS, LINES, DEPTH>, folded_grid(job.c.rows, ROWS),
                  ROWS * ROWS / LINES, 0, stream, job);
}

// The columns that the small kernel's shapes read at once, within 48 KiB.
constexpr int THIN_DEPTH = 20, COMPLEX_DEPTH = 80;
template <typename T>
constexpr int SMALL_DEPTH = sizeof(T) > 4 ? SMALL_GRAM_BYTES / sizeof(T) : 256;

} // namespace

cudaError_t tl_prepare_gram(void) {
    return for_each_type([](auto zero) {
        using T = decltype(zero);
        cudaError_t error =
            allow_shared_bytes(tile_gram_kernel<T, false>, sizeof(tile_memory<T, false>));
        return error ? error
                     : allow_shared_bytes(tile_gram_kernel<T, true>, sizeof(tile_memory<T, true>));
    });
}

cudaError_t tl_launch_gram(const gram_args *work, gram_kernel which, cudaStream_t stream) {
    return with_type(work->c.type, [&](auto zero) {
        using T = decltype(zero);
        const gram_job<T> job(work);
        if (which == GRAM_SMALL)
            return launch_small<16, 1, SMALL_DEPTH<T>>(job, stream);
        if (which == GRAM_THIN)
            return launch_small<32, 8, THIN_DEPTH>(job, stream);
        if constexpr (std::is_same_v<T, complex<float>>)
            if (which == GRAM_COMPLEX)
                return launch_small<32, 4, COMPLEX_DEPTH>(job, stream);
        const bool by_rows = work->a.row_major;
        return launch(by_rows ? tile_gram_kernel<T, true> : tile_gram_kernel<T, false>,
                      folded_grid(job.c.rows, EDGE<T>), TILE_THREADS,
                      by_rows ? sizeof(tile_memory<T, true>) : sizeof(tile_memory<T, false>),
                      stream, job);
    });
}
