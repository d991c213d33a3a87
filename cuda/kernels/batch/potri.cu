// BATCH_POTRI, in place, with a group of warps for each matrix, or one warp. Counted from the far
// corner, the factor is an upper triangle U, and both steps take the products of fragments.cuh:
//
//       +---+---+---+      X U = I goes by columns of tiles from the left, each from the top down.
//       | 0 | 1 | 3 |      That is LAPACK's equation, so the same residual is the small one.
//       +---+---+---+
//           | 2 | 4 |      X^H X goes by rows of tiles from the bottom, each from the right.
//           +---+---+
//               | 5 |      In these orders no later tile needs what an earlier one overwrites. A
//               +---+      group works on some tiles at once, and syncs before it stores them.
#include "device/warp/fragments.cuh"
#include "kernels/batch/batch.cuh"

namespace {

constexpr int STRIP = 16;

template <typename T>
__device__ int first_zero(const strided<T> &l) {
    for (int first = 0; first < l.rows; first += 32) {
        int i = first + static_cast<int>(threadIdx.x);
        T pivot = i < l.rows ? l(i, i) : T{1};
        bool zero = real_part(pivot) == 0;
        if constexpr (IS_COMPLEX<T>)
            zero &= pivot.im == 0;
        if (unsigned lanes = __ballot_sync(~0U, zero))
            return first + __ffs(static_cast<int>(lanes));
    }
    return 0;
}

// u = u^-1. `adjoint` is the same storage as `u`.
template <typename T, int EDGE>
__device__ void invert(const warp_group &group, solving_triangle<T, EDGE> &diagonal,
                       const strided<T> &u, const strided<T> &adjoint) {
    for (int col = 0; col < u.rows; col += EDGE) {
        if (group.rank == group.warps - 1)
            diagonal.load(adjoint, col, false);
        int end = min(u.rows, col + EDGE);
        for (int top = 0; top < end; top += group.warps * STRIP) {
            int row = top + group.rank * STRIP;
            fragments<T, STRIP, EDGE> tile;
            tile.each([&](T &entry, int i, int j) { entry = row + i == col + j ? T{1} : T{}; });
            if constexpr (EDGE == WARP_EDGE<T>)
                subtract_products(tile, {row, col}, [&](auto &left, auto &right, int k) {
                    left.load(u, row, k, part::upper);
                    right.load(adjoint, col, k, part::whole, own_right_row());
                });
            group.sync();
            if (row < end) {
                diagonal.solve(tile, end - col);
                tile.store(u, row, col, part::upper);
            }
        }
        group.sync();
    }
}

// y = y y^H, with a diagonal that is exactly real.
template <int EDGE, typename T>
__device__ void square(const warp_group &group, const strided<T> &y) {
    for (int col = (y.rows - 1) / EDGE * EDGE; col >= 0; col -= EDGE)
        for (int bottom = (y.rows - 1) / STRIP * STRIP; bottom >= col;
             bottom -= group.warps * STRIP) {
            int row = bottom - group.rank * STRIP;
            int depth = row < col ? 0 : min(min(y.rows, col + EDGE), row + STRIP);
            fragments<T, STRIP, EDGE> tile;
            subtract_products(tile, {0, depth}, [&](auto &left, auto &right, int k) {
                left.load(y, row, k, part::lower);
                right.load(y, col, k, part::lower, own_right_row());
            });
            tile.each([&](T &entry, int i, int j) {
                entry = T{} - (row + i == col + j ? T{real_part(entry)} : entry);
            });
            group.sync();
            if (depth)
                tile.store(y, row, col, part::lower);
        }
}

template <typename T, int EDGE>
__global__ void __launch_bounds__(32 * LARGEST_GROUP) inverse_kernel(const batch_job<T> job) {
    const warp_group group{};
    if (group.index >= job.count)
        return;
    strided<T> u = job[group.index].out;
    int info = first_zero(u);
    if (group.rank == 0 && threadIdx.x == 0)
        job.infos[group.index] = info;
    if (info)
        return;
    u.data = &u(u.rows - 1, u.cols - 1);
    u.row_step = -u.row_step;
    u.col_step = -u.col_step;
    strided<T> adjoint = u.transposed();
    u.conjugated = false;
    adjoint.conjugated = true;
    invert(group, (&dynamic_shared<solving_triangle<T, EDGE>>())[group.place], u, adjoint);
    square<EDGE>(group, adjoint);
}

} // namespace

cudaError_t tl_launch_batch_potri(const batch_args *work, int warps, cudaStream_t stream) {
    return with_type(work->out.type, [&](auto zero) {
        using T = decltype(zero);
        return with_edge<WARP_EDGE<T>>(work->out.rows, [&](auto edge) {
            return launch_groups<solving_triangle<T, edge.value>>(
                inverse_kernel<T, edge.value>, work->count, warps, stream, batch_job<T>(work));
        });
    });
}
