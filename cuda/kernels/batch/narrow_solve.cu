// BATCH_TRSM and BATCH_POTRS with few right-hand sides. ORDER lanes take a matrix, so a warp may
// hold several.
//
//       lane 0   x              A square of the factor is in shared memory, and a lane has one row
//       lane 1   x x            of up to GROUP right-hand sides. Unknowns go by shuffles.
//       lane 2   x x x
//       lane 3   x x x x
//       lane 4   x
//       ..       (next matrix)
#include "kernels/batch/small_square.cuh"

namespace {

constexpr int THREADS = 64, GROUP = 4, ENOUGH_BLOCKS = 8192;

// Sweeps NRHS columns of `b`, a square at a time. `l` keeps a factor that is a single square.
template <bool BACKWARD, int NRHS, typename T, int ORDER>
__device__ void sweep(small_square<T, ORDER> &l, const strided<T> &factor, const strided<T> &b,
                      bool unit) {
    int lane = static_cast<int>(threadIdx.x % ORDER), order = factor.cols;
    int step = BACKWARD ? -ORDER : ORDER, start = BACKWARD ? (order - 1) / ORDER * ORDER : 0;
    bool conjugated = factor.conjugated != BACKWARD;
    auto entry = [&](int j) {
        return conjugate(BACKWARD ? l.columns[lane][j] : l.columns[j][lane], !conjugated);
    };
    auto read = [&](T(&values)[NRHS], int top) {
#pragma unroll
        for (int rhs = 0; rhs < NRHS; rhs++)
            values[rhs] = top + lane < b.rows && rhs < b.cols ? b(top + lane, rhs) : T{};
    };
    for (int top = start; top >= 0 && top < order; top += step) {
        T values[NRHS], known[NRHS];
        read(values, top);
        for (int earlier = start; earlier != top; earlier += step) {
            read(known, earlier);
            l.load(square_at<ORDER>(factor, max(top, earlier), min(top, earlier)), false);
            for (int j = 0; j < min(ORDER, order - earlier); j++)
#pragma unroll
                for (int rhs = 0; rhs < NRHS; rhs++)
                    values[rhs] =
                        add_product(values[rhs], -from_lane(known[rhs], j, ORDER), entry(j));
        }
        if (order > ORDER)
            l.load(square_at<ORDER>(factor, top, top), true);
        bool inside = top + lane < b.rows;
        T inverse =
            inside && !unit ? conjugate(reciprocal(l.columns[lane][lane]), conjugated) : T{1};
        for (int count = min(ORDER, order - top), i = 0; i < count; i++) {
            int j = BACKWARD ? count - 1 - i : i;
            T multiplier = entry(j);
#pragma unroll
            for (int rhs = 0; rhs < NRHS; rhs++) {
                T solved = from_lane(values[rhs] * inverse, j, ORDER);
                if (BACKWARD ? lane < j : lane > j)
                    values[rhs] = add_product(values[rhs], -solved, multiplier);
            }
        }
#pragma unroll
        for (int rhs = 0; rhs < NRHS; rhs++)
            if (inside && rhs < b.cols)
                b(top + lane, rhs) = values[rhs] * inverse;
    }
}

template <typename T, int ORDER, int NRHS>
__global__ void __launch_bounds__(THREADS) solve_kernel(const batch_job<T> job, sweeps how) {
    __shared__ small_square<T, ORDER> squares[THREADS / ORDER];
    auto &l = squares[threadIdx.x / ORDER];
    int64_t index = blockIdx.x * int64_t{THREADS / ORDER} + threadIdx.x / ORDER;
    member_views<T> member = job[min(index, job.count - 1)];
    strided<T> b = member.out, factor = member.factor;
    // Lanes past the end of the batch take part in the shuffles, with no rows.
    if (index >= job.count)
        b.rows = factor.rows = 0;
    if (factor.cols <= ORDER)
        l.load(factor, true);
    for (int64_t rhs = blockIdx.y * NRHS; rhs < member.out.cols; rhs += gridDim.y * NRHS) {
        b.data = member.out.data + rhs * b.col_step;
        b.cols = static_cast<int>(member.out.cols - rhs);
        if (how.forward)
            sweep<false, NRHS>(l, factor, b, how.unit);
        if (how.backward)
            sweep<true, NRHS>(l, factor, b, how.unit);
    }
}

template <typename T, int ORDER>
cudaError_t launch_solve(batch_args work, cudaStream_t stream) {
    const sweeps how = make_lower(work);
    // With few matrices, groups of right-hand sides go to blocks of their own.
    unsigned blocks = blocks_for(work.count, THREADS / ORDER);
    dim3 grid = {blocks, min(blocks_for(work.out.cols, GROUP), blocks_for(ENOUGH_BLOCKS, blocks))};
    return launch(work.out.cols == 1 ? solve_kernel<T, ORDER, 1> : solve_kernel<T, ORDER, GROUP>,
                  grid, THREADS, 0, stream, batch_job<T>(&work), how);
}

} // namespace

cudaError_t tl_launch_batch_narrow_solve(const batch_args *work, cudaStream_t stream) {
    // Matrices that share a warp must have one order.
    int64_t order = work->sizes.orders ? int64_t{LARGEST_SMALL_ORDER} : work->out.rows;
    return with_type(work->out.type, [&](auto zero) {
        return with_edge<LARGEST_SMALL_ORDER>(order, [&](auto edge) {
            return launch_solve<decltype(zero), edge.value>(*work, stream);
        });
    });
}
