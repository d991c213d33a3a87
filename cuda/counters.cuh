// Counters through which the blocks of one launch wait for each other.
#pragma once

__device__ inline int load_acquire(const int *address) {
    int value;
    asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
    return value;
}

__device__ inline int tell_block(int &message, int value_in_first_thread) {
    if (threadIdx.x == 0)
        message = value_in_first_thread;
    __syncthreads();
    int value = message;
    __syncthreads();
    return value;
}

// Raises the counter to `value`, once all that the block has written can be seen.
__device__ inline void announce(int *counter, int value) {
    __syncthreads();
    if (threadIdx.x == 0)
        asm volatile("red.release.gpu.global.max.s32 [%0], %1;" ::"l"(counter), "r"(value)
                     : "memory");
}
