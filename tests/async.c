#include "exercise.h"

#include <tile_cuda.h>

static int start_batch(const arguments *c, cudaStream_t s) {
    char uplo = uplo_of(c->a, c->layout);
    void *a = c->a.data, *b = c->b.data;
    int64_t n = c->a.rows, lda = c->a.ld, nrhs = c->b.cols, ldb = c->b.ld;
    element t = c->a.type;
    if (c->routine == RUN_POTRF_BATCHED)
        return c->lists[0] ? FOR_TYPE(t, tile_, potrf_batched_async, c->layout, uplo, n,
                                      c->lists[0], lda, c->infos, c->count, s)
                           : FOR_TYPE(t, tile_, potrf_strided_batched_async, c->layout, uplo, n, a,
                                      lda, n * lda, c->infos, c->count, s);
    return c->lists[0] ? FOR_TYPE(t, tile_, potrs_batched_async, c->layout, uplo, n, nrhs,
                                  c->lists[0], lda, c->lists[1], ldb, c->count, s)
                       : FOR_TYPE(t, tile_, potrs_strided_batched_async, c->layout, uplo, n, nrhs,
                                  a, lda, n * lda, b, ldb, view_lines(c->b) * ldb, c->count, s);
}

int start_async(const arguments *c, int *info, void *s) {
    char uplo = uplo_of(c->a, c->layout);
    void *a = c->a.data, *b = c->b.data;
    int64_t n = c->a.rows, lda = c->a.ld, nrhs = c->b.cols, ldb = c->b.ld;
    element t = c->a.type;
    switch (c->routine) {
    case RUN_POTRF:
        return FOR_TYPE(t, tile_, potrf_async, c->layout, uplo, n, a, lda, info, s);
    case RUN_POTRS:
        return FOR_TYPE(t, tile_, potrs_async, c->layout, uplo, n, nrhs, a, lda, b, ldb, s);
    case RUN_POSV:
        return FOR_TYPE(t, tile_, posv_async, c->layout, uplo, n, nrhs, a, lda, b, ldb, info, s);
    case RUN_TRTRI:
        return FOR_TYPE(t, tile_, trtri_async, c->layout, uplo, c->unit ? 'U' : 'N', n, a, lda,
                        info, s);
    case RUN_LAUUM:
        return FOR_TYPE(t, tile_, lauum_async, c->layout, uplo, n, a, lda, s);
    case RUN_POTRI:
        return FOR_TYPE(t, tile_, potri_async, c->layout, uplo, n, a, lda, info, s);
    default:
        return start_batch(c, s);
    }
}
