// BATCH_POTRF of small matrices. Some lanes of a warp take a matrix, so a warp holds several.
//
//       lane 0   x              A lane keeps its row in registers. A finished column goes through
//       lane 1   x x            shared memory to all lanes, which subtract it.
//       lane 2   x x x
//       lane 3   x x x x        Lanes read and write memory along its lines, so a row-major matrix
//       lane 4   x              is transposed in shared memory on its way.
//       ..       (next matrix)
#include "kernels/batch/batch.cuh"

namespace {

constexpr int THREADS = 64;

// One matrix in shared memory, by columns. The pitch lets 16 bytes be read at once.
template <typename T, int ORDER>
struct alignas(16) small_square {
    T columns[ORDER][ORDER + WIDEST_PACK<T>];
    T stagger[ORDER]; // squares that one warp reads at once start in different banks
};

// Calls visit(line, entry) for the entries of the triangle at the lane's place in the lines.
template <bool ROW_MAJOR, int ORDER, typename T, typename Visit>
__device__ void along_lines(const strided<T> &a, Visit visit) {
    int lane = static_cast<int>(threadIdx.x % ORDER);
    T *there = a.data + lane;
#pragma unroll
    for (int line = 0; line < ORDER; line++, there += ROW_MAJOR ? a.row_step : a.col_step) {
        __builtin_assume(__isGlobal(there));
        if (ROW_MAJOR ? lane <= line && line < a.rows : line <= lane && lane < a.rows)
            visit(line, *there);
    }
}

template <typename T, bool ROW_MAJOR, int ORDER>
__global__ void __launch_bounds__(THREADS) factor_kernel(const batch_job<T> job, int order) {
    __shared__ small_square<T, ORDER> squares[THREADS / ORDER];
    auto &l = squares[threadIdx.x / ORDER].columns;
    int lane = static_cast<int>(threadIdx.x % ORDER);
    // The last matrices go first, since whatever made the batch has left those in the cache.
    int64_t index = (gridDim.x - 1 - blockIdx.x) * int64_t{THREADS / ORDER} + threadIdx.x / ORDER;
    member_views<T> member = job[min(index, job.count - 1)];
    strided<T> &a = member.out;
    a.rows = index < job.count ? a.rows : 0; // these lanes still take part in the shuffles
    // Entries above the diagonal or past the order are anything, and affect no others.
    T row[ORDER] = {};
    along_lines<ROW_MAJOR, ORDER>(a, [&](int line, T &entry) {
        if (ROW_MAJOR)
            copy_async<sizeof(T)>(&l[lane][line], &entry, sizeof(T));
        else
            row[line] = entry;
    });
    if (ROW_MAJOR) {
        await_warp_copies();
#pragma unroll
        for (int j = 0; j < ORDER; j++)
            row[j] = l[j][lane];
    }
    real<T> own_pivot = 0;
#pragma unroll
    for (int j = 0; j < ORDER; j++) {
        if (j >= order)
            break;
        real<T> pivot = from_lane(real_part(row[j]), j, ORDER);
        own_pivot = lane == j ? pivot : own_pivot;
        l[j][lane] = row[j] = row[j] * inverse_root(pivot);
        __syncwarp();
#pragma unroll
        for (int k = j + 1; k < ORDER; k++)
            row[k] = add_product(row[k], -row[j], l[j][k]);
    }
    __syncwarp();
    unsigned bad =
        __ballot_sync(~0U, lane < a.rows && !(own_pivot > 0)) >> (threadIdx.x % 32 - lane) &
        ((1U << ORDER) - 1);
    l[lane][lane] = T{own_pivot > 0 ? sqrt(own_pivot) : own_pivot};
    __syncwarp();
    along_lines<ROW_MAJOR, ORDER>(
        a, [&](int line, T &entry) { entry = ROW_MAJOR ? l[lane][line] : l[line][lane]; });
    if (lane == 0 && index < job.count)
        job.infos[index] = bad ? __ffs(static_cast<int>(bad)) : member.refusal;
}

} // namespace

cudaError_t tl_launch_batch_small_potrf(const batch_args *work, cudaStream_t stream) {
    return with_type(work->out.type, [&](auto zero) {
        using T = decltype(zero);
        return with_edge<LARGEST_SHARING_A_WARP>(work->out.rows, [&](auto edge) {
            return launch(work->out.row_major ? factor_kernel<T, true, edge.value>
                                              : factor_kernel<T, false, edge.value>,
                          blocks_for(work->count, THREADS / edge.value), THREADS, 0, stream,
                          batch_job<T>(work), static_cast<int>(work->out.rows));
        });
    });
}
