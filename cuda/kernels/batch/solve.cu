// BATCH_TRSM and BATCH_POTRS with several right-hand sides. A warp takes NRHS of one matrix's, and
// goes through their transpose a tile at a time:
//
//                 earlier unknowns
//               +-----------------+------+
//       NRHS    |       X^T       | tile |      tile = (B^T - X^T T(rows, :)^T) T(rows, rows)^-T
//               +-----------------+------+
#include "device/warp/fragments.cuh"
#include "kernels/batch/batch.cuh"
#include "kernels/trsm/system.cuh"

namespace {

constexpr int NRHS = 16;

struct sweeps {
    int count, groups;
    bool upper, unit; // of the first. The second is with its adjoint.
};

template <typename T, int EDGE>
__global__ void __launch_bounds__(32 * LONE_WARPS)
    solve_kernel(const batch_job<T> job, sweeps how) {
    const warp_group group{};
    if (group.index >= job.count * how.groups)
        return;
    auto &diagonal = (&dynamic_shared<solving_triangle<T, EDGE>>())[group.place];
    const member_views<T> member = job[group.index / how.groups];
    int rhs = static_cast<int>(group.index % how.groups) * NRHS, order = member.factor.rows;
    for (int sweep = 0; sweep < how.count; sweep++) {
        triangular_system<T> s = {member.out, sweep ? member.factor.transposed() : member.factor};
        if (sweep || how.upper)
            s.reverse();
        s.t.conjugated ^= !sweep; // the tiles solve with an adjoint
        strided<T> x = s.x.transposed();
        x.conjugated = false;
        for (int col = 0; col < order; col += EDGE) {
            fragments<T, NRHS, EDGE> tile;
            tile.load(x, rhs, col);
            diagonal.load(s.t, col, how.unit);
            if constexpr (EDGE == WARP_EDGE<T>)
                subtract_left_part(tile, x, rhs, s.t, col);
            diagonal.solve(tile, order - col);
            tile.store(x, rhs, col);
            __syncwarp();
        }
    }
}

} // namespace

cudaError_t tl_launch_batch_solve(const batch_args *work, cudaStream_t stream) {
    sweeps how = {work->routine == BATCH_POTRS ? 2 : 1,
                  static_cast<int>(ceil_div(work->out.cols, NRHS)), work->upper, work->unit};
    return with_type(work->out.type, [&](auto zero) {
        using T = decltype(zero);
        return with_edge<WARP_EDGE<T>>(work->out.rows, [&](auto edge) {
            return launch_groups<solving_triangle<T, edge.value>>(solve_kernel<T, edge.value>,
                                                                  work->count * how.groups, 1,
                                                                  stream, batch_job<T>(work), how);
        });
    });
}
