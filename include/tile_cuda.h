/* The calls of tile that take a CUDA stream. docs/streams.md says what each waits for. */
#ifndef TILE_CUDA_H
#define TILE_CUDA_H

#include <cuda_runtime_api.h>
#include <tile.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Factors a device array in `stream`'s order and returns at once. LAPACK's info is written to
 * `info`, in device or pinned memory, in the same order. */
TILE_API int tile_spotrf_async(int layout, char uplo, int64_t n, float *a, int64_t lda, int *info,
                               cudaStream_t stream);
TILE_API int tile_dpotrf_async(int layout, char uplo, int64_t n, double *a, int64_t lda, int *info,
                               cudaStream_t stream);
TILE_API int tile_cpotrf_async(int layout, char uplo, int64_t n, tile_complex_float *a, int64_t lda,
                               int *info, cudaStream_t stream);
TILE_API int tile_zpotrf_async(int layout, char uplo, int64_t n, tile_complex_double *a,
                               int64_t lda, int *info, cudaStream_t stream);

/* Runs on a thread of CUDA's, so it may call neither CUDA nor tile. */
typedef void(CUDART_CB *tile_completion_function)(int info, void *user);

/* Calls `function` with the value of `*info` once the work now in `stream` is done. */
TILE_API int tile_on_completion(cudaStream_t stream, const int *info,
                                tile_completion_function function, void *user);

/* Gives the context's streams the priority and attributes that `stream` has now. */
TILE_API int tile_context_copy_stream_attributes(tile_context *context, cudaStream_t stream);

/* Inside a fill function on a GPU: the stream to launch on. Elsewhere NULL. */
TILE_API cudaStream_t tile_current_stream(void);

#ifdef __cplusplus
}
#endif

#endif
