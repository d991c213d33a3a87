// Products with a few columns, which run at the speed of memory: a Hermitian matrix from one of its
// triangles, the magnitudes of one, or any matrix that cuBLAS cannot address.
#include "band.cuh"

namespace {

template <typename T, typename X>
struct product_job {
    strided<X> out, x;
    strided<T> m;
    bool hermitian, plus, overwrite;
};

template <typename T, typename X, bool MAGNITUDES, typename W = in_double<X>>
__global__ void __launch_bounds__(BAND_THREADS<W>, 2) multiply_kernel(const product_job<T, X> job) {
    __shared__ column_tile<W> tile;
    int groups = (job.out.cols + GROUP - 1) / GROUP;
    int2 corner = {static_cast<int>(blockIdx.x / groups) * EDGE<W>,
                   static_cast<int>(blockIdx.x % groups) * GROUP};
    W negated[4] = {};
    subtract_band(
        negated, tile, job.x, corner, job.m.cols,
        [&](int row, int k) {
            bool mirrored = job.hermitian && k > row;
            return entry_or_zero(job.m, mirrored ? k : row, mirrored ? row : k);
        },
        [&](T stored, int row, int k) {
            auto entry = conjugate(converted<in_double<T>>(stored),
                                   job.m.conjugated != (job.hermitian && k > row));
            if (job.hermitian && k == row)
                entry = in_double<T>{real_part(entry)};
            if constexpr (MAGNITUDES)
                return magnitude(entry);
            else
                return entry;
        },
        [](int) {});
    for (int e = 0; e < 4; e++) {
        int row = corner.x + band_entry(e).x, col = corner.y + band_entry(e).y;
        if (row >= job.out.rows || col >= job.out.cols)
            continue;
        W old = job.overwrite ? W{} : converted<W>(job.out(row, col));
        job.out(row, col) = converted<X>(job.plus ? old - negated[e] : old + negated[e]);
    }
}

template <typename T, typename X, bool MAGNITUDES>
cudaError_t multiply(const task *work, cudaStream_t stream) {
    using W = in_double<X>;
    bool gemm = work->kernel == KERNEL_GEMM;
    product_job<T, X> job = {
        strided<X>(work->out),    strided<X>(gemm ? view_adjoint(work->in[1]) : work->in[1]),
        strided<T>(work->in[0]),  !gemm && !work->general,
        MAGNITUDES || work->plus, work->overwrite};
    return launch(multiply_kernel<T, X, MAGNITUDES>,
                  blocks_for(work->out.rows, EDGE<W>) * blocks_for(work->out.cols, GROUP),
                  BAND_THREADS<W>, 0, stream, job);
}

} // namespace

cudaError_t tl_launch_multiply(const task *work, cudaStream_t stream) {
    return with_type(work->in[0].type, [&](auto zero) {
        using T = decltype(zero);
        return work->kernel == KERNEL_ROW_SUMS ? multiply<T, double, true>(work, stream)
                                               : multiply<T, T, false>(work, stream);
    });
}
