#include "gpu_kernels.h"

static __global__ void hold(const volatile int *gate, int milliseconds) {
    for (int waited = 0; !*gate && waited < milliseconds; waited++)
        __nanosleep(1000000);
}

static __global__ void fail() {
    __trap();
}

void hold_stream(cudaStream_t stream, const int *gate, int milliseconds) {
    hold<<<1, 1, 0, stream>>>(gate, milliseconds);
}

void break_context(cudaStream_t stream) {
    fail<<<1, 1, 0, stream>>>();
}
