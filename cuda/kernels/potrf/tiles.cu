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
#include "kernels/potrf/tile_task.cuh"

namespace {

template <typename T>
constexpr int ONE_TILE_BLOCKS = 32 / sizeof(T);

// Only real floats are split.
template <typename T, tf32_mode ALLOWED>
constexpr tf32_mode SPLIT_OF = std::is_same_v<T, float> ? ALLOWED : TF32_NONE;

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

template <typename T, bool ROW_MAJOR, int STAGES, tf32_mode SPLIT = TF32_NONE>
__global__ void __launch_bounds__(TILE_THREADS, (TILE_BLOCKS<T, ROW_MAJOR || SPLIT, STAGES>))
    tile_kernel(const __grid_constant__ tile_job<T> given) {
    tile_job<T> job = given; // writing to a plain parameter would cost registers for all of it
    auto &memory = dynamic_shared<tile_memory<T, ROW_MAJOR, STAGES>>();
    const int claimed = job.sync ? claim(job, memory.message) : static_cast<int>(blockIdx.x);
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
        if (job.sync)
            announce_tile(job, tile);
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
    int info = factor_tile(
        a, strip, order, [](int) {}, [](int) {});
    if (thread < order)
        take_root(a(thread, thread));
    if (thread == order - 1)
        infos[blockIdx.x] = info;
    __syncthreads();
    a.store(matrix);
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
    int64_t sync_bytes = sync_bytes_for(down), count = work->batch.count;
    int64_t most = max64(1, min64(space.bytes / sync_bytes, INT_MAX / tiles));
    bool whole = work->choice.whole_matrices,
         waits = dependent && !whole && (kind == KERNEL_POTRF ? down : across) > 1;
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
                           nullptr,
                           nullptr,
                           reinterpret_cast<int *>(part.results.data),
                           static_cast<int>(work->offset),
                           static_cast<int>(part.count),
                           static_cast<int>(sync_bytes / sizeof(int)),
                           static_cast<int>(whole ? tiles : 1),
                           part.apart[0]};
        if (waits)
            error = start_counters(job, part.count * sync_bytes, kind == KERNEL_POTRF && count == 1,
                                   space, stream);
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

} // namespace

cudaError_t tl_prepare_tiles(void) {
    return allow_tile_memory([](auto zero, auto row_major) {
        using T = decltype(zero);
        return std::array{tile_kernel<T, row_major, DEEP>,
                          tile_kernel<T, row_major, CROWDED_STAGES<T>>,
                          tile_kernel<T, row_major, DEEP, SPLIT_OF<T, TF32_LOSSY>>,
                          tile_kernel<T, row_major, DEEP, SPLIT_OF<T, TF32_FAITHFUL>>};
    });
}

cudaError_t tl_launch_tiles(const tile_args *work, scratch space, cudaStream_t stream) {
    return with_type(work->batch.out.type, [&](auto zero) {
        using T = decltype(zero);
        return (work->batch.out.row_major ? choose_and_launch<T, true>
                                          : choose_and_launch<T, false>)(work, space, stream);
    });
}
