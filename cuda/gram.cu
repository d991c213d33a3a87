// GRAM where cuBLAS's own is slow: a small result, or a shallow factor. A block sums one tile of
// the lower triangle, and reads its entries of the result meanwhile.
//
//       +--+                     grid      A row of the grid takes a long row of tiles and then a
//       |a |                               short one, so that no block lies above the diagonal.
//       +--+--+              +--+--+--+--+
//       |b0|b1|              |c0|c1|c2|a |
//       +--+--+--+           +--+--+--+--+
//       |c0|c1|c2|           |b0|b1|
//       +--+--+--+           +--+--+
#include "tile_update.cuh"

namespace {

template <typename T>
struct gram_job {
    strided<T> c, a;
    real<T> alpha, beta;

    // `sum` is of the factor's entries as they are stored.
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

// Calls visit(e, i, j, entry) for this thread's e-th entry, which is (i, j) of the tile at (top,
// left).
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
__device__ int2 folded_place(int last_row) {
    const int x = static_cast<int>(blockIdx.x), y = static_cast<int>(blockIdx.y),
              long_row = last_row - y;
    return x <= long_row ? int2{long_row, x} : int2{y < long_row ? y : -1, x - long_row - 1};
}

// ROW_MAJOR is the factor's layout.
template <typename T, bool ROW_MAJOR>
__global__ void __launch_bounds__(TILE_THREADS, 2) gram_kernel(const gram_job<T> job) {
    auto &memory = dynamic_shared<tile_memory<T, ROW_MAJOR>>();
    const int n = job.c.rows;
    const int2 tile = folded_place((n - 1) / EDGE<T>);
    if (tile.x < 0)
        return;
    const int top = tile.x * EDGE<T>, left = tile.y * EDGE<T>;
    T old[SHARE<T>] = {};
    if (job.beta != 0)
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
    for_entries(job.c, top, left, [&](int e, int i, int j, T &entry) {
        entry = job.result(old[e], -memory.result(i, j), top + i == left + j);
    });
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

dim3 folded_grid(int n, int edge) {
    unsigned squares = blocks_for(n, edge);
    return {squares + 1, (squares + 1) / 2};
}

template <int ROWS, int LINES, int DEPTH, typename T>
cudaError_t launch_small(const gram_job<T> &job, cudaStream_t stream) {
    return launch(small_gram_kernel<T, ROWS, LINES, DEPTH>, folded_grid(job.c.rows, ROWS),
                  ROWS * ROWS / LINES, 0, stream, job);
}

// The results and depths that go to the small kernel's two shapes.
constexpr int LARGEST_SMALL = 256, LARGEST_THIN = 1536, DEEPEST_THIN = 20;
template <typename T>
constexpr int SMALL_DEPTH = sizeof(T) > 4 ? 1344 / sizeof(T) : LARGEST_SMALL; // within 48 KiB

} // namespace

cudaError_t tl_prepare_gram(void) {
    return for_each_type([](auto zero) {
        using T = decltype(zero);
        cudaError_t error =
            allow_shared_bytes(gram_kernel<T, false>, sizeof(tile_memory<T, false>));
        return error ? error
                     : allow_shared_bytes(gram_kernel<T, true>, sizeof(tile_memory<T, true>));
    });
}

cudaError_t tl_launch_gram(const task *work, cudaStream_t stream) {
    return with_type(work->out.type, [&](auto zero) {
        using T = decltype(zero);
        const gram_job<T> job = {strided<T>(work->out), strided<T>(work->in[0]),
                                 static_cast<real<T>>(task_alpha(work).re),
                                 static_cast<real<T>>(work->beta)};
        // Double complex has time for one pass only, before the tensor cores are quicker.
        if (job.c.rows <= LARGEST_SMALL &&
            job.a.cols <= (sizeof(T) > 8 ? SMALL_DEPTH<T> : LARGEST_SMALL))
            return launch_small<16, 1, SMALL_DEPTH<T>>(job, stream);
        if (job.c.rows <= LARGEST_THIN && job.a.cols <= DEEPEST_THIN)
            return launch_small<32, 8, DEEPEST_THIN>(job, stream);
        const bool by_rows = work->in[0].row_major;
        return launch(by_rows ? gram_kernel<T, true> : gram_kernel<T, false>,
                      folded_grid(job.c.rows, EDGE<T>), TILE_THREADS,
                      by_rows ? sizeof(tile_memory<T, true>) : sizeof(tile_memory<T, false>),
                      stream, job);
    });
}
