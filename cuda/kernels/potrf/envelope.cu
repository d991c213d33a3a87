// PBTRF: the factorization of tiles.cu with most of its tiles absent. A tile's sum starts where its
// rows do, which may be in the columns of an earlier launch.
//
//       earlier  | 0 |
//       columns  | 1 | 3 |
//                | 2 | 4 | 6 |
//                    | 5 | 7 | 9 |
//       border   | b | b | b | b |
//
// A tile near the diagonal has a long sum, and one far from it a short one. Claimed in plain column
// order, the far ones would only wait. So rows are cut into stretches, and each stretch is claimed
// a group of columns behind the one above. That is still after all the tiles that it needs.
#include "device/block/stored_tile.cuh"
#include "kernels/potrf/tile_task.cuh"

namespace {

template <typename T>
struct envelope_job {
    tile_job<T> tiles;
    operand<T> border;
    int border_top, border_rows;
    int kd, block;
    int earlier, phase; // the columns before these, and how far into a block these start
    // In tiles: the columns of a group, the rows that it reaches, and those of a stretch.
    int group, height, stretch;
    stored_envelope stored;
};

// The first column that reaches a tile's rows. The relay's boxes need tiles to wait for the two
// columns of tiles before them, however narrow the band is.
template <typename T>
__device__ int first_column(const envelope_job<T> &job, int tile_row) {
    const int row = tile_row * EDGE<T>;
    const int first = job.block ? row - (job.phase + row) % job.block - job.block : row - job.kd;
    return max(-job.earlier, min(first, max(0, row - 2 * EDGE<T>))) & -DEPTH;
}

// Place `index` in the order of claims, which may have no tile. The border's rows count from -1
// downwards, and rows above the diagonal give a column of -1.
template <typename T>
__device__ int2 envelope_tile_at(const envelope_job<T> &job, int index) {
    const int places = job.height + (job.border_rows + EDGE<T> - 1) / EDGE<T>;
    const int within = index % job.group, turn = index / job.group / places;
    const int left = job.height - 1 - index / job.group % places;
    if (left < 0)
        return {left, turn * job.group + within};
    const int stretch = left / job.stretch, top = stretch * job.stretch;
    const int below = top + min(job.height, top + job.stretch) - 1 - left;
    const int start = (turn - stretch) * job.group;
    return {start + below, below < within ? -1 : start + within};
}

template <typename T, bool ROW_MAJOR, int STAGES>
__global__ void __launch_bounds__(TILE_THREADS, (TILE_BLOCKS<T, true, STAGES>))
    envelope_kernel(const __grid_constant__ envelope_job<T> given) {
    tile_job<T> job = given.tiles;
    job.kind = KERNEL_POTRF; // here the compiler sees that these two are constants
    job.count = 1;
    auto &memory = dynamic_shared<tile_memory<T, ROW_MAJOR, STAGES>>();
    const int claimed = claim(job, memory.message);
    int2 tile = envelope_tile_at(given, claimed < 0 ? ~claimed : claimed);
    const bool in_border = tile.x < 0;
    if (tile.y < 0 || tile.y * EDGE<T> >= job.cols || tile.x * EDGE<T> >= job.rows)
        return;
    const int first = first_column(given, in_border ? tile.y : tile.x);
    if (first >= (tile.y + 1) * EDGE<T>)
        return;
    const int64_t row = in_border ? int64_t{given.border_top} + (-1 - tile.x) * EDGE<T>
                                  : job.offset + tile.x * EDGE<T>;
    if (in_border) {
        // Its tiles follow the others after a gap, so that none seems to be next to the diagonal.
        const int top = (job.rows + EDGE<T> - 1) / EDGE<T> + 1;
        tile.x = top - 1 - tile.x;
        job.rows = top * EDGE<T> + given.border_rows;
        job.a = job.c = {at<ROW_MAJOR>(given.border, -top * EDGE<T>, 0), given.border.ld};
    }
    tile_task<T, ROW_MAJOR, STAGES, TF32_NONE> task(job, memory, tile,
                                                    min(first, tile.y * EDGE<T>));
    const stored_place place = {row, job.offset + task.col, task.c.rows, task.c.cols};
    const bool is_live = claimed >= 0,
               is_direct = is_live && given.stored.parts[PART_DIAGONAL].data;
    if (is_direct)
        read_stored<T, ROW_MAJOR>(memory.result, given.stored, place);
    else if (is_live)
        memory.result.load(task.c);
    if (is_live)
        task.finish();
    announce_tile(job, tile);
    if (is_direct)
        write_stored<T, ROW_MAJOR>(memory.result, given.stored, place);
}

template <typename T, bool ROW_MAJOR, int STAGES>
cudaError_t launch_envelope(const pbtrf_args *work, envelope_choice choice, scratch space,
                            cudaStream_t stream) {
    const pattern &p = work->pattern;
    const range cols = work->cols, rows = tl_pbtrf_rows(work);
    const bool in_tip = cols.begin >= p.n;
    const int64_t kd = in_tip ? p.border : p.kd, block = in_tip ? 0 : p.block;
    const int64_t down = ceil_div(range_length(rows), EDGE<T>),
                  border = ceil_div(work->border.rows, EDGE<T>);
    const int64_t height = min64(down, choice.group + max64(2, ceil_div(kd + 2 * block, EDGE<T>)));
    const int64_t turns =
        ceil_div(range_length(cols), choice.group * EDGE<T>) + (height - 1) / choice.stretch;
    tile_job<T> tiles = {};
    tiles.a = tiles.b = tiles.c = operand_of<T>(tl_pbtrf_block(work, rows, cols));
    tiles.rows = static_cast<int>(range_length(rows));
    tiles.cols = static_cast<int>(range_length(cols));
    tiles.info = work->info;
    tiles.offset = static_cast<int>(cols.begin);
    envelope_job<T> job = {tiles,
                           operand_of<T>(tl_pbtrf_border(work, cols)),
                           static_cast<int>(p.n),
                           static_cast<int>(work->border.rows),
                           static_cast<int>(kd),
                           static_cast<int>(block),
                           static_cast<int>(range_length(work->earlier)),
                           static_cast<int>(block ? cols.begin % block : 0),
                           choice.group,
                           static_cast<int>(height),
                           choice.stretch,
                           work->stored};
    int least_bytes = 0;
    cudaError_t error = bytes_for_blocks(choice.most_blocks, &least_bytes);
    if (!error)
        error = start_counters(job.tiles, sync_bytes_for(down + 1 + border), true, space, stream);
    return error
               ? error
               : launch(envelope_kernel<T, ROW_MAJOR, STAGES>,
                        static_cast<unsigned>(turns * choice.group * (height + border)),
                        TILE_THREADS, max64(sizeof(tile_memory<T, ROW_MAJOR, STAGES>), least_bytes),
                        stream, job);
}

template <typename T, bool ROW_MAJOR>
cudaError_t choose_and_launch(const pbtrf_args *work, envelope_choice choice, scratch space,
                              cudaStream_t stream) {
    return (choice.crowded ? launch_envelope<T, ROW_MAJOR, CROWDED_STAGES<T>>
                           : launch_envelope<T, ROW_MAJOR, DEEP>)(work, choice, space, stream);
}

} // namespace

cudaError_t tl_prepare_envelope(void) {
    return allow_tile_memory([](auto zero, auto row_major) {
        using T = decltype(zero);
        return std::array{envelope_kernel<T, row_major, DEEP>,
                          envelope_kernel<T, row_major, CROWDED_STAGES<T>>};
    });
}

cudaError_t tl_launch_envelope(const pbtrf_args *work, envelope_choice choice, scratch space,
                               cudaStream_t stream) {
    return with_type(work->a.type, [&](auto zero) {
        using T = decltype(zero);
        return (work->a.row_major ? choose_and_launch<T, true>
                                  : choose_and_launch<T, false>)(work, choice, space, stream);
    });
}
