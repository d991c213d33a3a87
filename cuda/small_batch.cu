// Batches of small matrices. Some lanes of a warp take a matrix, so a warp may hold several.
//
//       lane 0   x              potrf keeps each lane's rows in registers. A finished column goes
//       lane 1   x x            through shared memory to all lanes, which subtract it.
//       lane 2   x x x
//       lane 3   x x x x        potrs has a square of the factor in shared memory, and a lane has
//       lane 4   x              one row of up to GROUP right-hand sides. Unknowns go by shuffles.
//       ..       (next matrix)
#include "launch.cuh"
#include "shared_tile.cuh"

namespace {

constexpr int THREADS = 64, GROUP = 4, ENOUGH_BLOCKS = 8192;

template <typename T>
struct batch_job {
    strided<T> out, factor;
    spacing apart[2];
    int64_t count;
    int *info;
};

// A square by columns, or its lower triangle. The pitch lets 16 bytes be read at once.
template <typename T, int ORDER, int LANES = ORDER>
struct alignas(16) small_square {
    T columns[ORDER][ORDER + (sizeof(T) == 4 ? 4 : 2)];
    // Squares that one warp reads at once start in different banks.
    char stagger[LANES < 32 ? LANES * sizeof(T) : 16];

    // Calls visit(entry here, entry in `m`) with neighbouring lanes along the lines of `m`.
    template <typename Visit>
    __device__ void pair_with(const strided<T> &m, bool lower, Visit visit) {
        bool by_rows = m.col_step == 1;
        int64_t step = by_rows ? m.row_step : m.col_step;
#pragma unroll
        for (int part = 0; part < ORDER; part += LANES) {
            int along = part + static_cast<int>(threadIdx.x % LANES);
            int lines = along >= (by_rows ? m.cols : m.rows) ? 0 : by_rows ? m.rows : m.cols;
            int begin = lower && by_rows ? along : 0;
            int end = lower && !by_rows ? min(lines, along + 1) : lines;
            int first = lower && by_rows ? part : 0,
                last = lower && !by_rows ? part + LANES : ORDER;
            T *there = m.data + along + first * step;
            T *here = by_rows ? &columns[along][first] : &columns[first][along];
            __builtin_assume(__isGlobal(there));
#pragma unroll 1
            for (int line = first; line < last; line += 4)
#pragma unroll
                for (int i = 0; i < 4; i++, there += step) {
                    if (line + i >= begin && line + i < end)
                        visit(*here, *there);
                    here += by_rows ? 1 : sizeof columns[0] / sizeof(T);
                }
        }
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

template <typename T, int ORDER, int LANES, int BLOCK>
__global__ void __launch_bounds__(BLOCK) factor_kernel(const batch_job<T> job) {
    constexpr int PARTS = ORDER / LANES;
    __shared__ small_square<T, ORDER, LANES> squares[BLOCK / LANES];
    auto &l = squares[threadIdx.x / LANES];
    int lane = static_cast<int>(threadIdx.x % LANES), info = 0;
    int64_t index = blockIdx.x * int64_t{BLOCK / LANES} + threadIdx.x / LANES;
    strided<T> a = member(job.out, job.apart[0], index, job.count);
    l.load(a, true);
    // Entries above the diagonal or past the order are whatever was there, and affect no others.
    T rows[PARTS][ORDER];
    real<T> own_pivots[PARTS] = {};
#pragma unroll
    for (int i = 0; i < PARTS * ORDER; i++)
        if (int part = i / ORDER, j = i % ORDER; j / LANES <= part)
            rows[part][j] = l.columns[j][part * LANES + lane];
#pragma unroll
    for (int j = 0; j < ORDER; j++) {
        if (j >= job.out.cols)
            break;
        real<T> pivot = from_lane(real_part(rows[j / LANES][j]), j % LANES, LANES);
        real<T> scale = inverse_root(pivot);
        if (!(pivot > 0) && !info)
            info = j + 1;
        if (lane == j % LANES)
            own_pivots[j / LANES] = pivot;
#pragma unroll
        for (int part = j / LANES; part < PARTS; part++)
            l.columns[j][part * LANES + lane] = rows[part][j] = rows[part][j] * scale;
        __syncwarp();
#pragma unroll
        for (int k = j + 1; k < ORDER; k++) {
            T entry = l.columns[j][k];
#pragma unroll
            for (int part = k / LANES; part < PARTS; part++)
                rows[part][k] = add_product(rows[part][k], -rows[part][j], entry);
        }
    }
    __syncwarp();
#pragma unroll
    for (int part = 0; part < PARTS; part++)
        l.columns[part * LANES + lane][part * LANES + lane] = T{sqrt(own_pivots[part])};
    __syncwarp();
    l.pair_with(a, true, [](T &here, T &there) { there = here; });
    if (lane == 0 && a.rows)
        job.info[index] = info;
}

template <int ORDER, typename T>
__device__ strided<T> square_at(strided<T> m, int row, int col) {
    m.data += row * m.row_step + col * m.col_step;
    m.rows = min(ORDER, m.rows - row);
    m.cols = min(ORDER, m.cols - col);
    return m;
}

// One sweep for SIDES columns of `b`, a square at a time. `l` keeps a factor that is a single
// square.
template <bool BACKWARD, int SIDES, typename T, int ORDER>
__device__ void sweep(small_square<T, ORDER> &l, const strided<T> &factor, const strided<T> &b) {
    int lane = static_cast<int>(threadIdx.x % ORDER), order = factor.cols;
    int step = BACKWARD ? -ORDER : ORDER, start = BACKWARD ? (order - 1) / ORDER * ORDER : 0;
    bool conjugated = factor.conjugated != BACKWARD;
    auto entry = [&](int j) {
        return conjugate(BACKWARD ? l.columns[lane][j] : l.columns[j][lane], !conjugated);
    };
    auto read = [&](T(&values)[SIDES], int top) {
#pragma unroll
        for (int side = 0; side < SIDES; side++)
            values[side] = top + lane < b.rows && side < b.cols ? b(top + lane, side) : T{};
    };
    for (int top = start; top >= 0 && top < order; top += step) {
        T values[SIDES], known[SIDES];
        read(values, top);
        for (int earlier = start; earlier != top; earlier += step) {
            read(known, earlier);
            l.load(square_at<ORDER>(factor, max(top, earlier), min(top, earlier)), false);
            for (int j = 0; j < min(ORDER, order - earlier); j++)
#pragma unroll
                for (int side = 0; side < SIDES; side++)
                    values[side] =
                        add_product(values[side], -from_lane(known[side], j, ORDER), entry(j));
        }
        if (order > ORDER)
            l.load(square_at<ORDER>(factor, top, top), true);
        bool inside = top + lane < b.rows;
        T inverse = inside ? conjugate(reciprocal(l.columns[lane][lane]), conjugated) : T{};
        for (int count = min(ORDER, order - top), i = 0; i < count; i++) {
            int j = BACKWARD ? count - 1 - i : i;
            T multiplier = entry(j);
#pragma unroll
            for (int side = 0; side < SIDES; side++) {
                T solved = from_lane(values[side] * inverse, j, ORDER);
                if (BACKWARD ? lane < j : lane > j)
                    values[side] = add_product(values[side], -solved, multiplier);
            }
        }
#pragma unroll
        for (int side = 0; side < SIDES; side++)
            if (inside && side < b.cols)
                b(top + lane, side) = values[side] * inverse;
    }
}

template <typename T, int ORDER, int SIDES>
__global__ void __launch_bounds__(THREADS) solve_kernel(const batch_job<T> job) {
    __shared__ small_square<T, ORDER> squares[THREADS / ORDER];
    auto &l = squares[threadIdx.x / ORDER];
    strided<T> b = member(job.out, job.apart[0], own_index<ORDER>(), job.count);
    strided<T> factor = member(job.factor, job.apart[1], own_index<ORDER>(), job.count);
    if (factor.cols <= ORDER)
        l.load(factor, true);
    int sides = b.cols;
    T *first = b.data;
    for (int64_t side = blockIdx.y * SIDES; side < sides; side += gridDim.y * SIDES) {
        b.data = first + side * b.col_step;
        b.cols = static_cast<int>(sides - side);
        sweep<false, SIDES>(l, factor, b);
        sweep<true, SIDES>(l, factor, b);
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
    // Two rows a lane halve the reads of shared memory, which set the pace at this one size.
    constexpr int PARTS = sizeof(T) == 8 && ORDER == 32 ? 2 : 1;
    constexpr int LANES = ORDER / PARTS, BLOCK = THREADS / PARTS;
    if (work->kernel == KERNEL_POTRF_BATCH)
        return launch(factor_kernel<T, ORDER, LANES, BLOCK>, blocks_for(work->count, BLOCK / LANES),
                      BLOCK, 0, stream, job);
    // With few matrices, groups of right-hand sides go to blocks of their own.
    unsigned blocks = blocks_for(work->count, THREADS / ORDER);
    dim3 grid = {blocks, min(blocks_for(work->out.cols, GROUP), blocks_for(ENOUGH_BLOCKS, blocks))};
    return launch(work->out.cols == 1 ? solve_kernel<T, ORDER, 1> : solve_kernel<T, ORDER, GROUP>,
                  grid, THREADS, 0, stream, job);
}

} // namespace

cudaError_t tl_launch_small_batch(const task *work, cudaStream_t stream) {
    return with_type(work->out.type, [&](auto zero) {
        return launch_batch<decltype(zero), LARGEST_SMALL_ORDER>(work, stream);
    });
}
