// ROTATE in one launch. core/rotations.h has the arithmetic.
//
//         L              X
//     +--+             +----+      A block takes a band of 64 rows, and keeps their part of X in
//     |\ |             |    |      registers, LANES threads to a row. It passes over L from the
//     +--+--+          +----+      left, a tile at a time, with the rotations that the bands above
//     |->|\ |          |    |      have published. On reaching the diagonal it leads: it derives
//     +--+--+--+       +----+      one rotation for each column, and publishes them by the tile.
//     |->|->|\ |       |    |      So L is read and written once, and only the leader's steps are
//     +--+--+--+       +----+      on the critical path.
#include "core/rotations.h"
#include "counters.cuh"
#include "launch.cuh"

namespace {

constexpr int BAND = 64;

template <typename T>
struct rotation_job {
    strided<T> l, x, published;
    int rank, offset;
    bool lower, plus, guarded;
    int *info, *next_band, *progress;
};

template <typename T, int LANES, int EACH>
struct band_memory {
    static constexpr int RANK = LANES * EACH, THREADS = BAND * LANES;
    static constexpr int COLS = RANK > 16 || sizeof(T) > 8 ? 16 : 32, SHARE = COLS / LANES;

    alignas(16) T rows[COLS][RANK];
    alignas(16) real<T> by[COLS][COEFFICIENTS];
    real<T> pivots[COLS];
    T tile[COLS][BAND + 1];
    int message;

    // A lane's entries come in pairs, which it reads together from banks of their own.
    __device__ static int place(int e) {
        return LANES == 1 ? e
                          : e / 2 * 2 * LANES + static_cast<int>(threadIdx.x) % LANES * 2 + e % 2;
    }
};

template <int LANES, typename T>
__device__ T sum_over_row(T x) {
#pragma unroll
    for (int step = 1; step < LANES; step *= 2)
        x = x + from_lane(x, static_cast<int>(threadIdx.x) % 32 ^ step);
    return x;
}

template <int LANES, typename T, int EACH>
__device__ T inner_product(const T (&a)[EACH], const T (&b)[EACH]) {
    T sums[4] = {};
#pragma unroll
    for (int e = 0; e < EACH; e++)
        sums[e % 4] = add_product(sums[e % 4], a[e], b[e]);
    return sum_over_row<LANES>(EACH == 1 ? sums[0] : (sums[0] + sums[1]) + (sums[2] + sums[3]));
}

// a x + b y, rounded alike wherever it is inlined: a downdate's trial must foretell every bit.
template <typename Real>
__device__ Real combine(Real a, Real x, Real b, Real y) {
    return fma(a, x, b * y);
}
template <typename Real>
__device__ complex<Real> combine(Real a, complex<Real> x, Real b, complex<Real> y) {
    return {combine(a, x.re, b, y.re), combine(a, x.im, b, y.im)};
}

// Returns the new pivot, or sets `bad`.
template <typename Real>
__device__ Real derive(Real (&by)[COEFFICIENTS], Real a, Real length, bool plus, bool &bad) {
    Real square = fma(a, a, plus ? length : -length);
    Real inverse = copysign(inverse_root(square), a), root = square * inverse;
    Real tiny = IS_SINGLE<Real> ? FLT_MIN : DBL_MIN;
    bool idle = length == 0 || isinf(a) || (plus && square < tiny);
    bad = isnan(square) || (!plus && square <= 0);
    Real of_entry = plus ? inverse : 1 / a;
    by[KEPT] = idle ? 1 : a * inverse;
    by[ADDED] = idle ? 0 : plus ? inverse : -inverse;
    by[OF_ENTRY] = idle ? 0 : of_entry;
    by[OF_DOT] = idle ? 0 : of_entry / fma(square, inverse, a);
    return idle ? a : root;
}

// Calls visit(i, row, col) for the i-th of a thread's entries of a tile, where they are L's.
template <typename Memory, typename T, typename Visit>
__device__ void for_tile(const rotation_job<T> &job, int top, int left, Visit visit) {
#pragma unroll
    for (int i = 0; i < Memory::SHARE; i++) {
        int index = static_cast<int>(threadIdx.x) + i * Memory::THREADS;
        int row = job.l.runs_down() ? index % BAND : index / Memory::COLS;
        int col = job.l.runs_down() ? index / BAND : index % Memory::COLS;
        visit(i, row, col,
              top + row < job.l.rows && left + col < job.l.cols &&
                  (!job.lower || left + col <= top + row));
    }
}

template <typename Real>
__device__ Real load_published(const Real &x) {
    return __ldcg(&x);
}
template <typename Real>
__device__ complex<Real> load_published(const complex<Real> &x) {
    return {__ldcg(&x.re), __ldcg(&x.im)};
}

// Calls visit(col, e) for this thread's entries of a tile's rotations, with their coefficients.
template <typename Memory, typename Visit>
__device__ void for_rotations(Visit visit) {
    constexpr int COUNT = Memory::COLS * (Memory::RANK + COEFFICIENTS);
#pragma unroll
    for (int first = 0; first < COUNT; first += Memory::THREADS)
        if (int index = first + static_cast<int>(threadIdx.x); index < COUNT)
            visit(index % Memory::COLS, index / Memory::COLS);
}

template <typename Memory, typename T>
__device__ void fetch_rotations(Memory &memory, const rotation_job<T> &job, int top, int left,
                                int &known) {
    int needed = min(job.l.cols, left + Memory::COLS);
    while (job.lower && threadIdx.x == 0 && known < needed &&
           (known = load_acquire(job.progress)) < needed)
        if (top - left > 4 * BAND) // all bands watch one counter, and this one is in no hurry
            __nanosleep(400);
    __syncthreads();
    for_rotations<Memory>([&](int col, int e) {
        int source = e < Memory::RANK ? e : job.rank + e - Memory::RANK;
        bool exists = left + col < needed && (e < job.rank || e >= Memory::RANK);
        T value = exists ? load_published(job.published(left + col, source)) : T{};
        if (e < Memory::RANK)
            memory.rows[col][e] = value;
        else
            memory.by[col][e - Memory::RANK] = real_part(value);
    });
}

template <typename Memory, typename T>
__device__ void publish_rotations(const Memory &memory, const rotation_job<T> &job, int left) {
    int end = min(job.l.cols, left + Memory::COLS);
    for_rotations<Memory>([&](int col, int e) {
        if (left + col < end && e < job.rank)
            job.x(left + col, e) = memory.rows[col][e];
        else if (left + col < end && e >= Memory::RANK)
            job.x(left + col, job.rank + e - Memory::RANK) = T{memory.by[col][e - Memory::RANK]};
    });
    announce(job.progress, end);
}

// Applies the rotation of the tile's column `col`, which a leader first derives from row `own`.
template <bool LEADS, typename T, int LANES, int EACH>
__device__ void rotate(band_memory<T, LANES, EACH> &memory, const rotation_job<T> &job,
                       T (&x)[EACH], int top, int col, int own) {
    const int row = static_cast<int>(threadIdx.x) / LANES;
    const bool first_lane = threadIdx.x % LANES == 0;
    const T old = memory.tile[col][row];
    if constexpr (LEADS) {
        if (row == own) {
#pragma unroll
            for (int e = 0; e < EACH; e++)
                memory.rows[col][memory.place(e)] = x[e];
            if (first_lane)
                memory.pivots[col] = real_part(old);
        }
        __syncthreads();
        if (static_cast<int>(threadIdx.x | 31) / LANES < own) // the whole warp's rows are done
            return;
    }
    T along[EACH];
    real<T> by[COEFFICIENTS], root = 0;
#pragma unroll
    for (int e = 0; e < EACH; e++)
        along[e] = memory.rows[col][memory.place(e)];
    const T d = inner_product<LANES>(x, along);
    bool bad = false;
    if constexpr (LEADS)
        root = derive(by, memory.pivots[col], real_part(inner_product<LANES>(along, along)),
                      job.plus, bad);
#pragma unroll
    for (int e = 0; e < COEFFICIENTS; e++)
        if (!LEADS)
            by[e] = memory.by[col][e];
        else if (row == own && first_lane)
            memory.by[col][e] = by[e];
    const T updated = combine(by[KEPT], old, by[ADDED], d);
    const T weight = conjugate(-combine(by[OF_DOT], d, by[OF_ENTRY], job.plus ? old : updated));
#pragma unroll
    for (int e = 0; e < EACH; e++)
        x[e] = add_product(x[e], along[e], weight);
    if constexpr (LANES > 1)
        __syncwarp();
    if (first_lane)
        memory.tile[col][row] = LEADS && row == own ? T{root} : updated;
    if (LEADS && bad && row == own && first_lane) {
        volatile int &info = *job.info;
        if (int index = job.offset + top + own + 1; !info || index < info)
            info = index;
    }
}

template <typename T, int LANES, int EACH>
__global__ void __launch_bounds__(BAND *LANES, sizeof(T) * EACH > 128 ? 1 : 2)
    rotate_kernel(const rotation_job<T> job) {
    using Memory = band_memory<T, LANES, EACH>;
    __shared__ Memory memory;
    int drawn = 0;
    if (threadIdx.x == 0)
        drawn = job.guarded && *job.info ? -1 : atomicAdd(job.next_band, 1);
    const int top = tell_block(memory.message, drawn) * BAND,
              row = top + static_cast<int>(threadIdx.x) / LANES;
    if (top < 0)
        return;
    T x[EACH], coming[Memory::SHARE];
#pragma unroll
    for (int e = 0; e < EACH; e++)
        x[e] = row < job.l.rows && memory.place(e) < job.rank ? job.x(row, memory.place(e)) : T{};
    auto load = [&](int left) {
        for_tile<Memory>(job, top, left, [&](int i, int r, int c, bool exists) {
            coming[i] = exists ? job.l(top + r, left + c) : T{};
        });
    };
    load(0);
    const int end = job.lower ? min(job.l.cols, top + BAND) : job.l.cols;
    for (int left = 0, known = 0; left < end; left += Memory::COLS) {
        const bool leads = job.lower && left >= top;
        const int cols = min(Memory::COLS, end - left);
        for_tile<Memory>(job, top, left, [&](int i, int r, int c, bool) {
            memory.tile[c][r] = conjugate(coming[i], job.l.conjugated);
        });
        load(left + Memory::COLS);
        if (!leads)
            fetch_rotations(memory, job, top, left, known);
        __syncthreads();
        for (int col = 0; leads && col < cols; col++)
            rotate<true>(memory, job, x, top, col, left + col - top);
#pragma unroll 2
        for (int col = 0; !leads && col < cols; col++)
            rotate<false>(memory, job, x, top, col, 0);
        __syncthreads();
        if (leads)
            publish_rotations(memory, job, left);
        for_tile<Memory>(job, top, left, [&](int, int r, int c, bool exists) {
            if (exists)
                job.l(top + r, left + c) = conjugate(memory.tile[c][r], job.l.conjugated);
        });
    }
#pragma unroll
    for (int e = 0; e < EACH; e++)
        if (row >= (job.lower ? job.l.cols : 0) && row < job.l.rows && memory.place(e) < job.rank)
            job.x(row, memory.place(e)) = x[e];
}

template <typename T, int LANES, int EACH>
cudaError_t start(const rotation_job<T> &job, cudaStream_t stream) {
    return launch(rotate_kernel<T, LANES, EACH>, blocks_for(job.l.rows, BAND), BAND * LANES, 0,
                  stream, job);
}

} // namespace

cudaError_t tl_launch_rotate(const task *work, scratch space, cudaStream_t stream) {
    int *counters = reinterpret_cast<int *>(space.data);
    if (cudaError_t error = cudaMemsetAsync(counters, 0, 2 * sizeof(int), stream))
        return error;
    return with_type(work->out.type, [&](auto zero) {
        using T = decltype(zero);
        const rotation_job<T> job = {strided<T>(work->out),
                                     strided<T>(work->also),
                                     strided<T>(work->lower ? work->also : work->in[0]),
                                     static_cast<int>(work->also.cols) - COEFFICIENTS,
                                     static_cast<int>(work->offset),
                                     work->lower,
                                     work->plus,
                                     work->guarded,
                                     reinterpret_cast<int *>(work->info.data),
                                     counters,
                                     counters + 1};
        return (job.rank == 1    ? start<T, 1, 1>
                : job.rank <= 16 ? start<T, 4, 4>
                                 : start<T, 4, ROTATED_RANK / 4>)(job, stream);
    });
}
