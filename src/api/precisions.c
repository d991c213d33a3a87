/* The routines of <tile.h>. */
#include "api/precisions.h"

#define POTRF(p, type)                                                                             \
    int tile_##p##potrf(int layout, char uplo, int64_t n, scalar_##p *a, int64_t lda) {            \
        return tl_call_potrf(type, layout, uplo, n, a, lda, NULL);                                 \
    }
IN_EACH_PRECISION(POTRF)

#define POTRS(p, type)                                                                             \
    int tile_##p##potrs(int layout, char uplo, int64_t n, int64_t nrhs, const scalar_##p *a,       \
                        int64_t lda, scalar_##p *b, int64_t ldb) {                                 \
        return tl_call_solve(type, false, layout, uplo, n, nrhs, a, lda, b, ldb, NULL);            \
    }
IN_EACH_PRECISION(POTRS)

#define POSV(p, type)                                                                              \
    int tile_##p##posv(int layout, char uplo, int64_t n, int64_t nrhs, scalar_##p *a, int64_t lda, \
                       scalar_##p *b, int64_t ldb) {                                               \
        return tl_call_solve(type, true, layout, uplo, n, nrhs, a, lda, b, ldb, NULL);             \
    }
IN_EACH_PRECISION(POSV)

#define TRTRI(p, type)                                                                             \
    int tile_##p##trtri(int layout, char uplo, char diag, int64_t n, scalar_##p *a, int64_t lda) { \
        return tl_call_inverse(type, ROUTINE_TRTRI, layout, uplo, diag, n, a, lda, NULL);          \
    }
IN_EACH_PRECISION(TRTRI)

#define LAUUM(p, type)                                                                             \
    int tile_##p##lauum(int layout, char uplo, int64_t n, scalar_##p *a, int64_t lda) {            \
        return tl_call_inverse(type, ROUTINE_LAUUM, layout, uplo, 'N', n, a, lda, NULL);           \
    }
IN_EACH_PRECISION(LAUUM)

#define POTRI(p, type)                                                                             \
    int tile_##p##potri(int layout, char uplo, int64_t n, scalar_##p *a, int64_t lda) {            \
        return tl_call_inverse(type, ROUTINE_POTRI, layout, uplo, 'N', n, a, lda, NULL);           \
    }
IN_EACH_PRECISION(POTRI)

#define LOGDET(p, type)                                                                            \
    int tile_##p##logdet(int layout, char uplo, int64_t n, const scalar_##p *a, int64_t lda,       \
                         double *logdet) {                                                         \
        return tl_call_logdet(type, layout, uplo, n, a, lda, logdet, NULL);                        \
    }
IN_EACH_PRECISION(LOGDET)

#define POTRF_BATCHED(p, type)                                                                     \
    int tile_##p##potrf_batched(int layout, char uplo, int64_t n, scalar_##p *const a[],           \
                                int64_t lda, int *info, int64_t count) {                           \
        return tl_call_potrf_batch(type, layout, uplo, n, listed(a, lda), info, count, NULL);      \
    }
IN_EACH_PRECISION(POTRF_BATCHED)

#define POTRF_STRIDED_BATCHED(p, type)                                                             \
    int tile_##p##potrf_strided_batched(int layout, char uplo, int64_t n, scalar_##p *a,           \
                                        int64_t lda, int64_t stride, int *info, int64_t count) {   \
        return tl_call_potrf_batch(type, layout, uplo, n, strided(a, lda, stride), info, count,    \
                                   NULL);                                                          \
    }
IN_EACH_PRECISION(POTRF_STRIDED_BATCHED)

#define POTRS_BATCHED(p, type)                                                                     \
    int tile_##p##potrs_batched(int layout, char uplo, int64_t n, int64_t nrhs,                    \
                                scalar_##p *const a[], int64_t lda, scalar_##p *const b[],         \
                                int64_t ldb, int64_t count) {                                      \
        return tl_call_potrs_batch(type, layout, uplo, n, nrhs, listed(a, lda), listed(b, ldb),    \
                                   count, NULL);                                                   \
    }
IN_EACH_PRECISION(POTRS_BATCHED)

#define POTRS_STRIDED_BATCHED(p, type)                                                             \
    int tile_##p##potrs_strided_batched(                                                           \
        int layout, char uplo, int64_t n, int64_t nrhs, const scalar_##p *a, int64_t lda,          \
        int64_t stride_a, scalar_##p *b, int64_t ldb, int64_t stride_b, int64_t count) {           \
        return tl_call_potrs_batch(type, layout, uplo, n, nrhs, strided(a, lda, stride_a),         \
                                   strided(b, ldb, stride_b), count, NULL);                        \
    }
IN_EACH_PRECISION(POTRS_STRIDED_BATCHED)

int tile_dsposv(int layout, char uplo, int64_t n, int64_t nrhs, double *a, int64_t lda,
                const double *b, int64_t ldb, double *x, int64_t ldx, int *iter) {
    return tl_call_mixed(ELEMENT_D, layout, uplo, n, nrhs, a, lda, b, ldb, x, ldx, iter);
}

int tile_zcposv(int layout, char uplo, int64_t n, int64_t nrhs, tile_complex_double *a, int64_t lda,
                const tile_complex_double *b, int64_t ldb, tile_complex_double *x, int64_t ldx,
                int *iter) {
    return tl_call_mixed(ELEMENT_Z, layout, uplo, n, nrhs, a, lda, b, ldb, x, ldx, iter);
}
