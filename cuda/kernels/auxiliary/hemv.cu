// A Hermitian matrix times one vector, reading its triangle once. A block takes a square, and makes
// two sums of it: one for the square itself and one for its mirror image.
//
//                   line ->
//       along     +----+                 A lane keeps the `along` sums of a few places in a line,
//         |       |    |\                and a warp adds up the `line` sum of each line it takes.
//         v       +----+----+
//                 |    |    |\           The sums go to the scratch, and a second kernel adds them
//                 +----+----+----+       in a fixed order, so that the bits repeat. If the scratch
//                 |    |    |    |       is short, the lines go in several passes.
//                 +----+----+----+
//                  one pass
#include "device/launch.cuh"

namespace {

constexpr int THREADS = 256, WARPS = THREADS / 32, LINES_AT_ONCE = 2;

template <typename T>
constexpr int SIDE = sizeof(T) > 8 ? 128 : 256;

template <typename T>
struct hemv_job {
    strided<T> y, x;
    const T *a;
    int64_t ld;
    bool row_major, conjugated;
    int squares, first, width; // this pass has the lines of `width` squares, from `first` on
    T *sums;

    __device__ bool is_stored(int along, int line) const {
        return row_major ? along <= line : along >= line;
    }

    // A square's `along` sums, and after them its `line` sums.
    __device__ T *sums_of(int along, int line) const {
        return sums + (int64_t{line - first} * squares + along) * 2 * SIDE<T>;
    }
};

// Multiplies one square. add_product conjugates the matrix, so x and the sums are conjugated where
// that is not wanted. Only squares on the diagonal or at the end need to check each entry.
template <bool CHECKED, typename T, int EACH>
__device__ void multiply_square(const hemv_job<T> &job, int2 corner, T (&along_sums)[EACH],
                                T *line_sums) {
    int lane = static_cast<int>(threadIdx.x % 32), n = job.x.rows;
    auto x = [&](int i) {
        return !CHECKED || i < n ? conjugate(job.x(i, 0), job.x.conjugated) : T{};
    };
    T along_x[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++)
        along_x[i] = conjugate(x(corner.x + 32 * i + lane), job.conjugated);
#pragma unroll 1
    for (int first = static_cast<int>(threadIdx.x / 32) * LINES_AT_ONCE; first < SIDE<T>;
         first += WARPS * LINES_AT_ONCE) {
        T entries[LINES_AT_ONCE][EACH];
#pragma unroll
        for (int i = 0; i < LINES_AT_ONCE * EACH; i++) {
            int line = corner.y + first + i / EACH, along = corner.x + 32 * (i % EACH) + lane;
            bool wanted = !CHECKED || (job.is_stored(along, line) && max(along, line) < n);
            entries[i / EACH][i % EACH] = wanted ? job.a[line * job.ld + along] : T{};
        }
#pragma unroll
        for (int j = 0; j < LINES_AT_ONCE; j++) {
            int line = corner.y + first + j;
            T line_x = conjugate(x(line), !job.conjugated), sum = {};
#pragma unroll
            for (int i = 0; i < EACH; i++) {
                bool diagonal = CHECKED && corner.x + 32 * i + lane == line;
                T entry = entries[j][i];
                if (diagonal)
                    entry = T{real_part(entry)};
                else
                    sum = add_product(sum, along_x[i], entry);
                along_sums[i] = add_product(along_sums[i], line_x, entry);
            }
#pragma unroll
            for (int apart = 16; apart > 0; apart /= 2)
                sum = sum + from_lane(sum, lane ^ apart);
            if (lane == 0)
                line_sums[first + j] = conjugate(sum, job.conjugated);
        }
    }
}

template <typename T>
__global__ void __launch_bounds__(THREADS, 2) squares_kernel(const hemv_job<T> job) {
    __shared__ T of_warps[WARPS][SIDE<T>];
    int along = static_cast<int>(blockIdx.x), line = job.first + static_cast<int>(blockIdx.y);
    if (!job.is_stored(along, line))
        return;
    int2 corner = {along * SIDE<T>, line * SIDE<T>};
    T along_sums[SIDE<T> / 32] = {}, *sums = job.sums_of(along, line);
    if (along == line || max(corner.x, corner.y) > job.x.rows - SIDE<T>)
        multiply_square<true>(job, corner, along_sums, sums + SIDE<T>);
    else
        multiply_square<false>(job, corner, along_sums, sums + SIDE<T>);
#pragma unroll
    for (int i = 0; i < SIDE<T> / 32; i++)
        of_warps[threadIdx.x / 32][32 * i + threadIdx.x % 32] = along_sums[i];
    __syncthreads();
    if (threadIdx.x >= SIDE<T>)
        return;
    T sum = {};
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++)
        sum = sum + of_warps[warp][threadIdx.x];
    sums[threadIdx.x] = conjugate(sum, !job.conjugated);
}

template <typename T>
__global__ void __launch_bounds__(SIDE<T>) sums_kernel(const hemv_job<T> job) {
    int own = static_cast<int>(blockIdx.x), row = own * SIDE<T> + static_cast<int>(threadIdx.x);
    int end = job.first + job.width;
    T sum = {};
#pragma unroll 8
    for (int line = job.first; line < end; line++)
        sum = sum + (job.is_stored(own, line) ? job.sums_of(own, line)[threadIdx.x] : T{});
    if (own >= job.first && own < end)
#pragma unroll 8
        for (int along = 0; along < job.squares; along++)
            sum = sum + (job.is_stored(along, own) ? job.sums_of(along, own)[SIDE<T> + threadIdx.x]
                                                   : T{});
    if (row < job.y.rows)
        job.y(row, 0) = job.y(row, 0) - sum;
}

template <typename T>
cudaError_t multiply(const hemm_args *work, scratch space, cudaStream_t stream) {
    view a = work->a;
    int64_t squares = ceil_div(a.rows, SIDE<T>), for_each = squares * 2 * SIDE<T> * sizeof(T);
    if (space.bytes < max64(for_each, min64(squares * for_each, AMPLE_SCRATCH)))
        return tl_launch_hemm(work, stream);
    // Along a row, an entry stands where its conjugate would along a column.
    hemv_job<T> job = {strided<T>(work->c),
                       strided<T>(work->b),
                       reinterpret_cast<T *>(a.data),
                       a.ld,
                       a.row_major,
                       a.conjugate != a.row_major,
                       static_cast<int>(squares),
                       0,
                       0,
                       reinterpret_cast<T *>(space.data)};
    cudaError_t error = cudaSuccess;
    for (; job.first < squares && !error; job.first += job.width) {
        job.width = static_cast<int>(min64(squares - job.first, space.bytes / for_each));
        error = launch(squares_kernel<T>, dim3(job.squares, job.width), THREADS, 0, stream, job);
        if (!error)
            error = launch(sums_kernel<T>, job.squares, SIDE<T>, 0, stream, job);
    }
    return error;
}

} // namespace

cudaError_t tl_launch_hemv(const hemm_args *work, scratch space, cudaStream_t stream) {
    return with_type(work->c.type,
                     [&](auto zero) { return multiply<decltype(zero)>(work, space, stream); });
}
