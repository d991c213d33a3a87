// A triangular solve with some tens of right-hand sides in double precision, in one launch. The
// triangle goes from memory straight to the tensor cores, once for every 16 columns.
//
//       +----+                 A block takes a band of EDGE rows for 16 columns, and subtracts the
//       |    |\                earlier bands as they are announced. Each warp has 8 of the rows.
//       +----+----+            Then the warps take turns with the diagonal tile: one solves its 8
//       | w0 | w0 |\           rows, a lane for each column, and the later ones subtract that.
//       | .. | .. | \  band
//       +----+----+--+
#include "device/block/band.cuh"
#include "kernels/trsm/system.cuh"

namespace {

constexpr int STRIP = BLOCK_COLS;

// The diagonal tile. Substitution is all latency, so its columns are divided by their pivots
// beforehand, and each unknown is divided by its own only as it is stored.
template <typename T>
struct diagonal_tile {
    T columns[EDGE<T>][EDGE<T> + 1]; // as add_product subtracts them; zero from the diagonal up
    T reciprocals[EDGE<T>];

    __device__ void load(const triangular_system<T> &s, int first) {
        int thread = static_cast<int>(threadIdx.x);
        if (thread < EDGE<T>)
            reciprocals[thread] = conjugate(s.stored_reciprocal(first + thread), s.t.conjugated);
        __syncthreads();
#pragma unroll 8
        for (int index = thread; index < EDGE<T> * EDGE<T>; index += BAND_THREADS<T>) {
            int line = index / EDGE<T>, along = index % EDGE<T>;
            int row = s.t.runs_down() ? along : line, col = s.t.runs_down() ? line : along;
            T entry = col < row ? entry_or_zero(s.t, first + row, first + col) : T{};
            columns[col][row] = -conjugate(conjugate(entry, s.t.conjugated) * reciprocals[col]);
        }
        __syncthreads();
    }
};

template <typename T>
__device__ void solve_strip(T *entries, const T (&triangle)[STRIP][STRIP]) {
    T values[STRIP];
#pragma unroll
    for (int j = 0; j < STRIP; j++)
        values[j] = entries[j];
#pragma unroll
    for (int j = 0; j < STRIP; j++) {
        entries[j] = values[j];
#pragma unroll
        for (int i = j + 1; i < STRIP; i++)
            values[i] = add_product(values[i], values[j], triangle[i][j]);
    }
}

// Solves with the diagonal tile, and leaves the unknowns times their pivots in `x`.
template <typename T>
__device__ void substitute(T (&result)[4], column_tile<T> &x, const diagonal_tile<T> &t) {
    int own = static_cast<int>(threadIdx.x / 32) * STRIP;
    T triangle[STRIP][STRIP];
#pragma unroll
    for (int i = 0; i < STRIP * STRIP; i++)
        triangle[i / STRIP][i % STRIP] = t.columns[own + i % STRIP][own + i / STRIP];
#pragma unroll 1
    for (int strip = 0; strip < EDGE<T>; strip += STRIP) {
        int at = strip + lane_in_group();
        const T below[] = {t.columns[at][own + lane_group()],
                           t.columns[at + 4][own + lane_group()]};
        if (strip == own) {
#pragma unroll
            for (int e = 0; e < 4; e++)
                x.entries[band_entry(e).y][band_entry(e).x] = result[e];
            __syncwarp();
            if (threadIdx.x % 32 < GROUP)
                solve_strip(&x.entries[threadIdx.x % 32][own], triangle);
        }
        __syncthreads();
        if (strip < own)
            x.add_products(result, at, below);
    }
}

template <typename T>
__global__ void __launch_bounds__(BAND_THREADS<T>, 2) band_kernel(const chain_job<T> job) {
    __shared__ column_tile<T> tile;
    __shared__ diagonal_tile<T> diagonal;
    __shared__ int message;
    const chain_place<T> own(job, message);
    const triangular_system<T> s = own.system;
    int2 corner = {own.band * EDGE<T>, own.group * GROUP};

    T result[4];
#pragma unroll
    for (int e = 0; e < 4; e++)
        result[e] = entry_or_zero(s.x, corner.x + band_entry(e).x, corner.y + band_entry(e).y);
    diagonal.load(s, corner.x);
    int finished = 0;
    subtract_band(
        result, tile, s.x, corner, corner.x,
        [&](int row, int k) { return entry_or_zero(s.t, row, k); },
        [&](T entry, int, int) { return conjugate(entry, s.t.conjugated); },
        [&](int k) {
            if (k / EDGE<T> >= finished)
                finished = own.await_band(k / EDGE<T>, message);
        });
    substitute(result, tile, diagonal);
#pragma unroll
    for (int e = 0; e < 4; e++) {
        int row = band_entry(e).x, rhs = band_entry(e).y;
        if (corner.x + row < s.x.rows && corner.y + rhs < s.x.cols)
            s.x(corner.x + row, corner.y + rhs) =
                tile.entries[rhs][row] * diagonal.reciprocals[row];
    }
    own.announce_band();
}

template <typename T>
cudaError_t solve(const batch_args *work, scratch space, cudaStream_t stream) {
    return launch_chains(band_kernel<T>, BAND_THREADS<T>, 0, work, GROUP, sizeof(int), space,
                         stream);
}

} // namespace

cudaError_t tl_launch_band_solve(const batch_args *work, scratch space, cudaStream_t stream) {
    return (work->out.type == ELEMENT_D ? solve<double> : solve<complex<double>>)(work, space,
                                                                                  stream);
}
