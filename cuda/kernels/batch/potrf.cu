// BATCH_POTRF, with a group of warps for each matrix, or one warp. It is left-looking, and a warp
// has one tile at a time in registers.
//
//       +------+
//       |  w0  |              Warp 0 updates and factors the diagonal tile, and leaves it in shared
//       +------+------+       memory. Meanwhile the others update their first tiles below it.
//       |  w1  |  w0  |
//       |  w2  |      |       Finished columns are read back from the matrix, through the caches.
//       +------+------+
//       |  w0  |  w1  |
#include "device/warp/fragments.cuh"
#include "kernels/batch/batch.cuh"

namespace {

constexpr int STRIP = 16, ORDER_CLASSES = 2;

// Subtracts the earlier columns from the eight from `first` on.
template <typename T, int EDGE>
__device__ void update_panel(fragments<T, EDGE, EDGE> &a, int first) {
    fragments<T, EDGE, 8> sum;
#pragma unroll
    for (int k = 0; k < first; k += 8) {
        const T *left = &a.at[first / 8][k / 4];
        int lane = 4 * own_right_row() + own_col();
        sum.add(a.panel(k), {{{from_lane(left[0], lane), from_lane(left[1], lane)}}});
    }
    a.subtract(sum, first);
}

// Factors the eight columns from `first` on. The pivots stay in place, without their roots.
template <typename T, int EDGE>
__device__ void factor_panel(fragments<T, EDGE, EDGE> &a, int first) {
    int top = first / 8;
#pragma unroll
    for (int j = 0; j < 8; j++) {
        int col = first + j;
        real<T> scale = inverse_root(from_lane(real_part(a.at[top][col / 4]), 4 * j + j % 4));
        scale = own_col() == j % 4 ? scale : 1;
#pragma unroll
        for (int i = top; i < EDGE / 8; i++)
            a.at[i][col / 4] = a.at[i][col / 4] * (i > top || own_row() > j ? scale : 1);
        a.eliminate(col, top, [&](int half) {
            bool used = 4 * half + 3 > j;
            return used ? from_lane(a.at[top][col / 4], 16 * half + 4 * own_col() + j % 4) : T{};
        });
    }
}

// Takes the pivots' roots, and returns LAPACK's info. A bad pivot stays as it is, as in LAPACK.
template <typename T, int EDGE>
__device__ int take_roots(fragments<T, EDGE, EDGE> &a, int order) {
    // Lane i takes the root of pivot i.
    int lane = static_cast<int>(threadIdx.x), holder = lane % 8 * 4 + lane % 4;
    real<T> pivot = 1;
#pragma unroll
    for (int i = 0; i < EDGE / 8; i++) {
        real<T> held =
            from_lane(real_part(own_row() < 4 ? a.at[i][2 * i] : a.at[i][2 * i + 1]), holder);
        pivot = lane / 8 == i && lane < order ? held : pivot;
    }
    real<T> root = pivot > 0 ? sqrt(pivot) : pivot;
#pragma unroll
    for (int i = 0; i < EDGE / 8; i++) {
        T own = T{from_lane(root, 8 * i + own_row())};
#pragma unroll
        for (int half = 0; half < 2; half++)
            if (own_row() == 4 * half + own_col())
                a.at[i][2 * i + half] = own;
    }
    return __ffs(static_cast<int>(__ballot_sync(~0U, !(pivot > 0))));
}

// Factors a tile. Entries above the diagonal or past the order become junk, but affect no others.
template <typename T, int EDGE>
__device__ int factor(fragments<T, EDGE, EDGE> &a, int order) {
    if (order < EDGE) // ordinary pivots are quicker
        a.template each<true>([&](T &entry, int row, int col) {
            if (row == col && row >= order)
                entry = T{1};
        });
#pragma unroll
    for (int first = 0; first < EDGE; first += 8) {
        if (first >= order)
            break;
        if constexpr (EDGE > 8)
            if (first)
                update_panel(a, first);
        factor_panel(a, first);
    }
    return take_roots(a, order);
}

// Fixes the layout at compile time, so that most of a matrix's addresses are constants apart.
template <bool ROW_MAJOR, typename T>
__device__ strided<T> in_layout(strided<T> a) {
    (ROW_MAJOR ? a.col_step : a.row_step) = 1;
    a.conjugated = false;
    return a;
}

template <typename T, bool ROW_MAJOR, int EDGE>
__global__ void __launch_bounds__(32 * LONE_WARPS, 4) one_tile_kernel(const batch_job<T> job) {
    const warp_group group{};
    if (group.index >= job.count)
        return;
    member_views<T> member = job[group.index];
    member.out = in_layout<ROW_MAJOR>(member.out);
    fragments<T, EDGE, EDGE> a;
    a.template load<true>(member.out, 0, 0, part::lower);
    int info = factor(a, member.out.rows);
    a.template store<true>(member.out, 0, 0, part::lower);
    if (threadIdx.x == 0)
        job.infos[group.index] = info ? info : member.refusal;
}

// Prefetches a strip to L2. A tile is read once, so nothing else would hide the wait for it.
template <bool ROW_MAJOR, typename T>
__device__ void prefetch_strip(const strided<T> &a, int row, int col) {
    constexpr int EDGE = WARP_EDGE<T>;
    const int lane = static_cast<int>(threadIdx.x);
    row += ROW_MAJOR ? lane / 2 : lane / EDGE * STRIP / 2;
    col += ROW_MAJOR ? lane % 2 * EDGE / 2 : lane % EDGE;
    if (row < a.rows && col < a.rows)
        prefetch_to_l2(&a(row, col));
}

// Takes the matrices with orders in a range. Each row of the grid has a part of that, so that the
// largest start first. The bound is above any group's size, and holds a thread to 168 registers.
template <typename T, bool ROW_MAJOR>
__global__ void __launch_bounds__(384, 1) group_kernel(const batch_job<T> job, int2 orders) {
    constexpr int EDGE = WARP_EDGE<T>;
    const warp_group group{};
    const member_views<T> member = job[group.index];
    const strided<T> a = in_layout<ROW_MAJOR>(member.out);
    if (a.rows < orders.x || a.rows > orders.y ||
        (orders.y - a.rows) / ((orders.y - orders.x) / gridDim.y + 1) != blockIdx.y)
        return;
    auto &diagonal = dynamic_shared<solving_triangle<T, EDGE>>();
    int info = member.refusal;
    for (int col = 0; col < a.rows; col += EDGE) {
        bool last = col + EDGE >= a.rows;
        if (group.rank == 0) {
            fragments<T, EDGE, EDGE> tile;
            tile.template load<true>(a, col, col, part::lower);
            prefetch_strip<ROW_MAJOR>(a, col + EDGE, col);
            subtract_left_part(tile, a, col, a, col);
            int found = factor(tile, a.rows - col);
            info = found && !info ? col + found : info;
            tile.template store<true>(a, col, col, part::lower);
            if (!last)
                diagonal.set(tile, false);
        }
        if (last)
            break;
        int first = col + EDGE + (group.rank - 1) * STRIP;
        if (group.rank == 0 || first >= a.rows)
            group.sync();
        for (int row = group.rank ? first : first + group.warps * STRIP; row < a.rows;
             row += group.warps * STRIP) {
            fragments<T, STRIP, EDGE> tile;
            tile.load(a, row, col);
            prefetch_strip<ROW_MAJOR>(a, row + group.warps * STRIP, col);
            if (row < col + 2 * EDGE)
                prefetch_strip<ROW_MAJOR>(a, row, col + EDGE);
            subtract_left_part(tile, a, row, a, col);
            if (row == first)
                group.sync();
            diagonal.solve(tile, EDGE);
            tile.store(a, row, col);
        }
        group.sync();
    }
    if (group.rank == 0 && threadIdx.x == 0)
        job.infos[group.index] = info;
}

} // namespace

cudaError_t tl_launch_batch_potrf(const batch_args *work, range orders, int warps,
                                  cudaStream_t stream) {
    return with_type(work->out.type, [&](auto zero) {
        using T = decltype(zero);
        const batch_job<T> job(work);
        if (work->out.rows <= 32)
            return with_edge<32>(work->out.rows, [&](auto edge) {
                return launch_groups<char>(work->out.row_major
                                               ? one_tile_kernel<T, true, edge.value>
                                               : one_tile_kernel<T, false, edge.value>,
                                           job.count, 1, stream, job);
            });
        int2 taken = {static_cast<int>(orders.begin), static_cast<int>(orders.end - 1)};
        return launch(work->out.row_major ? group_kernel<T, true> : group_kernel<T, false>,
                      dim3(blocks_for(job.count, 1), work->sizes.orders ? ORDER_CLASSES : 1),
                      dim3(32, warps), sizeof(solving_triangle<T, WARP_EDGE<T>>), stream, job,
                      taken);
    });
}
