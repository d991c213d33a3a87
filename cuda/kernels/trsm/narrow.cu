// A triangular solve with few right-hand sides, in one launch. Its time is that of reading the
// triangle, or of the chain from each band to the next, whichever is longer.
//
//       +----+                  A block takes a band of EDGE rows for up to 8 columns. Its 16 x 16
//       |    |\                 threads hold the next tile in registers while they wait for that
//       +----+----+             tile's unknowns. At the end they add up their sums, and a warp for
//       |    |    |\            each column substitutes with the diagonal tile, which has been in
//       +----+----+----+        shared memory since the start.
//       | -> | -> | -> |\  band
//       +----+----+----+-+
//
// Unknowns pass between blocks through a mailbox.
#include "device/block/shared_tile.cuh"
#include "device/grid/mailbox.cuh"
#include "kernels/trsm/system.cuh"

namespace {

constexpr int GRID = 16, THREADS = GRID * GRID;
static_assert(MOST_NRHS == THREADS / 32, "a warp substitutes for each right-hand side");
// Unknowns that one round of shuffles passes on, and tiles that are fetched to L2 ahead of use.
constexpr int AT_ONCE = 4, TILES_AHEAD = 2;

template <typename T>
constexpr int EACH = EDGE<T> / GRID;

template <typename T, int NRHS>
struct band_memory {
    // The diagonal tile's columns, each over minus its pivot: no division is left in the chain.
    T columns[EDGE<T>][EDGE<T> + 1];
    T reciprocals[EDGE<T>];
    T known[2][NRHS][EDGE<T>];
    T sums[NRHS][GRID / 2][EDGE<T> + 1];
    int message;
};

// Waits for COUNT entries, and copies them.
template <int COUNT, typename T>
__device__ void collect(T *target, const T *slots, bool urgent) {
    T entries[COUNT];
    for (;;) {
        bool missing = false;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            entries[i] = peek(slots + i);
            missing |= is_empty(entries[i]);
        }
        if (!missing)
            break;
        if (!urgent)
            __nanosleep(300);
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        target[i] = entries[i];
}

// A thread's entries of each tile in a band: rows `row` + 16 i and columns `col` + 16 j.
template <typename T>
struct tile_share {
    int row, col;
    T entries[EACH<T>][EACH<T>];

    // Neighbouring threads read along the triangle's lines.
    __device__ explicit tile_share(const strided<T> &t) {
        int along = static_cast<int>(threadIdx.x % GRID),
            line = static_cast<int>(threadIdx.x / GRID);
        row = t.runs_down() ? along : line;
        col = t.runs_down() ? line : along;
    }

    template <bool DIAGONAL>
    __device__ void load(const strided<T> &t, int top, int left) {
        const T *start = &t(top + row, left + col);
#pragma unroll
        for (int i = 0; i < EACH<T>; i++, start += GRID * t.row_step) {
            const T *next = start;
#pragma unroll
            for (int j = 0; j < EACH<T>; j++, next += GRID * t.col_step) {
                bool wanted = !DIAGONAL || col + GRID * j < row + GRID * i;
                entries[i][j] = wanted && top + row + GRID * i < t.rows ? *next : T{};
            }
        }
    }
};

template <typename T>
__device__ void prefetch_tile(const strided<T> &t, int top, int left) {
    constexpr int RUN = 128 / sizeof(T), RUNS = EDGE<T> / RUN;
    int along = static_cast<int>(threadIdx.x % RUNS) * RUN,
        line = static_cast<int>(threadIdx.x / RUNS);
    int row = top + (t.runs_down() ? along : line), col = left + (t.runs_down() ? line : along);
    if (line < EDGE<T> && left < top && row < t.rows)
        prefetch_to_l2(&t(row, col));
}

// Substitutes, with one row in every 32 for a lane. It leaves the unknowns times their pivots.
template <typename T, int PARTS>
__device__ void substitute(T (&values)[PARTS], const T (&columns)[EDGE<T>][EDGE<T> + 1]) {
    int lane = static_cast<int>(threadIdx.x % 32);
#pragma unroll
    for (int part = 0; part < PARTS; part++)
#pragma unroll
        for (int first = 0; first < 32; first += AT_ONCE) {
            T solved[AT_ONCE];
#pragma unroll
            for (int j = 0; j < AT_ONCE; j++)
                solved[j] = from_lane(values[part], first + j);
#pragma unroll
            for (int j = 0; j < AT_ONCE; j++) {
                const T *column = columns[32 * part + first + j];
#pragma unroll
                for (int i = j + 1; i < AT_ONCE; i++)
                    solved[i] = add_product(solved[i], solved[j], column[32 * part + first + i]);
#pragma unroll
                for (int below = part; below < PARTS; below++) {
                    T entry = column[32 * below + lane];
                    if (below > part || lane > first + j)
                        values[below] = add_product(values[below], solved[j], entry);
                }
            }
        }
}

// Leaves in `memory.sums` the parts of conj(T(band, :top)) times the unknowns before `top`.
template <typename T, int NRHS>
__device__ void multiply_band(band_memory<T, NRHS> &memory, tile_share<T> &share,
                              const strided<T> &t, const T *mailbox, int top, int nrhs) {
    int thread = static_cast<int>(threadIdx.x);
    T sums[NRHS][EACH<T>] = {};
    for (int left = 0; left < top; left += EDGE<T>) {
        auto &known = memory.known[left / EDGE<T> % 2];
        share.template load<false>(t, top, left);
        prefetch_tile(t, top, left + TILES_AHEAD * EDGE<T>);
        // The sums for columns that do not exist are of whatever is there, and are not used.
        constexpr int COUNT = (NRHS * EDGE<T> + THREADS - 1) / THREADS;
        if (int first = thread * COUNT; first < nrhs * EDGE<T>)
            collect<COUNT>(&known[first / EDGE<T>][first % EDGE<T>],
                           mailbox + int64_t{left} * NRHS + first, left + 3 * EDGE<T> >= top);
        __syncthreads();
#pragma unroll
        for (int index = 0; index < NRHS * EACH<T>; index++) {
            int rhs = index % NRHS, j = index / NRHS;
            T unknown = known[rhs][share.col + GRID * j];
#pragma unroll
            for (int i = 0; i < EACH<T>; i++)
                sums[rhs][i] = add_product(sums[rhs][i], unknown, share.entries[i][j]);
        }
    }
    // Two lanes of a warp have the same rows. Each adds up half of them.
    int partner = thread % 32 ^ (t.runs_down() ? GRID : 1);
    bool odd = share.col % 2;
#pragma unroll
    for (int index = 0; index < NRHS * EACH<T>; index += 2) {
        int rhs = index / EACH<T>, i = index % EACH<T>;
        T kept = odd ? sums[rhs][i + 1] : sums[rhs][i];
        T given = odd ? sums[rhs][i] : sums[rhs][i + 1];
        memory.sums[rhs][share.col / 2][share.row + GRID * (i + odd)] =
            kept + from_lane(given, partner);
    }
    __syncthreads();
}

// add_product conjugates the triangle. Where that is not wanted, B and X are conjugated too.
template <typename T, int NRHS>
__global__ void __launch_bounds__(THREADS, 2) narrow_kernel(const chain_job<T> job) {
    constexpr int PARTS = EDGE<T> / 32;
    auto &memory = dynamic_shared<band_memory<T, NRHS>>();
    int thread = static_cast<int>(threadIdx.x), lane = thread % 32, rhs = thread / 32;
    const chain_place<T> own(job, memory.message);
    const triangular_system<T> s = own.system;
    int top = own.band * EDGE<T>, first_rhs = own.group * NRHS;
    int nrhs = min(NRHS, s.x.cols - first_rhs), last_top = (s.x.rows - 1) / EDGE<T> * EDGE<T>;
    T *mailbox = reinterpret_cast<T *>(own.shared_by_chains) + int64_t{own.chain} * last_top * NRHS;

    tile_share<T> share(s.t);
    share.template load<true>(s.t, top, top);
    T values[PARTS];
#pragma unroll
    for (int part = 0; part < PARTS; part++) {
        int row = top + 32 * part + lane;
        values[part] = rhs < nrhs && row < s.x.rows ? s.x(row, first_rhs + rhs) : T{};
    }
    if (thread < EDGE<T>)
        memory.reciprocals[thread] = s.stored_reciprocal(top + thread);
    __syncthreads();
#pragma unroll
    for (int index = 0; index < EACH<T> * EACH<T>; index++) {
        int i = index % EACH<T>, j = index / EACH<T>, col = share.col + GRID * j;
        memory.columns[col][share.row + GRID * i] =
            -(share.entries[i][j] * memory.reciprocals[col]);
    }
    multiply_band(memory, share, s.t, mailbox, top, nrhs);
    if (rhs >= nrhs)
        return;
#pragma unroll
    for (int part = 0; part < PARTS; part++) {
        T partial[4] = {};
#pragma unroll
        for (int i = 0; i < GRID / 2; i++)
            partial[i % 4] = partial[i % 4] + memory.sums[rhs][i][32 * part + lane];
        values[part] = conjugate(values[part], !s.t.conjugated) -
                       ((partial[0] + partial[1]) + (partial[2] + partial[3]));
    }
    substitute(values, memory.columns);
#pragma unroll
    for (int part = 0; part < PARTS; part++) {
        int row = 32 * part + lane;
        values[part] = values[part] * conjugate(memory.reciprocals[row]);
        if (top < last_top)
            post(mailbox + int64_t{top} * NRHS + rhs * EDGE<T> + row, values[part]);
        if (top + row < s.x.rows)
            s.x(top + row, first_rhs + rhs) = conjugate(values[part], !s.t.conjugated);
    }
}

template <typename T, int NRHS>
cudaError_t solve(const batch_args *work, scratch space, cudaStream_t stream) {
    int64_t bands = ceil_div(work->out.rows, EDGE<T>);
    return launch_chains(narrow_kernel<T, NRHS>, THREADS, sizeof(band_memory<T, NRHS>), work, NRHS,
                         (bands - 1) * EDGE<T> * NRHS * sizeof(T), space, stream);
}

} // namespace

cudaError_t tl_prepare_narrow_solve(void) {
    cudaError_t error =
        allow_shared_bytes(narrow_kernel<float, MOST_NRHS>, sizeof(band_memory<float, MOST_NRHS>));
    return error ? error : for_each_type([](auto zero) {
        using T = decltype(zero);
        return allow_shared_bytes(narrow_kernel<T, FEW_NRHS>, sizeof(band_memory<T, FEW_NRHS>));
    });
}

cudaError_t tl_launch_narrow_solve(const batch_args *work, int nrhs, scratch space,
                                   cudaStream_t stream) {
    return with_type(work->out.type, [&](auto zero) {
        using T = decltype(zero);
        return (nrhs == 1          ? solve<T, 1>
                : nrhs == FEW_NRHS ? solve<T, FEW_NRHS>
                                   : solve<float, MOST_NRHS>)(work, space, stream);
    });
}
