/* Kernels that the CUDA tests launch as an application would. */
#ifndef TILE_TESTS_GPU_KERNELS_H
#define TILE_TESTS_GPU_KERNELS_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Holds up the stream until the pinned `gate` is not 0, or for `milliseconds` at most. */
void hold_stream(cudaStream_t stream, const int *gate, int milliseconds);
/* Ends in an error that lasts as long as the process. */
void break_context(cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
