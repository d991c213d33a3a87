// What a block does with its tile of a POTRF, TRSM or HERK, and how it waits for other blocks.
#pragma once

#include "device/block/tile_update.cuh"
#include "device/grid/counters.cuh"
#include "device/grid/relay.cuh"

#include <array>

// Blocks that share a multiprocessor, which sets how many registers a thread may have.
template <typename T, bool ROOMY, int STAGES>
constexpr int TILE_BLOCKS = sizeof(T) == 4      ? (ROOMY ? 4 : 5)
                            : STAGES == SHALLOW ? 3
                                                : 2;

// Only with entries of 8 bytes does shared memory allow fewer blocks than the registers do.
template <typename T>
constexpr int CROWDED_STAGES = sizeof(T) == 8 ? SHALLOW : DEEP;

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
__device__ inline int await_counters(const int &first, const int &second, int needed,
                                     int &message) {
    int have = 0;
    while (threadIdx.x < 2 && have < needed)
        have = __reduce_min_sync(3, load_acquire(threadIdx.x ? &second : &first));
    return block_broadcast(message, have);
}

// One block's tile of the result.
template <typename T, bool ROW_MAJOR, int STAGES, tf32_mode SPLIT>
struct tile_task {
    static constexpr int HALF = EDGE<T> / 2;

    const tile_job<T> &job;
    tile_memory<T, ROW_MAJOR, STAGES> &memory;
    int2 tile;
    int row, col;
    int first; // the column that its sums start in. Those before 0 were finished by earlier
               // launches.
    matrix_corner<T> c;
    int stored = 0; // columns

    __device__ tile_task(const tile_job<T> &job, tile_memory<T, ROW_MAJOR, STAGES> &memory,
                         int2 tile, int first = 0)
        : job(job), memory(memory), tile(tile), row(tile.x * EDGE<T>), col(tile.y * EDGE<T>),
          first(first), c{at<ROW_MAJOR>(job.c, row, col),
                          job.c.ld,
                          min(EDGE<T>, job.rows - row),
                          min(EDGE<T>, job.cols - col),
                          job.kind != KERNEL_TRSM && tile.x == tile.y,
                          0} {}

    __device__ void run() {
        memory.result.load(c);
        finish();
    }

    // The rest, once the tile's load has been started.
    __device__ void finish() {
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
        int depth = (job.kind == KERNEL_HERK ? job.depth : col) - first;
        int relayed = job.boxes && c.lower_only && col ? depth - EDGE<T> : depth;
        stage_loader<T, ROW_MAJOR> load({at<ROW_MAJOR>(job.a, row, first), job.a.ld, c.rows, depth},
                                        {at<ROW_MAJOR>(job.b, col, first), job.b.ld, c.cols, depth},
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
                                          first + k + 1, memory.message) -
                               first);
            },
            [&](auto &stages, int k) {
                if (k < relayed)
                    load(stages, k);
                else
                    receive_stage(stages[0], k - relayed);
            });
    }

    __device__ void receive_stage(shared_tile<T, ROW_MAJOR, DEPTH> &stage, int begin) {
        relay_box<T> *left = box(tile.y - 1, true);
        relayed_strip<T> strips[DEPTH / STRIP];
#pragma unroll
        for (int k = 0; k < DEPTH; k += STRIP)
            strips[k / STRIP].look(left, begin + k);
#pragma unroll
        for (int k = 0; k < DEPTH; k += STRIP)
            strips[k / STRIP].take(left, begin + k, &job.sync->no_bad_pivot,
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

// Returns the number of the block's tile. After a bad pivot the remaining tiles are only ticked
// off, and their numbers have all bits flipped.
template <typename T>
__device__ int claim(const tile_job<T> &job, int &message) {
    int claimed = 0;
    if (threadIdx.x == 0) {
        claimed = atomicAdd(&job.sync->work_counter, 1) + 1;
        claimed ^= ~*static_cast<volatile int *>(&sync_of(job, claimed % job.count)->no_bad_pivot);
    }
    return block_broadcast(message, claimed);
}

template <typename T>
__device__ void announce_tile(const tile_job<T> &job, int2 tile) {
    auto &counters = job.sync->rows[tile.x];
    announce(job.kind == KERNEL_POTRF && tile.x == tile.y ? &counters.factored : &counters.solved,
             (tile.y + 1) * EDGE<T>);
}

inline int64_t sync_bytes_for(int64_t tile_rows) {
    return sizeof(sync_state) + tile_rows * sizeof(sync_state::rows);
}

// Gives the job `bytes` of counters from the scratch, and the relay's boxes if they fit after
// those.
template <typename T>
cudaError_t start_counters(tile_job<T> &job, int64_t bytes, bool may_relay, scratch space,
                           cudaStream_t stream) {
    const int64_t boxes = round_up(bytes, 256), end = boxes + RELAY_BOXES * sizeof(relay_box<T>);
    job.sync = reinterpret_cast<sync_state *>(space.data);
    if (may_relay && space.bytes >= end)
        job.boxes = reinterpret_cast<relay_box<T> *>(space.data + boxes);
    return cudaMemsetAsync(space.data, -1, job.boxes ? end : bytes, stream);
}

template <typename T>
operand<T> operand_of(view v) {
    return {reinterpret_cast<T *>(v.data), v.ld};
}

// The shared memory for a block that leaves room for no more than `blocks` on a multiprocessor.
inline cudaError_t bytes_for_blocks(int blocks, int *bytes) {
    int device = 0;
    cudaError_t error = blocks ? cudaGetDevice(&device) : cudaSuccess;
    if (blocks && !error)
        error = cudaDeviceGetAttribute(bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor, device);
    *bytes = blocks ? *bytes / (blocks + 1) : 0;
    return error;
}

// Lets kernels have a block's memory, or as much as keeps a block alone on its multiprocessor.
// `kernels_of` lists them, given a zero of the element type and a constant for the layout.
template <typename Kernels>
cudaError_t allow_tile_memory(Kernels kernels_of) {
    int alone = 0;
    if (cudaError_t error = bytes_for_blocks(1, &alone))
        return error;
    const auto allow = [&](auto zero, auto row_major) {
        const int64_t bytes = max64(sizeof(tile_memory<decltype(zero), row_major>), alone);
        for (auto kernel : kernels_of(zero, row_major))
            if (cudaError_t error = allow_shared_bytes(kernel, bytes))
                return error;
        return cudaSuccess;
    };
    return for_each_type([&](auto zero) {
        cudaError_t error = allow(zero, std::false_type{});
        return error ? error : allow(zero, std::true_type{});
    });
}
