// What every kernel file needs: views on the device, and a launch that returns its own error.
#pragma once

#include "device/arithmetic.cuh"
#include "kernels/kernels.h"

#include <initializer_list>

// A view whose layout is known only at run time.
template <typename T>
struct strided {
    T *data;
    int64_t row_step, col_step;
    int rows, cols;
    bool conjugated;

    explicit strided(view v)
        : data(reinterpret_cast<T *>(v.data)), row_step(v.row_major ? v.ld : 1),
          col_step(v.row_major ? 1 : v.ld), rows(static_cast<int>(v.rows)),
          cols(static_cast<int>(v.cols)), conjugated(v.conjugate) {}

    __device__ T &operator()(int row, int col) const {
        __builtin_assume(__isGlobal(data));
        return data[row * row_step + col * col_step];
    }

    // Whether the entries of a column lie together.
    __device__ bool runs_down() const {
        return row_step == 1 || row_step == -1;
    }

    __device__ strided transposed() const {
        strided result = *this;
        result.row_step = col_step;
        result.col_step = row_step;
        result.rows = cols;
        result.cols = rows;
        return result;
    }
};

// Where matrix `index` of a batch starts.
template <typename T>
__device__ T *member_of(T *first, spacing apart, int64_t index) {
    return reinterpret_cast<T *>(
        apart.list ? apart.list[index] : reinterpret_cast<char *>(first) + index * apart.stride);
}

// Calls `function` with a zero of the element type.
template <typename Function>
cudaError_t with_type(element type, Function function) {
    if (element_is_complex(type))
        return element_is_single(type) ? function(complex<float>{}) : function(complex<double>{});
    return element_is_single(type) ? function(float{}) : function(double{});
}

template <typename Function>
cudaError_t for_each_type(Function function) {
    for (element type : {ELEMENT_S, ELEMENT_D, ELEMENT_C, ELEMENT_Z})
        if (cudaError_t error = with_type(type, function))
            return error;
    return cudaSuccess;
}

template <typename Layout>
__device__ Layout &dynamic_shared() {
    extern __shared__ __align__(16) char shared_bytes[];
    return *reinterpret_cast<Layout *>(shared_bytes);
}

// Lets a kernel's blocks have over 48 KiB of shared memory. The cards with least allow 99 KiB.
template <typename... Parameters>
cudaError_t allow_shared_bytes(void (*function)(Parameters...), size_t bytes) {
    return cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                static_cast<int>(bytes));
}

inline unsigned blocks_for(int64_t count, int64_t per_block) {
    return static_cast<unsigned>(ceil_div(count, per_block));
}

template <typename... Parameters, typename... Arguments>
cudaError_t launch(void (*function)(Parameters...), dim3 grid, dim3 block, size_t shared_bytes,
                   cudaStream_t stream, const Arguments &...arguments) {
    cudaLaunchConfig_t config = {grid, block, shared_bytes, stream, nullptr, 0};
    return cudaLaunchKernelEx(&config, function, arguments...);
}
