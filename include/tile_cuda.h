/* The calls of tile that take a CUDA stream. docs/guides/streams.md says what each waits for. */
#ifndef TILE_CUDA_H
#define TILE_CUDA_H

#include <cuda_runtime_api.h>
#include <tile.h>

#ifdef __cplusplus
extern "C" {
#endif

/* tile_dpotrf_async and the other asynchronous forms. Each takes its plain form's arguments, with
 * every array on the stream's GPU. It returns at once: 0 if the work was enqueued, -i for bad
 * argument i, or an error code. `info`, lists, sizes and other results may also be pinned. */
#include "tile/async_routines.h"

/* Finds the bytes that an asynchronous call in `stream`, on the current GPU, would ask its
 * allocator for. `routine` is "dpotrf", or potri, trtri or lauum, in any precision. On entry
 * `*bytes` is the most that a faster arithmetic may take. The result is larger only if the native
 * one needs more. */
TILE_API int tile_workspace_size(const char *routine, int layout, char uplo, int64_t n, int64_t lda,
                                 size_t *bytes, cudaStream_t stream);

/* Runs on a thread of CUDA's and holds up the stream, so it may call neither CUDA nor tile. */
typedef void(CUDART_CB *tile_completion_function)(int info, void *user);

/* Has `function` called with the value of `*info`, in device or pinned memory, once the work now in
 * `stream` is done. Returns at once, with 0 or an error. After a device error it is skipped. */
TILE_API int tile_on_completion(cudaStream_t stream, const int *info,
                                tile_completion_function function, void *user);

/* Gives the context's streams the priority and attributes that `stream` has now. The stream's GPU
 * must be current. Returns 0 or an error. */
TILE_API int tile_context_copy_stream_attributes(tile_context *context, cudaStream_t stream);

/* Returns the stream to launch on inside a fill function on a GPU, and elsewhere NULL. */
TILE_API cudaStream_t tile_current_stream(void);

#ifdef __cplusplus
}
#endif

#endif
