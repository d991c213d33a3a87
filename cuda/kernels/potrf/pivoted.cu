// PIVOTED: a panel of LAPACK's pstrf in one cooperative launch, so the host sees no single pivot.
//
//     +--+--+----       A thread has every `threads`-th row. For each column j:
//     |  |j \           1. each block offers its largest remaining diagonal entry, and after a
//     |  |==+==p           barrier every block picks the same pivot p from the offers;
//     |  |  |  |\       2. rows and columns j and p are exchanged, and after a barrier
//     |  |==+==+        3. each row takes the panel's earlier columns off its entry in column j.
//        panel
#include "device/launch.cuh"

#include <cooperative_groups.h>

namespace {

constexpr int THREADS = 128, WARPS = THREADS / 32, MOST_BLOCKS = 256, WIDEST_PANEL = 128;

struct offer {
    double value;
    int row;
};

template <typename T>
struct pivoted_job {
    strided<T> a;
    int first, end;
    double tolerance, *squares;
    int *stop;
    offer *offers;
};

// The better pivot. As in LAPACK, the first of equals wins, and a NaN never does.
__device__ offer better(offer a, offer b) {
    return b.value > a.value || (b.value == a.value && b.row < a.row) ? b : a;
}

__device__ offer best_in_block(offer own) {
    __shared__ offer of_warps[WARPS];
    for (int step = 1; step < 32; step *= 2)
        own = better(own,
                     {__shfl_xor_sync(~0U, own.value, step), __shfl_xor_sync(~0U, own.row, step)});
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        of_warps[threadIdx.x / 32] = own;
    __syncthreads();
    for (const offer &other : of_warps)
        own = better(own, other);
    return own;
}

// Row i's part in the exchange. Row j takes the diagonal.
template <typename T>
__device__ void exchange(const pivoted_job<T> &job, int i, int j, offer pivot) {
    const int p = pivot.row, other = i == p ? j : i;
    if (i == j) {
        int *order = job.stop + 1, chosen = order[p];
        order[p] = order[j];
        order[j] = chosen;
        job.squares[p] = job.squares[j];
        job.a(p, p) = job.a(j, j);
        job.a(j, j) = T{static_cast<real<T>>(sqrt(pivot.value))};
    } else if (p != j) {
        T &first = job.a(max(i, j), min(i, j)), &second = job.a(max(other, p), min(other, p));
        const bool crosses = i > j && i <= p;
        const T to_first = conjugate(second, crosses), to_second = conjugate(first, crosses);
        first = to_first;
        second = to_second;
    }
}

template <typename T>
__device__ offer finish_entry(const pivoted_job<T> &job, const T *pivot_row, int i, int j,
                              real<T> inverse) {
    T sum = {};
    const double before = job.squares[i], diagonal = real_part(job.a(i, i));
    const T entry = job.a(i, j);
#pragma unroll 16
    for (int c = job.first; c < j; c++)
        sum = add_product(sum, job.a(i, c), pivot_row[c - job.first]);
    const T x = job.a(i, j) = (entry - sum) * inverse;
    job.squares[i] = before + real_part(add_product(T{}, x, x));
    return {diagonal - job.squares[i], i};
}

template <typename T>
__global__ void __launch_bounds__(THREADS) pivoted_kernel(const pivoted_job<T> job) {
    __shared__ T pivot_row[WIDEST_PANEL];
    const auto grid = cooperative_groups::this_grid();
    const int n = job.a.rows, own = static_cast<int>(grid.thread_rank()),
              threads = static_cast<int>(grid.size());
    const offer none = {-INFINITY, n};
    double limit = job.first ? job.squares[n] : 0;
    offer best = none;
    for (int i = job.first + own; i < n; i += threads) {
        job.squares[i] = 0;
        if (!job.first)
            job.stop[i + 1] = i + 1;
        best = better(best, {real_part(job.a(i, i)), i});
    }
    // LAPACK's real routines start their first search from a(1,1), so a NaN there stops them.
    const bool stopped = !IS_COMPLEX<T> && !job.first && isnan(real_part(job.a(0, 0)));
    int j = job.first;
    for (; j < job.end && !stopped; j++) {
        best = best_in_block(best);
        if (threadIdx.x == 0)
            job.offers[blockIdx.x] = best;
        grid.sync();
        for (unsigned block = threadIdx.x; block < gridDim.x; block += THREADS)
            best = better(best, job.offers[block]);
        best = best_in_block(best);
        if (!(best.value > limit))
            break;
        if (j == 0)
            limit = job.tolerance >= 0 ? job.tolerance
                                       : n * best.value * (IS_SINGLE<T> ? 0x1p-24 : 0x1p-53);
        for (int i = own; i < n; i += threads)
            exchange(job, i, j, best);
        const auto inverse = static_cast<real<T>>(rsqrt(best.value));
        grid.sync();
        if (int c = job.first + static_cast<int>(threadIdx.x); c < j)
            pivot_row[threadIdx.x] = job.a(j, c);
        __syncthreads();
        best = none;
        for (int i = j + 1 + own; i < n; i += threads)
            best = better(best, finish_entry(job, pivot_row, i, j, inverse));
    }
    if (own != 0)
        return;
    *job.stop = j < job.end ? j + 1 : 0;
    if (!job.first)
        job.squares[n] = limit;
    if (j > 0 && j < job.end && isfinite(best.value))
        job.a(j, j) = T{static_cast<real<T>>(best.value)};
}

} // namespace

cudaError_t tl_launch_pivoted(const pivoted_args *work, scratch space, cudaStream_t stream) {
    int device = 0, multiprocessors = 0;
    cudaError_t error = cudaGetDevice(&device);
    if (!error)
        error = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
    if (error || range_length(work->cols) > WIDEST_PANEL)
        return error ? error : cudaErrorInvalidValue;
    int64_t most = min64(min64(multiprocessors, MOST_BLOCKS),
                         space.bytes / static_cast<int64_t>(sizeof(offer)));
    cudaLaunchAttribute together = {};
    together.id = cudaLaunchAttributeCooperative;
    together.val.cooperative = 1;
    cudaLaunchConfig_t config = {
        static_cast<unsigned>(min64(most, ceil_div(work->a.rows, THREADS))),
        THREADS,
        0,
        stream,
        &together,
        1};
    return with_type(work->a.type, [&](auto zero) {
        using T = decltype(zero);
        const pivoted_job<T> job = {strided<T>(work->a),
                                    static_cast<int>(work->cols.begin),
                                    static_cast<int>(work->cols.end),
                                    work->tolerance,
                                    work->sums,
                                    work->state,
                                    reinterpret_cast<offer *>(space.data)};
        // A process may have only part of the card, as under MPS. Fewer blocks give the same bits.
        while ((error = cudaLaunchKernelEx(&config, pivoted_kernel<T>, job)) ==
                   cudaErrorCooperativeLaunchTooLarge &&
               (config.gridDim.x /= 2))
            cudaGetLastError();
        return error;
    });
}
