// Products with a few columns, which run at the speed of memory: a Hermitian matrix from one of its
// triangles, the magnitudes of one, or any matrix that cuBLAS cannot address.
//
//       +---+
//       |   |\              A block's band of a Hermitian matrix runs along the stored rows up to
//       +---+---+           the diagonal, and from there down the stored columns, which stand for
//       | ->| + |\          their mirror image. band.cuh has the product.
//       +---+-|-+-+
//       |   | v | |
//       +---+---+-+
#include "device/block/band.cuh"

namespace {

template <typename T, typename X>
struct product_job {
    strided<X> out, x;
    strided<T> m;
    real<X> multiplier;
    bool hermitian, overwrite;
};

template <typename T, typename X, bool MAGNITUDES>
__global__ void __launch_bounds__(BAND_THREADS<X>, 2) multiply_kernel(const product_job<T, X> job) {
    __shared__ column_tile<X> tile;
    int groups = (job.out.cols + GROUP - 1) / GROUP;
    int2 corner = {static_cast<int>(blockIdx.x / groups) * EDGE<X>,
                   static_cast<int>(blockIdx.x % groups) * GROUP};
    X negated[4] = {};
    subtract_band(
        negated, tile, job.x, corner, job.m.cols,
        [&](int row, int k) {
            bool mirrored = job.hermitian && k > row;
            return entry_or_zero(job.m, mirrored ? k : row, mirrored ? row : k);
        },
        [&](T stored, int row, int k) {
            auto entry = conjugate(stored, job.m.conjugated != (job.hermitian && k > row));
            if (job.hermitian && k == row)
                entry = T{real_part(entry)};
            if constexpr (MAGNITUDES)
                return magnitude(converted<in_double<T>>(entry));
            else
                return entry;
        },
        [](int) {});
    for (int e = 0; e < 4; e++) {
        int row = corner.x + band_entry(e).x, col = corner.y + band_entry(e).y;
        if (row >= job.out.rows || col >= job.out.cols)
            continue;
        X old = job.overwrite ? X{} : job.out(row, col);
        job.out(row, col) = old - negated[e] * job.multiplier;
    }
}

// out += alpha m x
template <bool MAGNITUDES>
cudaError_t multiply(view out, view m, view x, double alpha, bool hermitian, bool overwrite,
                     cudaStream_t stream) {
    return with_type(m.type, [&](auto zero) {
        using T = decltype(zero);
        using X = std::conditional_t<MAGNITUDES, double, T>;
        product_job<T, X> job = {strided<X>(out), strided<X>(x),
                                 strided<T>(m),   static_cast<real<X>>(alpha),
                                 hermitian,       overwrite};
        return launch(multiply_kernel<T, X, MAGNITUDES>,
                      blocks_for(out.rows, EDGE<X>) * blocks_for(out.cols, GROUP), BAND_THREADS<X>,
                      0, stream, job);
    });
}

} // namespace

cudaError_t tl_launch_hemm(const hemm_args *work, cudaStream_t stream) {
    return multiply<false>(work->c, work->a, work->b, -1, true, false, stream);
}

cudaError_t tl_launch_row_sums(const row_sums_args *work, cudaStream_t stream) {
    return multiply<true>(work->sums, work->a, work->weights, 1, !work->general, false, stream);
}

cudaError_t tl_launch_gemm(const gemm_args *work, cudaStream_t stream) {
    return multiply<false>(work->c, work->a, view_adjoint(work->b), work->alpha, false,
                           work->overwrite, stream);
}
