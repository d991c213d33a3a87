// POTRF, TRSM and HERK as one kernel. A block takes one small tile of the result, subtracts
// its sum of products, then factors or solves it. Where tiles need each other, blocks draw them in
// column order and wait on a counter for each row of tiles. A block only ever waits for tiles drawn
// before its own, so there is no deadlock, and a whole factorization needs one launch.
//
//       +---+                  Tile 4 subtracts 2 times 1^H, and then solves against tile 3.
//       | 0 |
//       +---+---+              The chain 0, 1, 3, 4, 5 sets the time of a small matrix, so its
//       | 1 | 3 |              tiles are passed on half at a time.
//       +---+---+---+
//       | 2 | 4 | 5 |
//       +---+---+---+
#include "counters.cuh"
#include "strips.cuh"
#include "tile_update.cuh"

namespace {

// Blocks that share a multiprocessor, which sets how many registers a thread may have.
template <typename T, bool ROW_MAJOR>
constexpr int TILE_BLOCKS = sizeof(T) == 4   ? (ROW_MAJOR ? 4 : 5)
                            : sizeof(T) == 8 ? 3
                                             : 2;
template <typename T>
constexpr int ONE_TILE_BLOCKS = 32 / sizeof(T);

// Only with entries of 8 bytes does shared memory allow fewer blocks than the registers do.
template <typename T>
constexpr int BATCH_STAGES = sizeof(T) == 8 ? SHALLOW : DEEP;

struct board {
    int drawn, failed;
    int finished[1]; // for each row of tiles, how many of its columns are final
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
    board *shared_board; // none if no block needs another's tiles
    int *info;
    int offset;
    // A batch has a board for each matrix, and draws tile 0 of them all, then tile 1.
    int count, board_ints, tiles_in_block;
    spacing apart;
};

template <bool ROW_MAJOR, typename T>
__device__ T *at(operand<T> m, int64_t row, int64_t col) {
    return m.data + (ROW_MAJOR ? row * m.ld + col : col * m.ld + row);
}

// Waits until both rows have `needed` final columns, and returns how many they both have.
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

// One block's tile of the result.
template <typename T, bool ROW_MAJOR, int STAGES>
struct tile_task {
    static constexpr int HALF = EDGE<T> / 2;

    const tile_job<T> &job;
    tile_memory<T, ROW_MAJOR, STAGES> &memory;
    int2 tile;
    int row, col;
    matrix_corner<T> c;
    int stored = 0; // columns

    __device__ tile_task(const tile_job<T> &job, tile_memory<T, ROW_MAJOR, STAGES> &memory,
                         int2 tile)
        : job(job), memory(memory), tile(tile), row(tile.x * EDGE<T>),
          col(tile.y * EDGE<T>), c{at<ROW_MAJOR>(job.c, row, col),
                                   job.c.ld,
                                   min(EDGE<T>, job.rows - row),
                                   min(EDGE<T>, job.cols - col),
                                   job.kind != KERNEL_TRSM && tile.x == tile.y,
                                   0} {}

    __device__ void run() {
        memory.result.load(c);
        update();
        if (job.kind == KERNEL_POTRF && c.lower_only)
            factor();
        else if (job.kind != KERNEL_HERK)
            solve();
#pragma unroll 1
        for (; stored < c.cols; stored += HALF)
            memory.result.template store<HALF>(c, stored);
    }

    __device__ void update() {
        int depth = job.kind == KERNEL_HERK ? job.depth : col;
        update_tile(
            memory, {c.rows, c.cols, depth, c.lower_only, false},
            [&](int k) {
                int other = job.kind == KERNEL_POTRF ? tile.y : tile.x;
                return job.shared_board
                           ? await_rows(job.shared_board, tile.x, other, k + 1, memory.message)
                           : INT_MAX;
            },
            stage_loader<T, ROW_MAJOR>({at<ROW_MAJOR>(job.a, row, 0), job.a.ld, c.rows, depth},
                                       {at<ROW_MAJOR>(job.b, col, 0), job.b.ld, c.cols, depth},
                                       c.lower_only));
    }

    // An idle warp passes the first half on while the second is being factored.
    __device__ void factor() {
        int thread = static_cast<int>(threadIdx.x), lane = thread % 32;
        bool awaited = job.shared_board && row + EDGE<T> < job.rows;
        int info = factor_tile(memory.result, memory.strip, c.cols, [&](int strip) {
            if (awaited && strip == HALF) {
                if (lane < HALF)
                    take_root(memory.result(lane, lane));
                __syncwarp();
                memory.result.template store<HALF, 32>(c);
            } else if (awaited && strip == HALF + STRIP && lane == 0) {
                raise_release(&job.shared_board->finished[tile.x], col + HALF);
            }
        });
        stored = awaited ? HALF : 0;
        if (thread >= stored && thread < c.cols)
            take_root(memory.result(thread, thread));
        if (thread == c.cols - 1 && info &&
            (!job.shared_board || !atomicExch(&job.shared_board->failed, 1)) && *job.info == 0)
            *job.info = job.offset + col + info;
        __syncthreads();
    }

    // If only half of the diagonal tile is there yet, half of this one is solved and passed on.
    __device__ void solve() {
        int thread = static_cast<int>(threadIdx.x);
        matrix_corner<T> l = {at<ROW_MAJOR>(job.b, col, col), job.b.ld, c.cols, c.cols, true, 0};
        solve_tile(memory.result, memory.diagonal, memory.real_reciprocals, c.rows, c.cols, false,
                   [&](int begin) {
                       if (begin)
                           memory.result.template store<HALF>(c);
                       stored = begin;
                       int end = c.cols;
                       if (job.kind == KERNEL_POTRF && job.shared_board)
                           end = min(end, await_rows(job.shared_board, tile.y, tile.y,
                                                     col + begin + 1, memory.message) -
                                              col);
#pragma unroll 1
                       for (int half = begin; half < end; half += HALF)
                           memory.diagonal.template load<HALF>(l, half);
                       commit_copies();
                       if (begin && thread == TILE_THREADS - 1)
                           raise_release(&job.shared_board->finished[tile.x], col + begin);
                       if (thread >= begin && thread < EDGE<T>)
                           memory.real_reciprocals[thread] =
                               thread < end ? 1 / real_part(l.data[thread * (l.ld + 1)]) : 0;
                       await_copies<0>();
                       return end;
                   });
    }
};

template <typename T>
__device__ board *board_of(const tile_job<T> &job, int member) {
    return reinterpret_cast<board *>(reinterpret_cast<int *>(job.shared_board) +
                                     member * job.board_ints);
}

template <typename T, bool ROW_MAJOR, int STAGES>
__global__ void __launch_bounds__(TILE_THREADS, (TILE_BLOCKS<T, ROW_MAJOR>))
    tile_kernel(tile_job<T> job) {
    auto &memory = dynamic_shared<tile_memory<T, ROW_MAJOR, STAGES>>();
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
        job.shared_board = job.shared_board ? board_of(job, member) : nullptr;
        job.info += member;
    }
#pragma unroll 1
    for (int end = index + job.tiles_in_block; index < end; index++) {
        int2 tile = tile_at(index, (job.rows + EDGE<T> - 1) / EDGE<T>, job.kind != KERNEL_TRSM);
        if (drawn >= 0)
            tile_task<T, ROW_MAJOR, STAGES>(job, memory, tile).run();
        if (job.shared_board)
            announce(&job.shared_board->finished[tile.x], (tile.y + 1) * EDGE<T>);
        else
            __syncthreads();
    }
}

// A batch of matrices that are one tile each needs no counters and no stages, so more blocks fit.
template <typename T, bool ROW_MAJOR>
__global__ void __launch_bounds__(TILE_THREADS, ONE_TILE_BLOCKS<T>)
    one_tile_kernel(operand<T> first, spacing apart, int order, int *infos) {
    __shared__ square_tile<T, ROW_MAJOR> a;
    __shared__ strip_tile<T, ROW_MAJOR> strip;
    matrix_corner<T> matrix = {
        member_of(first.data, apart, blockIdx.x), first.ld, order, order, true, 0};
    int thread = static_cast<int>(threadIdx.x);
    a.load(matrix);
    commit_copies();
    await_copies<0>();
    int info = factor_tile(a, strip, order, [](int) {});
    if (thread < order)
        take_root(a(thread, thread));
    if (thread == order - 1)
        infos[blockIdx.x] = info;
    __syncthreads();
    a.store(matrix);
}

template <typename T>
operand<T> operand_of(view v) {
    return {reinterpret_cast<T *>(v.data), v.ld};
}

// With matrices enough to fill the GPU several times, a block takes a whole one and never waits.
// That gains nothing in single precision. Tuned on an H100.
bool takes_whole_matrices(const task *work) {
    return work->count >= max64(1000, 7 * work->out.rows) && !element_is_single(work->out.type);
}

// Neighbours on its multiprocessor slow a block of the chain. So a matrix that has the GPU to
// itself, and whose chain sets its time, allows only so many blocks on each, or 0 for any number.
int most_blocks(const task *work, int64_t tile_rows) {
    if (work->kernel != KERNEL_POTRF || work->offset || tile_rows <= 16)
        return 0;
    return tile_rows <= 48 ? 1 : tile_rows <= 72 ? 2 : 0;
}

// The shared memory for a block that leaves room for no more than `blocks` on a multiprocessor.
cudaError_t bytes_for_blocks(int blocks, int *bytes) {
    int device = 0;
    cudaError_t error = blocks ? cudaGetDevice(&device) : cudaSuccess;
    if (blocks && !error)
        error = cudaDeviceGetAttribute(bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor, device);
    *bytes = blocks ? *bytes / (blocks + 1) : 0;
    return error;
}

template <typename T, bool ROW_MAJOR, int STAGES>
cudaError_t launch_tiles(const task *work, scratch space, cudaStream_t stream) {
    kernel kind = work->kernel == KERNEL_POTRF_BATCH ? KERNEL_POTRF : work->kernel;
    bool dependent = kind != KERNEL_HERK;
    view a = dependent ? work->out : work->in[0], b = kind == KERNEL_POTRF ? a : work->in[0];
    int64_t down = ceil_div(work->out.rows, EDGE<T>), across = ceil_div(work->out.cols, EDGE<T>);
    int64_t tiles = kind == KERNEL_TRSM ? down * across : down * (down + 1) / 2;
    int64_t board_bytes = sizeof(board) + down * sizeof(int), count = max64(work->count, 1);
    int64_t most = max64(1, min64(space.bytes / board_bytes, INT_MAX / tiles));
    bool whole = takes_whole_matrices(work), waits = dependent && !whole;
    int least_bytes = 0;
    cudaError_t error = bytes_for_blocks(most_blocks(work, down), &least_bytes);
    for (int64_t first = 0; first < count && !error; first += most) {
        task part = task_from(*work, first, min64(most, count - first));
        tile_job<T> job = {kind,
                           operand_of<T>(part.out),
                           operand_of<T>(a),
                           operand_of<T>(b),
                           static_cast<int>(part.out.rows),
                           static_cast<int>(part.out.cols),
                           static_cast<int>(a.cols),
                           waits ? reinterpret_cast<board *>(space.data) : nullptr,
                           reinterpret_cast<int *>(part.info.data),
                           static_cast<int>(part.offset),
                           static_cast<int>(part.count),
                           static_cast<int>(board_bytes / sizeof(int)),
                           static_cast<int>(whole ? tiles : 1),
                           part.apart[0]};
        if (waits)
            error = cudaMemsetAsync(space.data, 0, part.count * board_bytes, stream);
        if (!error)
            error =
                launch(tile_kernel<T, ROW_MAJOR, STAGES>,
                       blocks_for(tiles * part.count, job.tiles_in_block), TILE_THREADS,
                       max64(sizeof(tile_memory<T, ROW_MAJOR, STAGES>), least_bytes), stream, job);
    }
    return error;
}

template <typename T, bool ROW_MAJOR>
cudaError_t choose_and_launch(const task *work, scratch space, cudaStream_t stream) {
    if (work->kernel == KERNEL_POTRF_BATCH && work->out.rows <= EDGE<T>)
        return launch(one_tile_kernel<T, ROW_MAJOR>, static_cast<unsigned>(work->count),
                      TILE_THREADS, 0, stream, operand_of<T>(work->out), work->apart[0],
                      static_cast<int>(work->out.rows), reinterpret_cast<int *>(work->info.data));
    return work->count > 1 ? launch_tiles<T, ROW_MAJOR, BATCH_STAGES<T>>(work, space, stream)
                           : launch_tiles<T, ROW_MAJOR, DEEP>(work, space, stream);
}

template <typename T, bool ROW_MAJOR>
cudaError_t prepare(int least_bytes) {
    int64_t bytes = max64(sizeof(tile_memory<T, ROW_MAJOR>), least_bytes);
    cudaError_t error = allow_shared_bytes(tile_kernel<T, ROW_MAJOR, DEEP>, bytes);
    return error ? error : allow_shared_bytes(tile_kernel<T, ROW_MAJOR, BATCH_STAGES<T>>, bytes);
}

} // namespace

cudaError_t tl_prepare_tiles(void) {
    int alone = 0;
    if (cudaError_t error = bytes_for_blocks(1, &alone))
        return error;
    return for_each_type([&](auto zero) {
        cudaError_t error = prepare<decltype(zero), false>(alone);
        return error ? error : prepare<decltype(zero), true>(alone);
    });
}

cudaError_t tl_launch_tiles(const task *work, scratch space, cudaStream_t stream) {
    return with_type(work->out.type, [&](auto zero) {
        using T = decltype(zero);
        return (work->out.row_major ? choose_and_launch<T, true>
                                    : choose_and_launch<T, false>)(work, space, stream);
    });
}
