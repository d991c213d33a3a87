// ROTATE in one launch. core/rotations.h has the arithmetic.
//
//         L              X
//     +--+             +----+      A block takes a band of 64 rows, LANES threads to a row, and
//     |\ |             |    |      keeps their part of X in registers. It passes over L from the
//     +--+--+          +----+      left, with the rotations that the bands above have published.
//     |->|\ |          |    |      On reaching the diagonal it leads: it derives one rotation for
//     +--+--+--+       +----+      each column, and each warp publishes its own rows' and leaves.
//     |->|->|\ |       |    |      So L is read and written once, and only the leader's steps are
//     +--+--+--+       +----+      on the critical path.
#include "core/rotations.h"
#include "device/grid/counters.cuh"
#include "device/launch.cuh"

namespace {

// L comes COLS columns at a time, and a row's lanes take them in turn.
constexpr int BAND = 64, LANES = 4, THREADS = BAND * LANES, WARP_ROWS = 32 / LANES;
constexpr int COLS = 8, SHARE = COLS / LANES;
static_assert(LANES == COEFFICIENTS, "each lane publishes one coefficient");

// Neighbouring threads have the same lane of two rows. They read the same 16 bytes of shared
// memory, which halves the cycles that a warp's read takes.
constexpr int LANE_STEP = 2, LANE_BITS = (LANES - 1) * LANE_STEP;

__device__ int own_lane() {
    return static_cast<int>(threadIdx.x) / LANE_STEP % LANES;
}

__device__ int own_row() {
    return static_cast<int>(threadIdx.x / (LANES * LANE_STEP) * LANE_STEP +
                            threadIdx.x % LANE_STEP);
}

template <typename T>
__device__ T from_own_row(T x, int lane) {
    return from_lane(x, static_cast<int>(threadIdx.x % 32 & ~LANE_BITS) + lane * LANE_STEP);
}

template <typename T>
struct rotation_job {
    strided<T> l, x, published;
    int rank, offset;
    bool lower, plus, guarded;
    int *info, *next_band, *progress;
};

// Each lane has EACH of a row's entries of X, or at rank 1 its own copy of the only one.
template <typename T, int EACH>
struct band_memory {
    static constexpr int RANK = EACH == 1 ? 1 : LANES * EACH;

    alignas(16) T rows[COLS][RANK];
    alignas(16) T by[COLS][COEFFICIENTS];
    pack<T, 2> sizes[COLS]; // a pivot, and its row's squared length
    int message;

    // A lane's entries come in pairs, which it reads together from banks of their own.
    __device__ static int place(int e) {
        return EACH == 1 ? 0 : e / 2 * 2 * LANES + own_lane() * 2 + e % 2;
    }
};

template <typename T, int EACH>
__device__ T inner_product(const T (&a)[EACH], const T (&b)[EACH]) {
    T sums[4] = {};
#pragma unroll
    for (int e = 0; e < EACH; e++)
        sums[e % 4] = add_product(sums[e % 4], a[e], b[e]);
    if (EACH == 1)
        return sums[0];
    T sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
#pragma unroll
    for (int step = 1; step < LANES; step *= 2)
        sum = sum + from_own_row(sum, own_lane() ^ step);
    return sum;
}

// a x + b y for a real b, rounded alike wherever it is inlined: a downdate's trial must foretell
// every bit.
template <typename Real>
__device__ Real combine(Real a, Real x, Real b, Real y) {
    return fma(a, x, b * y);
}
template <typename Real>
__device__ complex<Real> combine(complex<Real> a, complex<Real> x, complex<Real> b,
                                 complex<Real> y) {
    return add_product(y * b.re, x, conjugate(a));
}

// Turns `pivot` onto the real axis, and returns the factor of magnitude 1 that does so.
template <typename Real>
__device__ Real take_phase(Real &) {
    return 1;
}
template <typename Real>
__device__ complex<Real> take_phase(complex<Real> &pivot) {
    complex<Real> turn{1};
    if (__builtin_expect(pivot.im != 0, false))
        if (const Real size = hypot(pivot.re, pivot.im); !isinf(size)) {
            turn = {pivot.re / size, -pivot.im / size};
            pivot = complex<Real>{size};
        }
    return turn;
}

template <typename Real>
struct rotation {
    Real by[COEFFICIENTS], pivot;
};

// Derives a rotation for any pivot `a` and squared length. Reports `index` if the new one is bad.
template <typename Real>
__device__ __noinline__ rotation<Real> derive_carefully(Real a, Real length, bool plus, int *info,
                                                        int index) {
    Real square = fma(a, a, plus ? length : -length);
    Real inverse = copysign(inverse_root(square), a), of_entry = plus ? inverse : 1 / a;
    Real tiny = IS_SINGLE<Real> ? FLT_MIN : DBL_MIN;
    if (info && (isnan(square) || (!plus && square <= 0)))
        if (volatile int &first = *info; !first || index < first)
            first = index;
    if (length == 0 || isinf(a) || (plus && square < tiny))
        return {{1, 0, 0, 0}, a};
    return {{a * inverse, plus ? inverse : -inverse, of_entry / fma(square, inverse, a), of_entry},
            square * inverse};
}

// 1 / x from a guess that is good to 20 bits.
template <typename Real>
__device__ Real refined_reciprocal(Real x, Real guess) {
    Real error = fma(-x, guess, Real{1});
    return fma(guess, fma(error, error, error), guess);
}

// Derives a rotation quickly: the root and both divisions overlap, and none has a branch.
template <typename Real>
__device__ rotation<Real> derive(Real a, Real length, bool plus, int *info, int index) {
    Real square = fma(a, a, plus ? length : -length), inverse = ordinary_inverse_root(square);
    Real guess = rough_reciprocal(fma(square, rough_inverse_root(square), a));
    Real of_entry = plus ? inverse : refined_reciprocal(a, rough_reciprocal(a));
    rotation<Real> r = {{a * inverse, plus ? inverse : -inverse,
                         of_entry * refined_reciprocal(fma(square, inverse, a), guess), of_entry},
                        square * inverse};
    if (__builtin_expect(!(is_ordinary(square) & is_ordinary(a) & is_ordinary(length)), false))
        r = derive_carefully(a, length, plus, info, index);
    return r;
}

template <typename Real>
__device__ Real load_published(const Real &x) {
    return __ldcg(&x);
}
template <typename Real>
__device__ complex<Real> load_published(const complex<Real> &x) {
    return {__ldcg(&x.re), __ldcg(&x.im)};
}

// A thread's part in its band. Where L is a conjugate, X is conjugated instead.
template <typename T, int EACH>
struct band_thread {
    using Memory = band_memory<T, EACH>;

    Memory &memory;
    const rotation_job<T> &job;
    const int top, lane = own_lane(), row = top + own_row();
    const int reach = row >= job.l.rows ? 0 : job.lower ? min(job.l.cols, row + 1) : job.l.cols;
    T x[EACH] = {}, coming[SHARE] = {};

    // Calls visit(register, entry of X) for those of the lane's that exist.
    template <typename Visit>
    __device__ void for_x(Visit visit) {
        const int rank = row < job.l.rows ? job.rank : 0;
        const int64_t steps[] = {job.x.col_step, (2 * LANES - 1) * job.x.col_step};
        T *entry = &job.x(row, memory.place(0));
#pragma unroll
        for (int e = 0; e < EACH; entry += steps[e++ % 2])
            if (memory.place(e) < rank)
                visit(x[e], *entry);
    }

    __device__ void load_columns(int left) {
#pragma unroll
        for (int i = 0, col = left + lane; i < SHARE; i++, col += LANES)
            coming[i] = col < reach ? job.l(row, col) : T{};
    }

    __device__ void fetch_rotations(int left, int &known) {
        const int needed = min(job.l.cols, left + COLS), col = static_cast<int>(threadIdx.x) % COLS;
        while (job.lower && threadIdx.x == 0 && known < needed &&
               (known = load_acquire(job.progress)) < needed)
            if (top - left > 4 * BAND) // all bands watch one counter, and this one is in no hurry
                __nanosleep(400);
        __syncthreads();
#pragma unroll
        for (int first = 0; first < Memory::RANK + COEFFICIENTS; first += THREADS / COLS) {
            const int e = first + static_cast<int>(threadIdx.x) / COLS, which = e - Memory::RANK;
            const bool exists =
                left + col < needed && (which < 0 ? e < job.rank : which < COEFFICIENTS);
            T value =
                exists ? load_published(job.published(left + col, which < 0 ? e : job.rank + which))
                       : T{};
            if (which < 0)
                memory.rows[col][e] = value;
            else if (which < COEFFICIENTS)
                memory.by[col][which] = value;
        }
        __syncthreads();
    }

    // The warps that take part in a leader's column. One that has just left still arrives.
    __device__ int threads_at(int col) const {
        return THREADS - (max(col - top - 1, 0) & -WARP_ROWS) * LANES;
    }

    // Returns the row's new entry in column `col`, whose rotation a leader first derives.
    template <bool LEADS>
    __device__ T rotate(int col, T old) {
        const int slot = col & (COLS - 1);
        const bool own = LEADS && row == col;
        if (own && (EACH > 1 || lane == 0)) {
#pragma unroll
            for (int e = 0; e < EACH; e++)
                memory.rows[slot][memory.place(e)] = x[e];
        }
        if (LEADS && (row ^ col) < WARP_ROWS) {
            real<T> length = real_part(inner_product(x, x));
            if (own && lane == 0)
                memory.sizes[slot] = {old, T{length}};
        }
        if (LEADS)
            barrier_sync(threads_at(col));
        pack<T, 2> size = LEADS ? memory.sizes[slot] : pack<T, 2>{};
        const T turn = take_phase(size.entries[0]);
        T along[EACH];
#pragma unroll
        for (int e = 0; e < EACH; e++)
            along[e] = memory.rows[slot][memory.place(e)];
        const T d = inner_product(x, along);
        rotation<real<T>> r = {};
        if (LEADS)
            r = derive(real_part(size.entries[0]), real_part(size.entries[1]), job.plus,
                       own && lane == 0 ? job.info : nullptr, job.offset + col + 1);
        T by[COEFFICIENTS];
#pragma unroll
        for (int e = 0; e < COEFFICIENTS; e++) {
            const bool of_old = e == KEPT || (e == OF_ENTRY && job.plus);
            by[e] = !LEADS ? memory.by[slot][e] : of_old ? turn * r.by[e] : T{r.by[e]};
            if (own && lane == 0)
                memory.by[slot][e] = by[e];
        }
        const T updated = combine(by[KEPT], old, by[ADDED], d);
        T weight = conjugate(-combine(by[OF_ENTRY], job.plus ? old : updated, by[OF_DOT], d));
        weight = LEADS && row <= col ? T{} : weight;
#pragma unroll
        for (int e = 0; e < EACH; e++)
            x[e] = add_product(x[e], along[e], weight);
        return own ? T{r.pivot} : updated;
    }

    // Rotates these columns. A follower's last may lie past `end`, and have rotations of zeros.
    template <bool LEADS>
    __device__ void pass(int begin, int end) {
        for (int left = begin, known = 0; left < end; left += COLS) {
            T entries[SHARE];
#pragma unroll
            for (int i = 0; i < SHARE; i++)
                entries[i] = coming[i];
            load_columns(left + COLS);
            if (!LEADS)
                fetch_rotations(left, known);
#pragma unroll 1
            for (int first = left; first < min(end, left + COLS); first += LANES) {
                const T given = entries[0];
                T result = given;
#pragma unroll
                for (int i = 1; i < SHARE; i++)
                    entries[i - 1] = entries[i];
#pragma unroll
                for (int turn = 0; turn < LANES && (!LEADS || first + turn < end); turn++) {
                    T updated = rotate<LEADS>(first + turn, from_own_row(given, turn));
                    result = lane == turn ? updated : result;
                }
                if (first + lane < reach)
                    job.l(row, first + lane) = result;
            }
        }
    }

    __device__ void run() {
        for_x([&](T &own, T &entry) { own = conjugate(entry, job.l.conjugated); });
        load_columns(0);
        const int leading = job.lower ? job.l.cols : 0, warp_top = row - row % WARP_ROWS,
                  end = min(leading, warp_top + WARP_ROWS);
        pass<false>(0, job.lower ? min(leading, top) : job.l.cols);
        __syncthreads();
        pass<true>(top, end);
        __syncwarp();
        for_x(
            [&](T &own, T &entry) { entry = conjugate(own, job.l.conjugated && row >= leading); });
        if (row < leading)
            job.x(row, job.rank + lane) = memory.by[row % COLS][lane];
        // Arriving orders these stores before the next warp's announcement.
        if (end < min(leading, top + BAND))
            barrier_arrive(threads_at(end));
        __syncwarp();
        if (threadIdx.x % 32 == 0 && warp_top < leading)
            raise_release(job.progress, end);
    }
};

template <typename T, int EACH>
__global__ void __launch_bounds__(THREADS, sizeof(T) * EACH > 128 ? 1 : 2)
    rotate_kernel(const __grid_constant__ rotation_job<T> job) {
    __shared__ band_memory<T, EACH> memory;
    int claimed = 0;
    if (threadIdx.x == 0)
        claimed = job.guarded && *job.info ? -1 : atomicAdd(job.next_band, 1);
    if (int top = block_broadcast(memory.message, claimed) * BAND; top >= 0)
        band_thread<T, EACH>{memory, job, top}.run();
}

} // namespace

cudaError_t tl_launch_rotate(const rotate_args *work, scratch space, cudaStream_t stream) {
    int *counters = reinterpret_cast<int *>(space.data);
    if (cudaError_t error = cudaMemsetAsync(counters, 0, 2 * sizeof(int), stream))
        return error;
    return with_type(work->l.type, [&](auto zero) {
        using T = decltype(zero);
        const bool derives = view_is_empty(work->rotations);
        const rotation_job<T> job = {strided<T>(work->l),
                                     strided<T>(work->x),
                                     strided<T>(derives ? work->x : work->rotations),
                                     static_cast<int>(work->x.cols) - COEFFICIENTS,
                                     static_cast<int>(work->offset),
                                     derives,
                                     !work->downdate,
                                     work->guarded,
                                     work->info,
                                     counters,
                                     counters + 1};
        return launch(job.rank == 1    ? rotate_kernel<T, 1>
                      : job.rank <= 16 ? rotate_kernel<T, 16 / LANES>
                                       : rotate_kernel<T, ROTATED_RANK / LANES>,
                      blocks_for(job.l.rows, BAND), THREADS, 0, stream, job);
    });
}
