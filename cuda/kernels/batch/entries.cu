// What batches do an entry at a time: BATCH_TRSM's alpha, and BATCH_LOGDET.
#include "kernels/batch/batch.cuh"

namespace {

constexpr int THREADS = 256, MOST_BLOCKS = 1 << 16;

template <typename T>
__global__ void __launch_bounds__(THREADS)
    scale_kernel(const batch_job<T> job, int64_t entries, T alpha, bool clear) {
    for (int64_t next = blockIdx.x * int64_t{THREADS} + threadIdx.x; next < job.count * entries;
         next += gridDim.x * int64_t{THREADS}) {
        strided<T> x = job[next / entries].out;
        x = x.runs_down() ? x : x.transposed();
        T &entry =
            x(static_cast<int>(next % entries % x.rows), static_cast<int>(next % entries / x.rows));
        entry = clear ? T{} : entry * alpha;
    }
}

// Each matrix gets `lanes` lanes of a warp.
template <typename T>
__global__ void __launch_bounds__(THREADS)
    logdet_kernel(const batch_job<T> job, double *logdets, int lanes) {
    int64_t index = (blockIdx.x * int64_t{THREADS} + threadIdx.x) / lanes;
    int lane = static_cast<int>(threadIdx.x) % lanes;
    double sum = 0;
    if (index < job.count) {
        strided<T> l = job[index].factor;
#pragma unroll 4
        for (int i = lane; i < l.rows; i += lanes)
            sum += log(magnitude(converted<in_double<T>>(l(i, i))));
    }
    for (int apart = lanes / 2; apart; apart /= 2)
        sum += from_lane(sum, lane ^ apart, lanes);
    if (index < job.count && lane == 0)
        logdets[index] = 2 * sum;
}

} // namespace

cudaError_t tl_launch_batch_scale(const batch_args *work, cudaStream_t stream) {
    int64_t entries = work->out.rows * work->out.cols;
    auto blocks =
        static_cast<unsigned>(min64(ceil_div(work->count * entries, THREADS), MOST_BLOCKS));
    return with_type(work->out.type, [&](auto zero) {
        using T = decltype(zero);
        T alpha = {};
        if constexpr (IS_COMPLEX<T>)
            alpha = {static_cast<real<T>>(work->alpha.re), static_cast<real<T>>(work->alpha.im)};
        else
            alpha = static_cast<T>(work->alpha.re);
        return launch(scale_kernel<T>, blocks, THREADS, 0, stream, batch_job<T>(work), entries,
                      alpha, number_is(work->alpha, 0));
    });
}

cudaError_t tl_launch_batch_logdet(const batch_args *work, cudaStream_t stream) {
    int lanes = 1;
    while (lanes < min64(32, work->in.rows))
        lanes *= 2;
    return with_type(work->in.type, [&](auto zero) {
        using T = decltype(zero);
        return launch(logdet_kernel<T>, blocks_for(work->count * lanes, THREADS), THREADS, 0,
                      stream, batch_job<T>(work), reinterpret_cast<double *>(work->results.data),
                      lanes);
    });
}
