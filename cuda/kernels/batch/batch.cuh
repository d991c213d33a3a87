// The matrices of a batch task as kernels see them, and the warps that share one.
#pragma once

#include "device/launch.cuh"

template <typename T>
struct member_views {
    strided<T> out, factor; // those that the batch has
    int refusal;            // the info of a matrix whose sizes are not the task's. It is empty.
};

template <typename T>
class batch_job {
  public:
    int64_t count;
    int *infos;

    explicit batch_job(const batch_args *work)
        : count(work->count), infos(reinterpret_cast<int *>(work->results.data)), out(work->out),
          factor(work->in), apart{work->apart[0], work->apart[1]}, row_major{work->out.row_major,
                                                                             work->in.row_major},
          sizes(work->sizes) {}

    __device__ member_views<T> operator[](int64_t index) const {
        member_views<T> m = {out, factor, 0};
        m.out.data = member_of(out.data, apart[0], index);
        m.factor.data = member_of(factor.data, apart[1], index);
        if (!sizes.orders)
            return m;
        int64_t order = sizes.orders[index];
        bool spaced = resize(m.out, 0, index, static_cast<int>(order));
        spaced &= !sizes.leading[1] || resize(m.factor, 1, index, static_cast<int>(order));
        m.refusal = order < 0 || order > out.rows ? INFO_OF_BAD_ORDER
                    : !spaced                     ? INFO_OF_BAD_LEADING
                                                  : 0;
        if (m.refusal)
            m.out.rows = m.factor.rows = m.factor.cols = 0;
        return m;
    }

  private:
    strided<T> out, factor;
    spacing apart[2];
    bool row_major[2];
    mixed_sizes sizes;

    // Gives `m` its own sizes, and returns whether its leading dimension is long enough.
    __device__ bool resize(strided<T> &m, int operand, int64_t index, int order) const {
        int64_t ld = sizes.leading[operand][index];
        m.rows = order;
        m.cols = sizes.square[operand] ? order : m.cols;
        m.row_step = row_major[operand] ? ld : 1;
        m.col_step = row_major[operand] ? 1 : ld;
        return !order || ld >= (row_major[operand] ? m.cols : m.rows);
    }
};

// The warps that share a matrix. A block is one group of several warps, along y, or several groups
// of one warp, along z.
struct warp_group {
    // By a shuffle, so that the compiler knows that a warp's lanes all take the same branches.
    int rank = from_lane(static_cast<int>(threadIdx.y), 0), warps = static_cast<int>(blockDim.y);
    int place = from_lane(static_cast<int>(threadIdx.z), 0);
    int64_t index = blockIdx.x * int64_t{blockDim.z} + place;

    __device__ void sync() const {
        if (warps > 1)
            __syncthreads();
        else
            __syncwarp();
    }
};

constexpr int LONE_WARPS = 2;

// Launches so many groups of `warps`, each with a `Shared` in shared memory.
template <typename Shared, typename... Parameters, typename... Arguments>
cudaError_t launch_groups(void (*kernel)(Parameters...), int64_t groups, int warps,
                          cudaStream_t stream, const Arguments &...arguments) {
    int in_block = warps > 1 ? 1 : LONE_WARPS;
    return launch(kernel, blocks_for(groups, in_block), dim3(32, warps, in_block),
                  in_block * sizeof(Shared), stream, arguments...);
}

// Calls `function` with the least of 8, 16 and 32, up to LARGEST, that holds the order.
template <int LARGEST, typename Function>
cudaError_t with_edge(int64_t order, Function function) {
    if constexpr (LARGEST > 8)
        if (order <= LARGEST / 2)
            return with_edge<LARGEST / 2>(order, function);
    return function(std::integral_constant<int, LARGEST>{});
}
