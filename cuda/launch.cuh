// What every kernel file needs: views on the device, and a launch that returns its own error.
#pragma once

#include "kernels.h"

// A view whose layout is known only at run time.
template <typename T>
struct strided {
    T *data;
    int64_t row_step, col_step;
    int rows, cols;

    explicit strided(view v)
        : data(reinterpret_cast<T *>(v.data)), row_step(v.row_major ? v.ld : 1),
          col_step(v.row_major ? 1 : v.ld), rows(static_cast<int>(v.rows)),
          cols(static_cast<int>(v.cols)) {}

    __device__ T &operator()(int row, int col) const {
        return data[row * row_step + col * col_step];
    }
};

inline unsigned blocks_for(int64_t count, int64_t per_block) {
    return static_cast<unsigned>(ceil_div(count, per_block));
}

template <typename... Parameters, typename... Arguments>
cudaError_t launch(void (*function)(Parameters...), dim3 grid, dim3 block, size_t shared_bytes,
                   cudaStream_t stream, const Arguments &...arguments) {
    cudaLaunchConfig_t config = {grid, block, shared_bytes, stream, nullptr, 0};
    return cudaLaunchKernelEx(&config, function, arguments...);
}
