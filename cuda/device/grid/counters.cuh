// Counters through which the blocks of one launch wait for each other.
#pragma once

#include "device/instructions.cuh"

// Returns the first thread's value in every thread of the block. `message` is in shared memory.
__device__ inline int block_broadcast(int &message, int value_in_first_thread) {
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
        raise_release(counter, value);
}
