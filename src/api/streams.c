/* The calls of <tile_cuda.h>. */
#include "api/fork.h"
#include "api/matrix.h"
#include "api/potrf.h"
#include "internal.h"

#include <tile_cuda.h>

static int potrf_async(element type, int layout, char uplo, int64_t n, void *a, int64_t lda,
                       int *info, cudaStream_t stream) {
    /* A stream's first call creates handles, which the strict capture modes would forbid. */
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    bool relaxed = !tl_in_forked_child() && !cudaThreadExchangeStreamCaptureMode(&mode);
    int status = tl_potrf_async(type, layout, uplo, n, a, lda, info, stream);
    if (relaxed)
        cudaThreadExchangeStreamCaptureMode(&mode);
    return status;
}

int tile_spotrf_async(int layout, char uplo, int64_t n, float *a, int64_t lda, int *info,
                      cudaStream_t stream) {
    return potrf_async(ELEMENT_S, layout, uplo, n, a, lda, info, stream);
}

int tile_dpotrf_async(int layout, char uplo, int64_t n, double *a, int64_t lda, int *info,
                      cudaStream_t stream) {
    return potrf_async(ELEMENT_D, layout, uplo, n, a, lda, info, stream);
}

int tile_cpotrf_async(int layout, char uplo, int64_t n, tile_complex_float *a, int64_t lda,
                      int *info, cudaStream_t stream) {
    return potrf_async(ELEMENT_C, layout, uplo, n, a, lda, info, stream);
}

int tile_zpotrf_async(int layout, char uplo, int64_t n, tile_complex_double *a, int64_t lda,
                      int *info, cudaStream_t stream) {
    return potrf_async(ELEMENT_Z, layout, uplo, n, a, lda, info, stream);
}

int tile_context_copy_stream_attributes(tile_context *context, cudaStream_t stream) {
    queue_style style;
    context = tl_context(context);
    int status = tl_cuda_queue_style(stream, &style);
    if (status)
        return status;
    tl_lock_settings();
    context->settings.style = style;
    tl_unlock_settings();
    return 0;
}

cudaStream_t tile_current_stream(void) {
    return tl_current_queue();
}
