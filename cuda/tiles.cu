// POTRF, TRSM and HERK as one kernel. A block takes one small tile of the result, subtracts
// its sum of products, then factors or solves it. Where tiles need each other, blocks draw them in
// column order and wait on a counter for each row of tiles. A block only ever waits for tiles drawn
// before its own, so there is no deadlock, and a whole factorization needs one launch.
#include "counters.cuh"
#include "launch.cuh"
#include "strips.cuh"

namespace {

constexpr int DEPTH = 16, STAGES = 3;

struct board {
    int drawn, failed;
    int finished[1]; // for each row of tiles, how many of its tiles are final
};

template <typename T>
struct operand {
    T *data;
    int64_t ld;
};

template <typename T>
struct tile_job {
    kernel kind;
    operand<T> c, a, b; // C -= A B^H
    int rows, cols, depth;
    board *shared_board;
    int *info;
    int offset;
    // A batch has a board for each matrix, and draws tile 0 of them all, then tile 1.
    int count, board_ints;
    spacing apart;
};

template <typename T, bool ROW_MAJOR>
struct block_memory {
    square_tile<T, ROW_MAJOR> result;
    union {
        shared_tile<T, ROW_MAJOR, DEPTH> stages[STAGES][2];
        square_tile<T, ROW_MAJOR> diagonal;
    };
    real<T> reciprocals[EDGE<T>];
    int message;
};

template <bool ROW_MAJOR, typename T>
__device__ T *at(operand<T> m, int64_t row, int64_t col) {
    return m.data + (ROW_MAJOR ? row * m.ld + col : col * m.ld + row);
}

// Waits until both rows have `needed` final tiles, and returns how many they both have.
__device__ int await_rows(const board *b, int first, int second, int needed, int &message) {
    int have = 0;
    while (threadIdx.x == 0 && have < needed) {
        have = load_acquire(&b->finished[first]);
        if (second != first)
            have = min(have, load_acquire(&b->finished[second]));
    }
    return tell_block(message, have);
}

// Tile number `index` in column order, counting only the lower triangle if asked to.
__device__ int2 tile_at(int index, int tile_rows, bool lower) {
    if (!lower)
        return {index % tile_rows, index / tile_rows};
    int col = 0;
    for (; index >= tile_rows - col; col++)
        index -= tile_rows - col;
    return {col + index, col};
}

// result -= A(tile.x, :depth) B(tile.y, :depth)^H, waiting for each tile as it is needed.
template <typename T, bool ROW_MAJOR>
__device__ void subtract_products(const tile_job<T> &job, block_memory<T, ROW_MAJOR> &memory,
                                  int2 tile, int depth) {
    constexpr int HALF = EDGE<T> / 2;
    int row = tile.x * EDGE<T>, col = tile.y * EDGE<T>;
    int warp_row = static_cast<int>(threadIdx.x / 32 % 2) * HALF;
    int warp_col = static_cast<int>(threadIdx.x / 64) * HALF;
    int steps = (depth + DEPTH - 1) / DEPTH, ready = job.shared_board ? 0 : INT_MAX;
    T sum[HALF / BLOCK_ROWS][HALF / BLOCK_COLS][4] = {};
    for (int step = 1 - STAGES; step < steps; step++) {
        if (step >= 0)
            await_copies<STAGES - 2>();
        int ahead = step + STAGES - 1, k = ahead * DEPTH;
        if (ahead < steps) {
            if (k / EDGE<T> >= ready)
                ready =
                    await_rows(job.shared_board, tile.x, job.kind == KERNEL_POTRF ? tile.y : tile.x,
                               k / EDGE<T> + 1, memory.message);
            auto &stage = memory.stages[ahead % STAGES];
            stage[0].load(at<ROW_MAJOR>(job.a, row, k), job.a.ld, job.rows - row, depth - k);
            stage[1].load(at<ROW_MAJOR>(job.b, col, k), job.b.ld, job.cols - col, depth - k);
        }
        commit_copies();
        if (step < 0)
            continue;
        auto &stage = memory.stages[step % STAGES];
#pragma unroll
        for (int part = 0; part < DEPTH; part += BLOCK_DEPTH)
            add_warp_product(sum, stage[0].from(warp_row, part), stage[1].from(warp_col, part));
        // Sums that double in length are accurate whether the first terms or the entry dominate.
        int done = step + 1;
        if (done == steps || done % 64 == 0 || (done & step) == 0)
            subtract_warp_product(memory.result.from(warp_row, warp_col), sum);
    }
    await_copies<0>();
}

template <typename T, bool ROW_MAJOR>
__device__ void compute_tile(const tile_job<T> &job, block_memory<T, ROW_MAJOR> &memory, int2 tile,
                             bool on_diagonal) {
    int row = tile.x * EDGE<T>, col = tile.y * EDGE<T>;
    int rows = min(EDGE<T>, job.rows - row), cols = min(EDGE<T>, job.cols - col);
    memory.result.load(at<ROW_MAJOR>(job.c, row, col), job.c.ld, rows, cols);
    subtract_products(job, memory, tile, job.shared_board ? col : job.depth);
    if (job.kind == KERNEL_POTRF && on_diagonal) {
        int info = factor_tile<T, ROW_MAJOR>(memory.result, cols);
        if (threadIdx.x == PIVOT_THREAD<T> && info && !atomicExch(&job.shared_board->failed, 1) &&
            *job.info == 0)
            *job.info = job.offset + col + info;
    } else if (job.shared_board) {
        if (job.kind == KERNEL_POTRF)
            await_rows(job.shared_board, tile.y, tile.y, tile.y + 1, memory.message);
        memory.diagonal.load(at<ROW_MAJOR>(job.b, col, col), job.b.ld, cols, cols);
        commit_copies();
        await_copies<0>();
        solve_tile<T, ROW_MAJOR>(memory.result, memory.diagonal, memory.reciprocals, cols);
    }
    memory.result.store(at<ROW_MAJOR>(job.c, row, col), job.c.ld, rows, cols, on_diagonal);
}

template <typename T>
__device__ board *board_of(const tile_job<T> &job, int member) {
    return reinterpret_cast<board *>(reinterpret_cast<int *>(job.shared_board) +
                                     member * job.board_ints);
}

template <typename T, bool ROW_MAJOR>
__global__ void __launch_bounds__(TILE_THREADS, 2) tile_kernel(tile_job<T> job) {
    extern __shared__ __align__(16) char shared_bytes[];
    auto &memory = *reinterpret_cast<block_memory<T, ROW_MAJOR> *>(shared_bytes);
    int drawn = static_cast<int>(blockIdx.x);
    if (job.shared_board) {
        // After a bad pivot the remaining tiles are only ticked off. A negative number says so.
        if (threadIdx.x == 0) {
            drawn = atomicAdd(&job.shared_board->drawn, 1);
            drawn ^= -*static_cast<volatile int *>(&board_of(job, drawn % job.count)->failed);
        }
        drawn = tell_block(memory.message, drawn);
    }
    int index = drawn < 0 ? ~drawn : drawn;
    if (job.kind == KERNEL_POTRF) {
        int member = index % job.count;
        index /= job.count;
        job.a.data = job.b.data = job.c.data = member_of(job.c.data, job.apart, member);
        job.shared_board = board_of(job, member);
        job.info += member;
    }
    bool lower = job.kind != KERNEL_TRSM;
    int2 tile = tile_at(index, (job.rows + EDGE<T> - 1) / EDGE<T>, lower);
    if (drawn >= 0)
        compute_tile(job, memory, tile, lower && tile.x == tile.y);
    if (job.shared_board)
        announce(&job.shared_board->finished[tile.x], tile.y + 1);
}

template <typename T>
operand<T> operand_of(view v) {
    return {reinterpret_cast<T *>(v.data), v.ld};
}

template <typename T, bool ROW_MAJOR>
cudaError_t launch_tiles(const task *work, scratch space, cudaStream_t stream) {
    kernel kind = work->kernel == KERNEL_POTRF_BATCH ? KERNEL_POTRF : work->kernel;
    bool dependent = kind != KERNEL_HERK;
    view a = dependent ? work->out : work->in[0], b = kind == KERNEL_POTRF ? a : work->in[0];
    int64_t down = ceil_div(work->out.rows, EDGE<T>), across = ceil_div(work->out.cols, EDGE<T>);
    int64_t tiles = kind == KERNEL_TRSM ? down * across : down * (down + 1) / 2;
    int64_t board_bytes = sizeof(board) + down * sizeof(int), count = max64(work->count, 1);
    int64_t most = max64(1, min64(space.bytes / board_bytes, INT_MAX / tiles));
    cudaError_t error = cudaSuccess;
    for (int64_t first = 0; first < count && !error; first += most) {
        task part = task_from(*work, first, min64(most, count - first));
        tile_job<T> job = {kind,
                           operand_of<T>(part.out),
                           operand_of<T>(a),
                           operand_of<T>(b),
                           static_cast<int>(part.out.rows),
                           static_cast<int>(part.out.cols),
                           static_cast<int>(a.cols),
                           dependent ? reinterpret_cast<board *>(space.data) : nullptr,
                           reinterpret_cast<int *>(part.info.data),
                           static_cast<int>(part.offset),
                           static_cast<int>(part.count),
                           static_cast<int>(board_bytes / sizeof(int)),
                           part.apart[0]};
        if (dependent)
            error = cudaMemsetAsync(space.data, 0, part.count * board_bytes, stream);
        if (!error)
            error = launch(tile_kernel<T, ROW_MAJOR>, static_cast<unsigned>(tiles * part.count),
                           TILE_THREADS, sizeof(block_memory<T, ROW_MAJOR>), stream, job);
    }
    return error;
}

template <typename T, bool ROW_MAJOR>
cudaError_t allow_shared_memory() {
    return cudaFuncSetAttribute(tile_kernel<T, ROW_MAJOR>,
                                cudaFuncAttributeMaxDynamicSharedMemorySize,
                                sizeof(block_memory<T, ROW_MAJOR>));
}

struct variant {
    cudaError_t (*launch)(const task *, scratch, cudaStream_t);
    cudaError_t (*prepare)();
};

template <typename T, bool ROW_MAJOR>
constexpr variant variant_of = {launch_tiles<T, ROW_MAJOR>, allow_shared_memory<T, ROW_MAJOR>};

constexpr variant variants[][2] = {
    {variant_of<float, false>, variant_of<float, true>},
    {variant_of<double, false>, variant_of<double, true>},
    {variant_of<complex<float>, false>, variant_of<complex<float>, true>},
    {variant_of<complex<double>, false>, variant_of<complex<double>, true>},
};

} // namespace

cudaError_t tl_prepare_tiles(void) {
    for (const auto &layouts : variants)
        for (const variant &v : layouts)
            if (cudaError_t error = v.prepare())
                return error;
    return cudaSuccess;
}

cudaError_t tl_launch_tiles(const task *work, scratch space, cudaStream_t stream) {
    return variants[work->out.type][work->out.row_major].launch(work, space, stream);
}
