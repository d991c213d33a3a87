// Batches of small matrices. ORDER lanes take a matrix, a row each, so a warp may hold several.
#include "launch.cuh"
#include "shared_tile.cuh"

namespace {

constexpr int THREADS = 64;

template <typename T>
struct batch_job {
    strided<T> out, factor;
    spacing apart[2];
    int64_t count;
    int *info;
};

// A square by columns, or its lower triangle. The even pitch lets two entries be read at once.
template <typename T, int ORDER>
struct alignas(16) small_square {
    T columns[ORDER][ORDER + 2];

    // Calls visit(entry here, entry in `m`) with neighbouring lanes along the lines of `m`.
    template <typename Visit>
    __device__ void pair_with(const strided<T> &m, bool lower, Visit visit) {
        int lane = static_cast<int>(threadIdx.x % ORDER);
        bool by_rows = m.col_step == 1;
        int lines = lane >= (by_rows ? m.cols : m.rows) ? 0 : by_rows ? m.rows : m.cols;
        T *there = m.data + lane;
#pragma unroll 4
        for (int line = 0; line < ORDER; line++, there += by_rows ? m.row_step : m.col_step)
            if (line < lines && (!lower || (by_rows ? lane <= line : line <= lane)))
                visit(by_rows ? columns[lane][line] : columns[line][lane], *there);
    }

    __device__ void load(const strided<T> &m, bool lower) {
        __syncwarp();
        pair_with(m, lower,
                  [](T &here, T &there) { copy_async<sizeof(T)>(&here, &there, sizeof(T)); });
        commit_copies();
        await_copies<0>();
    }
};

// Lanes past the end of the batch take part in the shuffles, with an empty matrix.
template <typename T>
__device__ strided<T> member(strided<T> m, spacing apart, int64_t index, int64_t count) {
    if (index < count)
        m.data = member_of(m.data, apart, index);
    else
        m.rows = 0;
    return m;
}

template <int ORDER>
__device__ int64_t own_index() {
    return blockIdx.x * int64_t{THREADS / ORDER} + threadIdx.x / ORDER;
}

template <typename T, int ORDER>
__global__ void __launch_bounds__(THREADS) factor_kernel(const batch_job<T> job) {
    __shared__ small_square<T, ORDER> squares[THREADS / ORDER];
    auto &l = squares[threadIdx.x / ORDER];
    int lane = static_cast<int>(threadIdx.x % ORDER), info = 0;
    strided<T> a = member(job.out, job.apart[0], own_index<ORDER>(), job.count);
    l.load(a, true);
    T row[ORDER];
    real<T> own_pivot = 0;
#pragma unroll
    for (int j = 0; j < ORDER; j++)
        row[j] = j <= lane && lane < a.rows ? l.columns[j][lane] : T{};
#pragma unroll
    for (int j = 0; j < ORDER; j++) {
        if (j >= job.out.cols)
            break;
        real<T> pivot = from_lane(real_part(row[j]), j, ORDER);
        if (!(pivot > 0) && !info)
            info = j + 1;
        if (lane == j)
            own_pivot = pivot;
        l.columns[j][lane] = row[j] = row[j] * inverse_root(pivot);
        __syncwarp();
#pragma unroll
        for (int k = j + 1; k < ORDER; k++)
            row[k] = add_product(row[k], -row[j], l.columns[j][k]);
    }
    __syncwarp();
    l.columns[lane][lane] = T{sqrt(own_pivot)};
    __syncwarp();
    l.pair_with(a, true, [](T &here, T &there) { there = here; });
    if (lane == 0 && a.rows)
        job.info[own_index<ORDER>()] = info;
}

template <int ORDER, typename T>
__device__ strided<T> square_at(strided<T> m, int row, int col) {
    m.data += row * m.row_step + col * m.col_step;
    m.rows = min(ORDER, m.rows - row);
    m.cols = min(ORDER, m.cols - col);
    return m;
}

// One sweep for one right-hand side, a square at a time. `l` keeps a factor that is a single
// square.
template <bool BACKWARD, typename T, int ORDER>
__device__ void sweep(small_square<T, ORDER> &l, const strided<T> &factor, const strided<T> &b,
                      int col) {
    int lane = static_cast<int>(threadIdx.x % ORDER), order = factor.cols;
    int step = BACKWARD ? -ORDER : ORDER, start = BACKWARD ? (order - 1) / ORDER * ORDER : 0;
    auto subtract = [&](T value, T solved, int j) {
        T entry = BACKWARD ? l.columns[lane][j] : l.columns[j][lane];
        return add_product(value, -solved, conjugate(entry, factor.conjugated == BACKWARD));
    };
    for (int top = start; top >= 0 && top < order; top += step) {
        bool inside = top + lane < b.rows;
        T value = inside ? b(top + lane, col) : T{};
        for (int earlier = start; earlier != top; earlier += step) {
            T known = earlier + lane < b.rows ? b(earlier + lane, col) : T{};
            l.load(square_at<ORDER>(factor, max(top, earlier), min(top, earlier)), false);
            for (int j = 0; j < min(ORDER, order - earlier); j++)
                value = subtract(value, from_lane(known, j, ORDER), j);
        }
        if (order > ORDER)
            l.load(square_at<ORDER>(factor, top, top), true);
        real<T> inverse = inside ? 1 / real_part(l.columns[lane][lane]) : 0;
        for (int count = min(ORDER, order - top), i = 0; i < count; i++) {
            int j = BACKWARD ? count - 1 - i : i;
            T solved = from_lane(value * inverse, j, ORDER);
            if (BACKWARD ? lane < j : lane > j)
                value = subtract(value, solved, j);
        }
        if (inside)
            b(top + lane, col) = value * inverse;
    }
}

template <typename T, int ORDER>
__global__ void __launch_bounds__(THREADS) solve_kernel(const batch_job<T> job) {
    __shared__ small_square<T, ORDER> squares[THREADS / ORDER];
    auto &l = squares[threadIdx.x / ORDER];
    strided<T> b = member(job.out, job.apart[0], own_index<ORDER>(), job.count);
    strided<T> factor = member(job.factor, job.apart[1], own_index<ORDER>(), job.count);
    if (factor.cols <= ORDER)
        l.load(factor, true);
    for (int col = 0; col < b.cols; col++) {
        sweep<false>(l, factor, b, col);
        sweep<true>(l, factor, b, col);
    }
}

template <typename T, int ORDER>
cudaError_t launch_batch(const task *work, cudaStream_t stream) {
    if constexpr (ORDER > 8)
        if (work->out.rows <= ORDER / 2)
            return launch_batch<T, ORDER / 2>(work, stream);
    batch_job<T> job = {strided<T>(work->out),
                        strided<T>(work->in[0]),
                        {work->apart[0], work->apart[1]},
                        work->count,
                        reinterpret_cast<int *>(work->info.data)};
    return launch(work->kernel == KERNEL_POTRF_BATCH ? factor_kernel<T, ORDER>
                                                     : solve_kernel<T, ORDER>,
                  blocks_for(work->count, THREADS / ORDER), THREADS, 0, stream, job);
}

} // namespace

cudaError_t tl_launch_small_batch(const task *work, cudaStream_t stream) {
    return with_type(work->out.type, [&](auto zero) {
        return launch_batch<decltype(zero), LARGEST_SMALL_ORDER>(work, stream);
    });
}
