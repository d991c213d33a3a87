/* The calls of <tile_cuda.h> that are not routines. */
#include "api/matrix.h"
#include "core/error.h"
#include "driver/fork.h"

#include <tile_cuda.h>

int tile_context_copy_stream_attributes(tile_context *context, cudaStream_t stream) {
    queue_style style;
    context = tl_context(context);
    const backend *cuda = tl_cuda_backend();
    int status = cuda ? cuda->queue_attributes(stream, &style)
                      : tl_fail(TILE_ERROR_DEVICE, "tile was built without CUDA");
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
