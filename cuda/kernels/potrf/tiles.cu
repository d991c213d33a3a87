// POTRF, TRSM and HERK as one kernel. A block takes one small tile of the result, subtracts its sum
// of products, then factors or solves it. Where tiles need each other, blocks claim them in column
// order and wait on a counter for each row of tiles. A block only waits for tiles claimed before
// its own, so there is no deadlock, and a whole factorization needs one launch.
//
//       +---+                  Tile 4 subtracts 2 times 1^H, and then solves against tile 3.
//       | 0 |
//       +---+---+              The chain 0, 1, 3, 4, 5 sets the time of a small matrix, so its
//       | 1 | 3 |              tiles go by relay.cuh, and the others half at a time.
//       +---+---+---+
//       | 2 | 4 | 5 |
//       +---+---+---+
#include "device/block/tile_update.cuh"
#include "device/grid/counters.cuh"
#include "device/grid/relay.cuh"

namespace {

// Blocks that share a multiprocessor, which sets how many registers a thread may have.
template <typename T, bool ROOMY, int STAGES>
constexpr int TILE_BLOCKS = sizeof(T) == 4      ? (ROOMY ? 4 : 5)
                            : STAGES == SHALLOW ? 3
                                                : 2;
template <typename T>
constexpr int ONE_TILE_BLOCKS = 32 / sizeof(T);

// Only with entries of 8 bytes does shared memory allow fewer blocks than the registers do.
template <typename T>
constexpr int CROWDED_STAGES = sizeof(T) == 8 ? SHALLOW : DEEP;

// Only real floats are split.
template <typename T, tf32_mode ALLOWED>
constexpr tf32_mode SPLIT_OF = std::is_same_v<T, float> ? ALLOWED : TF32_NONE;

// The counters of one matrix. They start with all bits set, as the relay's boxes do.
struct sync_state {
    int work_counter, no_bad_pivot; // the latter is 0 after a bad pivot
    struct {
        int solved, factored; // columns that are final: before the diagonal tile, and with it
    } rows[1];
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
    sync_state *sync;    // none if no block needs another's tiles
    relay_box<T> *boxes; // none in a batch, or if the scratch is short
    int *info;
    int offset;
    // A batch has a sync_state for each matrix, and claims tile 0 of them all, then tile 1.
    int count, sync_ints, tiles_in_block;
    spacing apart;
};

template <bool ROW_MAJOR, typename T>
__device__ T *at(operand<T> m, int64_t row, int64_t col) {
    return m.data + (ROW_MAJOR ? row * m.ld + col : col * m.ld + row);
}

// Waits until both counters reach `needed`, and returns the smaller.
__device__ int await_counters(const int &first, const int &second, int needed, int &message) {
    int have = 0;
    while (threadIdx.x < 2 && have < needed)
        have = __reduce_min_sync(3, load_acquire(threadIdx.x ? &second : &first));
    return block_broadcast(message, have);
}

// Tile number `index` of a factor, in column order. In a large one, later columns go some at a time
// and row by row, so that the tiles of a row share their reads of it.
__device__ int2 lower_tile_at(int index, int tile_rows, bool grouped) {
    constexpr int FIRST_GROUPED = 16, GROUP = 4;
    int col = 0, width = 1;
    for (;; col += width) {
        width = grouped && col >= FIRST_GROUPED ? min(GROUP, tile_rows - col) : 1;
        int count = width * (tile_rows - col) - width * (width - 1) / 2;
        if (index < count)
            break;
        index -= count;
    }
    int row = 0;
    for (; row < width && index > row; row++)
        index -= row + 1;
    return {col + row + index / width, col + index % width};
}

// One block's tile of the result.
template <typename T, bool ROW_MAJOR, int STAGES, tf32_mode SPLIT>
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

    // The mailbox of the diagonal tile in this column of tiles, or of the tile below it.
    __device__ relay_box<T> *box(int tile_col, bool below) const {
        return job.boxes + (2 * tile_col + below) % RELAY_BOXES;
    }

    __device__ void update() {
        int depth = job.kind == KERNEL_HERK ? job.depth : col;
        int relayed = job.boxes && c.lower_only ? col - EDGE<T> : depth;
        stage_loader<T, ROW_MAJOR> load({at<ROW_MAJOR>(job.a, row, 0), job.a.ld, c.rows, depth},
                                        {at<ROW_MAJOR>(job.b, col, 0), job.b.ld, c.cols, depth},
                                        c.lower_only);
        update_tile<SPLIT>(
            memory, {c.rows, c.cols, depth, c.lower_only, false},
            [&](int k) {
                if (!job.sync)
                    return INT_MAX;
                if (k >= relayed)
                    return k + DEPTH;
                const auto *rows = job.sync->rows;
                return min(relayed,
                           await_counters(rows[tile.x].solved,
                                          rows[job.kind == KERNEL_POTRF ? tile.y : tile.x].solved,
                                          k + 1, memory.message));
            },
            [&](auto &stages, int k) {
                if (k < relayed)
                    load(stages, k);
                else
                    receive_stage(stages[0], k - relayed);
            });
    }

    __device__ void receive_stage(shared_tile<T, ROW_MAJOR, DEPTH> &stage, int first) {
        relay_box<T> *left = box(tile.y - 1, true);
        relayed_strip<T> strips[DEPTH / STRIP];
#pragma unroll
        for (int k = 0; k < DEPTH; k += STRIP)
            strips[k / STRIP].look(left, first + k);
#pragma unroll
        for (int k = 0; k < DEPTH; k += STRIP)
            strips[k / STRIP].take(left, first + k, &job.sync->no_bad_pivot,
                                   [&](int i, int j, T entry) { stage(i, k + j) = entry; });
    }

    // Factors the tile. An idle warp passes the first half on while the second is being factored.
    __device__ void factor() {
        int thread = static_cast<int>(threadIdx.x), lane = thread % 32;
        bool awaited = job.sync && row + EDGE<T> < job.rows;
        int info = factor_tile(
            memory.result, memory.strip, c.cols,
            [&](int strip) {
                if (awaited && strip == HALF) {
                    if (lane < HALF)
                        take_root(memory.result(lane, lane));
                    __syncwarp();
                    memory.result.template store<HALF, 32>(c);
                } else if (awaited && strip == HALF + STRIP && lane == 0) {
                    raise_release(&job.sync->rows[tile.x].factored, col + HALF);
                }
            },
            [&](int strip) {
                if (awaited && job.boxes)
                    box(tile.y, false)->send(memory.result, strip);
            });
        stored = awaited ? HALF : 0;
        if (thread >= stored && thread < c.cols)
            take_root(memory.result(thread, thread));
        if (thread == c.cols - 1 && info && is_first_to_fail() && *job.info == 0)
            *job.info = job.offset + col + info;
        __syncthreads();
    }

    // Whether no earlier tile has a bad pivot. The relay lets this one get ahead, so it waits.
    __device__ bool is_first_to_fail() {
        sync_state *b = job.sync;
        for (int before = tile.y - 1; job.boxes && before >= 0; before--)
            while (load_acquire(&b->no_bad_pivot) &&
                   load_acquire(&b->rows[before].factored) < (before + 1) * EDGE<T>)
                continue;
        return !b || atomicExch(&b->no_bad_pivot, 0);
    }

    __device__ void solve() {
        const bool relays = job.boxes && tile.x == tile.y + 1;
        relayed_strip<T> coming;
        if (relays)
            coming.look(box(tile.y, false), 0);
        solve_tile(memory.result, memory.diagonal, memory.real_reciprocals, c.rows, c.cols, false,
                   [&](int begin) { return relays ? relay(coming, begin) : fetch_half(begin); });
        if (relays)
            box(tile.y, true)->send(memory.result, EDGE<T> - STRIP);
    }

    // Passes the last strip on, and brings this one of the diagonal tile, which has its pivots.
    __device__ int relay(relayed_strip<T> &coming, int strip) {
        if (strip)
            box(tile.y, true)->send(memory.result, strip - STRIP);
        real<T> pivot = 1;
        int own = -1;
        coming.take(box(tile.y, false), strip, &job.sync->no_bad_pivot, [&](int i, int j, T entry) {
            memory.diagonal(i, strip + j) = entry;
            if (i == strip + j)
                own = i, pivot = real_part(entry);
        });
        if (strip + STRIP < EDGE<T>)
            coming.look(box(tile.y, false), strip + STRIP);
        if (own >= 0)
            memory.real_reciprocals[own] = inverse_root(pivot);
        __syncthreads();
        return strip + STRIP;
    }

    // Loads what is ready of the diagonal tile. If only half of it is there yet, half of this tile
    // is solved and passed on.
    __device__ int fetch_half(int begin) {
        int thread = static_cast<int>(threadIdx.x), end = c.cols;
        matrix_corner<T> l = {at<ROW_MAJOR>(job.b, col, col), job.b.ld, c.cols, c.cols, true, 0};
        if (begin)
            memory.result.template store<HALF>(c);
        stored = begin;
        if (job.kind == KERNEL_POTRF && job.sync) {
            const int &factored = job.sync->rows[tile.y].factored;
            end =
                min(end, await_counters(factored, factored, col + begin + 1, memory.message) - col);
        }
#pragma unroll 1
        for (int half = begin; half < end; half += HALF)
            memory.diagonal.template load<HALF>(l, half);
        commit_copies();
        if (begin && thread == TILE_THREADS - 1)
            raise_release(&job.sync->rows[tile.x].solved, col + begin);
        if (thread >= begin && thread < EDGE<T>)
            memory.real_reciprocals[thread] =
                thread < end ? 1 / real_part(l.data[thread * (l.ld + 1)]) : 0;
        await_copies<0>();
        return end;
    }
};

template <typename T>
__device__ sync_state *sync_of(const tile_job<T> &job, int member) {
    return reinterpret_cast<sync_state *>(reinterpret_cast<int *>(job.sync) +
                                          member * job.sync_ints);
}

template <typename T, bool ROW_MAJOR, int STAGES, tf32_mode SPLIT = TF32_NONE>
__global__ void __launch_bounds__(TILE_THREADS, (TILE_BLOCKS<T, ROW_MAJOR || SPLIT, STAGES>))
    tile_kernel(const __grid_constant__ tile_job<T> given) {
    tile_job<T> job = given; // writing to a plain parameter would cost registers for all of it
    auto &memory = dynamic_shared<tile_memory<T, ROW_MAJOR, STAGES>>();
    int claimed = static_cast<int>(blockIdx.x);
    if (job.sync) {
        // After a bad pivot the remaining tiles are only ticked off. A negative number says so.
        if (threadIdx.x == 0) {
            claimed = atomicAdd(&job.sync->work_counter, 1) + 1;
            claimed ^=
                ~*static_cast<volatile int *>(&sync_of(job, claimed % job.count)->no_bad_pivot);
        }
        claimed = block_broadcast(memory.message, claimed);
    }
    int index = claimed < 0 ? ~claimed : claimed;
    if (job.kind == KERNEL_POTRF) {
        int member = index % job.count;
        index /= job.count;
        job.a.data = job.b.data = job.c.data = member_of(job.c.data, job.apart, member);
        job.sync = job.sync ? sync_of(job, member) : nullptr;
        job.info += member;
    }
#pragma unroll 1
    for (int end = index + job.tiles_in_block; index < end; index++) {
        const int down = (job.rows + EDGE<T> - 1) / EDGE<T>;
        const bool grouped = std::is_same_v<T, double> && job.boxes && down > LONGEST_CHAIN_BOUND;
        int2 tile = job.kind == KERNEL_TRSM ? int2{index % down, index / down}
                                            : lower_tile_at(index, down, grouped);
        if (claimed >= 0)
            tile_task<T, ROW_MAJOR, STAGES, SPLIT>(job, memory, tile).run();
        if (job.sync) {
            auto &counters = job.sync->rows[tile.x];
            announce(job.kind == KERNEL_POTRF && tile.x == tile.y ? &counters.factored
                                                                  : &counters.solved,
                     (tile.y + 1) * EDGE<T>);
        } else {
            __syncthreads();
        }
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
    int info = factor_tile(
        a, strip, order, [](int) {}, [](int) {});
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

// The shared memory for a block that leaves room for no more than `blocks` on a multiprocessor.
cudaError_t bytes_for_blocks(int blocks, int *bytes) {
    int device = 0;
    cudaError_t error = blocks ? cudaGetDevice(&device) : cudaSuccess;
    if (blocks && !error)
        error = cudaDeviceGetAttribute(bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor, device);
    *bytes = blocks ? *bytes / (blocks + 1) : 0;
    return error;
}

template <typename T, bool ROW_MAJOR, int STAGES, tf32_mode SPLIT = TF32_NONE>
cudaError_t launch_tiles(const tile_args *work, scratch space, cudaStream_t stream) {
    kernel kind = work->kind;
    bool dependent = kind != KERNEL_HERK;
    view a = dependent ? work->batch.out : work->batch.in,
         b = kind == KERNEL_POTRF ? a : work->batch.in;
    int64_t down = ceil_div(work->batch.out.rows, EDGE<T>),
            across = ceil_div(work->batch.out.cols, EDGE<T>);
    int64_t tiles = kind == KERNEL_TRSM ? down * across : down * (down + 1) / 2;
    int64_t sync_bytes = sizeof(sync_state) + down * sizeof(sync_state::rows),
            count = work->batch.count;
    int64_t most = max64(1, min64(space.bytes / sync_bytes, INT_MAX / tiles));
    bool whole = work->choice.whole_matrices,
         waits = dependent && !whole && (kind == KERNEL_POTRF ? down : across) > 1;
    int64_t boxes_start = round_up(sync_bytes, 256),
            relay_bytes = boxes_start + RELAY_BOXES * sizeof(relay_box<T>);
    bool relays = kind == KERNEL_POTRF && count == 1 && down > 1 && space.bytes >= relay_bytes;
    int least_bytes = 0;
    cudaError_t error = bytes_for_blocks(work->choice.most_blocks, &least_bytes);
    for (int64_t first = 0; first < count && !error; first += most) {
        batch_args part = batch_part(work->batch, first, min64(most, count - first));
        tile_job<T> job = {kind,
                           operand_of<T>(part.out),
                           operand_of<T>(a),
                           operand_of<T>(b),
                           static_cast<int>(part.out.rows),
                           static_cast<int>(part.out.cols),
                           static_cast<int>(a.cols),
                           waits ? reinterpret_cast<sync_state *>(space.data) : nullptr,
                           relays ? reinterpret_cast<relay_box<T> *>(space.data + boxes_start)
                                  : nullptr,
                           reinterpret_cast<int *>(part.results.data),
                           static_cast<int>(work->offset),
                           static_cast<int>(part.count),
                           static_cast<int>(sync_bytes / sizeof(int)),
                           static_cast<int>(whole ? tiles : 1),
                           part.apart[0]};
        if (waits)
            error = cudaMemsetAsync(space.data, -1, relays ? relay_bytes : part.count * sync_bytes,
                                    stream);
        if (!error)
            error =
                launch(tile_kernel<T, ROW_MAJOR, STAGES, SPLIT>,
                       blocks_for(tiles * part.count, job.tiles_in_block), TILE_THREADS,
                       max64(sizeof(tile_memory<T, ROW_MAJOR, STAGES>), least_bytes), stream, job);
    }
    return error;
}

template <typename T, bool ROW_MAJOR>
cudaError_t choose_and_launch(const tile_args *work, scratch space, cudaStream_t stream) {
    if (work->batched && work->batch.out.rows <= EDGE<T>)
        return launch(one_tile_kernel<T, ROW_MAJOR>, static_cast<unsigned>(work->batch.count),
                      TILE_THREADS, 0, stream, operand_of<T>(work->batch.out), work->batch.apart[0],
                      static_cast<int>(work->batch.out.rows),
                      reinterpret_cast<int *>(work->batch.results.data));
    if (work->tf32 == TF32_LOSSY)
        return launch_tiles<T, ROW_MAJOR, DEEP, SPLIT_OF<T, TF32_LOSSY>>(work, space, stream);
    if (work->tf32 == TF32_FAITHFUL)
        return launch_tiles<T, ROW_MAJOR, DEEP, SPLIT_OF<T, TF32_FAITHFUL>>(work, space, stream);
    return work->choice.crowded ? launch_tiles<T, ROW_MAJOR, CROWDED_STAGES<T>>(work, space, stream)
                                : launch_tiles<T, ROW_MAJOR, DEEP>(work, space, stream);
}

template <typename T, bool ROW_MAJOR>
cudaError_t prepare(int least_bytes) {
    int64_t bytes = max64(sizeof(tile_memory<T, ROW_MAJOR>), least_bytes);
    for (auto kernel :
         {tile_kernel<T, ROW_MAJOR, DEEP>, tile_kernel<T, ROW_MAJOR, CROWDED_STAGES<T>>,
          tile_kernel<T, ROW_MAJOR, DEEP, SPLIT_OF<T, TF32_LOSSY>>,
          tile_kernel<T, ROW_MAJOR, DEEP, SPLIT_OF<T, TF32_FAITHFUL>>})
        if (cudaError_t error = allow_shared_bytes(kernel, bytes))
            return error;
    return cudaSuccess;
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

cudaError_t tl_launch_tiles(const tile_args *work, scratch space, cudaStream_t stream) {
    return with_type(work->batch.out.type, [&](auto zero) {
        using T = decltype(zero);
        return (work->batch.out.row_major ? choose_and_launch<T, true>
                                          : choose_and_launch<T, false>)(work, space, stream);
    });
}
