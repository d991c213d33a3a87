// A triangular solve in one launch. A block takes a band of rows for a group of right-hand sides,
// subtracts the earlier bands as they are announced, and substitutes. Blocks draw their bands in
// order, so each waits only for blocks that are running.
#include "counters.cuh"
#include "substitution.cuh"

namespace {

template <typename T>
struct solve_job {
    strided<T> x, t;
    bool upper, unit;
    spacing apart[2];
    // Chains are the groups of all matrices, and each has a counter of its finished bands.
    int groups, chains;
    int64_t first_chain;
    int *drawn;
};

// Returns the number of finished bands, once that is at least `needed`.
__device__ int await_bands(const int *finished, int needed, int own_band, int &message) {
    int have = 0;
    // All blocks watch one counter, so those that are far from their turn leave it in peace.
    while (threadIdx.x == 0 && (have = load_acquire(finished)) < needed)
        if (have + 2 < own_band)
            __nanosleep(400);
    return tell_block(message, have);
}

// Counting from the far corner makes an upper triangle a lower one.
template <typename T>
__device__ void reverse(strided<T> &m, bool columns_too) {
    m.data = &m(m.rows - 1, columns_too ? m.cols - 1 : 0);
    m.row_step = -m.row_step;
    m.col_step = columns_too ? -m.col_step : m.col_step;
}

template <typename T, typename W = in_double<T>>
__global__ void __launch_bounds__(BAND_THREADS<W>, 2) solve_kernel(solve_job<T> job) {
    __shared__ column_tile<W> tile;
    __shared__ diagonal_tile<W> diagonal;
    __shared__ int message;
    int drawn = tell_block(message, threadIdx.x == 0 ? atomicAdd(job.drawn, 1) : 0);
    int band = drawn / job.chains, *finished = job.drawn + 1 + drawn % job.chains;
    int64_t chain = job.first_chain + drawn % job.chains;
    int2 corner = {band * EDGE<W>, static_cast<int>(chain % job.groups) * GROUP};
    strided<T> x = job.x, t = job.t;
    x.data = member_of(x.data, job.apart[0], chain / job.groups);
    t.data = member_of(t.data, job.apart[1], chain / job.groups);
    if (job.upper) {
        reverse(x, false);
        reverse(t, true);
    }

    W result[4];
#pragma unroll
    for (int e = 0; e < 4; e++)
        result[e] =
            converted<W>(entry_or_zero(x, corner.x + band_entry(e).x, corner.y + band_entry(e).y));
    diagonal.load(t, corner.x, job.unit);
    int ready = 0;
    subtract_band(
        result, tile, x, corner, corner.x, [&](int row, int k) { return entry_or_zero(t, row, k); },
        [&](T entry, int, int) { return conjugate(converted<W>(entry), t.conjugated); },
        [&](int k) {
            if (k / EDGE<W> >= ready)
                ready = await_bands(finished, k / EDGE<W> + 1, band, message);
        });

    auto store = [&](int row, int col, W value) {
        if (corner.x + row < x.rows && corner.y + col < x.cols)
            x(corner.x + row, corner.y + col) = converted<T>(value * diagonal.inverses[row]);
    };
    if (x.cols - corner.y <= BAND_THREADS<W> / 32)
        substitute_by_rows(result, tile, diagonal, x.cols - corner.y, store);
    else
        substitute_by_strips(result, tile, diagonal, store);
    announce(finished, band + 1);
}

template <typename T>
cudaError_t solve(const task *work, scratch space, cudaStream_t stream) {
    using W = in_double<T>;
    int64_t bands = ceil_div(work->out.rows, EDGE<W>), groups = ceil_div(work->out.cols, GROUP);
    int64_t chains = groups * max64(work->count, 1);
    int64_t most = min64(space.bytes / sizeof(int) - 1, INT_MAX / bands);
    cudaError_t error = cudaSuccess;
    for (int64_t first = 0; first < chains && !error; first += most) {
        solve_job<T> job = {strided<T>(work->out),
                            strided<T>(work->in[0]),
                            work->upper,
                            work->unit,
                            {work->apart[0], work->apart[1]},
                            static_cast<int>(groups),
                            static_cast<int>(min64(most, chains - first)),
                            first,
                            reinterpret_cast<int *>(space.data)};
        error = cudaMemsetAsync(space.data, 0, (job.chains + 1) * sizeof(int), stream);
        if (!error)
            error = launch(solve_kernel<T>, static_cast<unsigned>(bands * job.chains),
                           BAND_THREADS<W>, 0, stream, job);
    }
    return error;
}

} // namespace

cudaError_t tl_launch_solve(const task *work, scratch space, cudaStream_t stream) {
    return with_type(work->out.type,
                     [&](auto zero) { return solve<decltype(zero)>(work, space, stream); });
}
