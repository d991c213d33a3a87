/* The calls of <tile_cuda.h>. */
#include "api/matrix.h"
#include "api/precisions.h"
#include "driver/fork.h"
#include "internal.h"

#include <tile_cuda.h>

static _Thread_local struct {
    CUstreamCaptureMode mode;
    bool exchanged;
} callers;

/* A stream's first call creates handles, which the strict capture modes would forbid. */
static const stream_order *enter(const stream_order *order) {
    callers.mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    callers.exchanged = !tl_in_forked_child() && tl_cuda_exchange_capture_mode(&callers.mode);
    return order;
}

static int leave(int result) {
    if (callers.exchanged)
        tl_cuda_exchange_capture_mode(&callers.mode);
    return result;
}

#define POTRF(p, type)                                                                             \
    int tile_##p##potrf_async(int layout, char uplo, int64_t n, scalar_##p *a, int64_t lda,        \
                              int *info, cudaStream_t stream) {                                    \
        return leave(                                                                              \
            tl_call_potrf(type, layout, uplo, n, a, lda, enter(&(stream_order){stream, info})));   \
    }
IN_EACH_PRECISION(POTRF)

#define POTRS(p, type)                                                                             \
    int tile_##p##potrs_async(int layout, char uplo, int64_t n, int64_t nrhs, const scalar_##p *a, \
                              int64_t lda, scalar_##p *b, int64_t ldb, cudaStream_t stream) {      \
        return leave(tl_call_solve(type, false, layout, uplo, n, nrhs, a, lda, b, ldb,             \
                                   enter(&(stream_order){stream, NULL})));                         \
    }
IN_EACH_PRECISION(POTRS)

#define POSV(p, type)                                                                              \
    int tile_##p##posv_async(int layout, char uplo, int64_t n, int64_t nrhs, scalar_##p *a,        \
                             int64_t lda, scalar_##p *b, int64_t ldb, int *info,                   \
                             cudaStream_t stream) {                                                \
        return leave(tl_call_solve(type, true, layout, uplo, n, nrhs, a, lda, b, ldb,              \
                                   enter(&(stream_order){stream, info})));                         \
    }
IN_EACH_PRECISION(POSV)

#define TRTRI(p, type)                                                                             \
    int tile_##p##trtri_async(int layout, char uplo, char diag, int64_t n, scalar_##p *a,          \
                              int64_t lda, int *info, cudaStream_t stream) {                       \
        return leave(tl_call_inverse(type, ROUTINE_TRTRI, layout, uplo, diag, n, a, lda,           \
                                     enter(&(stream_order){stream, info})));                       \
    }
IN_EACH_PRECISION(TRTRI)

#define LAUUM(p, type)                                                                             \
    int tile_##p##lauum_async(int layout, char uplo, int64_t n, scalar_##p *a, int64_t lda,        \
                              cudaStream_t stream) {                                               \
        return leave(tl_call_inverse(type, ROUTINE_LAUUM, layout, uplo, 'N', n, a, lda,            \
                                     enter(&(stream_order){stream, NULL})));                       \
    }
IN_EACH_PRECISION(LAUUM)

#define POTRI(p, type)                                                                             \
    int tile_##p##potri_async(int layout, char uplo, int64_t n, scalar_##p *a, int64_t lda,        \
                              int *info, cudaStream_t stream) {                                    \
        return leave(tl_call_inverse(type, ROUTINE_POTRI, layout, uplo, 'N', n, a, lda,            \
                                     enter(&(stream_order){stream, info})));                       \
    }
IN_EACH_PRECISION(POTRI)

#define LOGDET(p, type)                                                                            \
    int tile_##p##logdet_async(int layout, char uplo, int64_t n, const scalar_##p *a, int64_t lda, \
                               double *logdet, cudaStream_t stream) {                              \
        return leave(tl_call_logdet(type, layout, uplo, n, a, lda, logdet,                         \
                                    enter(&(stream_order){stream, NULL})));                        \
    }
IN_EACH_PRECISION(LOGDET)

#define POTRF_BATCHED(p, type)                                                                     \
    int tile_##p##potrf_batched_async(int layout, char uplo, int64_t n, scalar_##p *const a[],     \
                                      int64_t lda, int *info, int64_t count,                       \
                                      cudaStream_t stream) {                                       \
        return leave(tl_call_potrf_batch(type, layout, uplo, n, listed(a, lda), info, count,       \
                                         enter(&(stream_order){stream, NULL})));                   \
    }
IN_EACH_PRECISION(POTRF_BATCHED)

#define POTRF_STRIDED_BATCHED(p, type)                                                             \
    int tile_##p##potrf_strided_batched_async(int layout, char uplo, int64_t n, scalar_##p *a,     \
                                              int64_t lda, int64_t stride, int *info,              \
                                              int64_t count, cudaStream_t stream) {                \
        return leave(tl_call_potrf_batch(type, layout, uplo, n, strided(a, lda, stride), info,     \
                                         count, enter(&(stream_order){stream, NULL})));            \
    }
IN_EACH_PRECISION(POTRF_STRIDED_BATCHED)

#define POTRS_BATCHED(p, type)                                                                     \
    int tile_##p##potrs_batched_async(int layout, char uplo, int64_t n, int64_t nrhs,              \
                                      scalar_##p *const a[], int64_t lda, scalar_##p *const b[],   \
                                      int64_t ldb, int64_t count, cudaStream_t stream) {           \
        return leave(tl_call_potrs_batch(type, layout, uplo, n, nrhs, listed(a, lda),              \
                                         listed(b, ldb), count,                                    \
                                         enter(&(stream_order){stream, NULL})));                   \
    }
IN_EACH_PRECISION(POTRS_BATCHED)

#define POTRS_STRIDED_BATCHED(p, type)                                                             \
    int tile_##p##potrs_strided_batched_async(int layout, char uplo, int64_t n, int64_t nrhs,      \
                                              const scalar_##p *a, int64_t lda, int64_t stride_a,  \
                                              scalar_##p *b, int64_t ldb, int64_t stride_b,        \
                                              int64_t count, cudaStream_t stream) {                \
        return leave(tl_call_potrs_batch(type, layout, uplo, n, nrhs, strided(a, lda, stride_a),   \
                                         strided(b, ldb, stride_b), count,                         \
                                         enter(&(stream_order){stream, NULL})));                   \
    }
IN_EACH_PRECISION(POTRS_STRIDED_BATCHED)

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
