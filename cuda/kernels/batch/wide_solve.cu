// Solves with a small factor and many right-hand sides.
//
//       x                lane 0  1  2  ..       A lane has one right-hand side in its registers, so
//       x x                   |  |  |           lanes exchange nothing. All of them read the same
//       x x x                 |  |  |           entry of the factor at once, from shared memory.
//       x x x x               |  |  |
#include "kernels/batch/small_square.cuh"

namespace {

constexpr int ORDER = LARGEST_SMALL_ORDER;

// Solves for one right-hand side. The diagonal of `l` holds the pivots' reciprocals.
template <typename T>
__device__ void substitute(T (&x)[ORDER], const small_square<T, ORDER> &l, int order, sweeps how) {
#pragma unroll
    for (int i = 0; i < ORDER; i++) {
        if (!how.forward || i >= order)
            break;
#pragma unroll
        for (int j = 0; j < i; j++)
            x[i] = add_product(x[i], -x[j], conjugate(l.columns[j][i]));
        x[i] = x[i] * l.columns[i][i];
    }
#pragma unroll
    for (int i = ORDER - 1; i >= 0; i--) {
        if (!how.backward || i >= order)
            continue;
        x[i] = x[i] * conjugate(l.columns[i][i]);
#pragma unroll
        for (int j = 0; j < i; j++)
            x[j] = add_product(x[j], -x[i], l.columns[j][i]);
    }
}

template <typename T>
__global__ void __launch_bounds__(ORDER)
    columns_kernel(const batch_job<T> job, unsigned groups, sweeps how) {
    __shared__ small_square<T, ORDER> l, rhs;
    const int lane = static_cast<int>(threadIdx.x);
    const member_views<T> member = job[blockIdx.x / groups];
    const strided<T> b =
        square_at<ORDER>(member.out, 0, static_cast<int>(blockIdx.x % groups) * ORDER);
    const bool conjugated = member.factor.conjugated; // then so are the columns, in passing
    l.start_loading(member.factor, true);
    rhs.load(b, false);
    if (lane < b.rows)
        l.columns[lane][lane] = how.unit ? T{1} : reciprocal(l.columns[lane][lane]);
    __syncwarp();
    T x[ORDER]; // anything past the order, or in a lane with no column
#pragma unroll
    for (int i = 0; i < ORDER; i++)
        x[i] = conjugate(rhs.columns[lane][i], conjugated);
    substitute(x, l, b.rows, how);
#pragma unroll
    for (int i = 0; i < ORDER; i++)
        rhs.columns[lane][i] = conjugate(x[i], conjugated);
    rhs.beside(b, false, [](T &here, T &there) { there = here; });
}

} // namespace

cudaError_t tl_launch_batch_wide_solve(const batch_args *work, cudaStream_t stream) {
    batch_args lower = *work;
    const sweeps how = make_lower(lower);
    const unsigned groups = blocks_for(work->out.cols, ORDER);
    return with_type(work->out.type, [&](auto zero) {
        using T = decltype(zero);
        return launch(columns_kernel<T>, blocks_for(work->count * groups, 1), ORDER, 0, stream,
                      batch_job<T>(&lower), groups, how);
    });
}
