// TRTRI and LAUUM of a small triangle, each as one block that holds it in shared memory.
//
//       warp 0   x              TRTRI solves X L = I, as LAPACK does. The rows of X are
//       warp 1   x x            independent, so a warp takes some, from the diagonal leftward,
//       warp 2   x x x          with a lane for each column in 32.
//       ..       <------
//                               LAUUM gives a thread some entries, each a product of two columns.
//
// No zero takes part, so a NaN reaches only the entries that depend on it.
#include "device/launch.cuh"

namespace {

constexpr int ORDER = LARGEST_SMALL_INVERSE, THREADS = 1024, WARPS = THREADS / 32;

// A lower triangle, packed by rows.
template <typename T>
struct small_triangle {
    T entries[ORDER * (ORDER + 1) / 2];

    __device__ T &operator()(int row, int col) {
        return entries[row * (row + 1) / 2 + col];
    }
};

// Calls visit(row, col) for a thread's share of the triangle, with neighbours along the lines of m.
template <typename T, typename Visit>
__device__ void for_triangle(const strided<T> &m, Visit visit) {
#pragma unroll
    for (int first = 0; first < ORDER * ORDER; first += THREADS) {
        int index = first + static_cast<int>(threadIdx.x);
        int row = m.runs_down() ? index % ORDER : index / ORDER;
        int col = m.runs_down() ? index / ORDER : index % ORDER;
        if (col <= row && row < m.rows)
            visit(row, col);
    }
}

template <typename T>
__global__ void __launch_bounds__(THREADS) trtri_kernel(const strided<T> a, bool unit) {
    constexpr int ROWS = ORDER / WARPS, PARTS = ORDER / 32;
    // Each row is divided by minus its pivot, so that no division is left in the chain.
    __shared__ small_triangle<T> l;
    __shared__ T reciprocals[ORDER];
    if (int i = static_cast<int>(threadIdx.x); i < a.rows)
        reciprocals[i] = unit ? T{1} : reciprocal(a(i, i));
    for_triangle(a, [&](int row, int col) { l(row, col) = a(row, col); });
    __syncthreads();
    for_triangle(
        a, [&](int row, int col) { l(row, col) = -conjugate(l(row, col) * reciprocals[row]); });
    __syncthreads();
    int lane = static_cast<int>(threadIdx.x % 32), top = static_cast<int>(threadIdx.x / 32) * ROWS;
    if (top >= a.rows)
        return;
    T x[ROWS][PARTS];
#pragma unroll
    for (int i = 0; i < ROWS * PARTS; i++)
        x[i / PARTS][i % PARTS] = top + i / PARTS == 32 * (i % PARTS) + lane ? T{1} : T{};
#pragma unroll
    for (int part = PARTS - 1; part >= 0; part--)
        for (int k = min(min(top + ROWS, a.rows), 32 * (part + 1)) - 1; k >= 32 * part; k--)
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                T solved = from_lane(x[i][part], k % 32);
#pragma unroll
                for (int left = 0; left <= part; left++)
                    if (int col = 32 * left + lane; col < k && k <= top + i)
                        x[i][left] = add_product(x[i][left], solved, l(k, col));
            }
#pragma unroll
    for (int i = 0; i < ROWS * PARTS; i++)
        if (int row = top + i / PARTS, col = 32 * (i % PARTS) + lane;
            col <= row - unit && row < a.rows)
            a(row, col) = x[i / PARTS][i % PARTS] * reciprocals[col];
}

template <typename T>
__global__ void __launch_bounds__(THREADS) lauum_kernel(const strided<T> a) {
    __shared__ small_triangle<T> l;
    for_triangle(a, [&](int row, int col) { l(row, col) = a(row, col); });
    __syncthreads();
    for_triangle(a, [&](int row, int col) {
        T sum = {};
#pragma unroll 4
        for (int k = a.rows - 1; k >= row; k--) // from the end, so that lanes share a row
            sum = add_product(sum, l(k, col), l(k, row));
        a(row, col) = row == col ? T{real_part(sum)} : sum;
    });
}

} // namespace

cudaError_t tl_launch_trtri(const inverse_args *work, cudaStream_t stream) {
    return with_type(work->l.type, [&](auto zero) {
        using T = decltype(zero);
        return launch(trtri_kernel<T>, 1, THREADS, 0, stream, strided<T>(work->l), work->unit);
    });
}

cudaError_t tl_launch_lauum(const inverse_args *work, cudaStream_t stream) {
    return with_type(work->l.type, [&](auto zero) {
        using T = decltype(zero);
        return launch(lauum_kernel<T>, 1, THREADS, 0, stream, strided<T>(work->l));
    });
}
