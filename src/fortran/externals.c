/* LAPACK's calling sequence, for Fortran callers with or without the module. The hidden lengths of
 * `uplo` and `diag` are never read, since C callers often leave them out. */
#include "api/precisions.h"

#include <stdlib.h>
#include <string.h>

TILE_API void tile_set_(const char *name, const char *value, int *info, size_t name_length,
                        size_t value_length);
TILE_API void tile_error_message_(char *message, size_t length);

/* Fortran has no layout argument, so the others count one lower. */
static int renumbered(int result) {
    return result < 0 && result > TILE_ERROR_SETTING ? result + 1 : result;
}

/* Declares and opens tile_name_. Every argument is an address, whatever it points to. */
#define EXTERNAL(name, ...)                                                                        \
    TILE_API void tile_##name##_(__VA_ARGS__, int *info);                                          \
    void tile_##name##_(__VA_ARGS__, int *info)

#define POTRF(p, type)                                                                             \
    EXTERNAL(p##potrf, const char *uplo, const int *n, void *a, const int *lda) {                  \
        *info = renumbered(tile_##p##potrf(TILE_COL_MAJOR, *uplo, *n, a, *lda));                   \
    }
IN_EACH_PRECISION(POTRF)

#define POTRS(p, type)                                                                             \
    EXTERNAL(p##potrs, const char *uplo, const int *n, const int *nrhs, const void *a,             \
             const int *lda, void *b, const int *ldb) {                                            \
        *info = renumbered(tile_##p##potrs(TILE_COL_MAJOR, *uplo, *n, *nrhs, a, *lda, b, *ldb));   \
    }
IN_EACH_PRECISION(POTRS)

#define POSV(p, type)                                                                              \
    EXTERNAL(p##posv, const char *uplo, const int *n, const int *nrhs, void *a, const int *lda,    \
             void *b, const int *ldb) {                                                            \
        *info = renumbered(tile_##p##posv(TILE_COL_MAJOR, *uplo, *n, *nrhs, a, *lda, b, *ldb));    \
    }
IN_EACH_PRECISION(POSV)

#define TRTRI(p, type)                                                                             \
    EXTERNAL(p##trtri, const char *uplo, const char *diag, const int *n, void *a,                  \
             const int *lda) {                                                                     \
        *info = renumbered(tile_##p##trtri(TILE_COL_MAJOR, *uplo, *diag, *n, a, *lda));            \
    }
IN_EACH_PRECISION(TRTRI)

#define LAUUM(p, type)                                                                             \
    EXTERNAL(p##lauum, const char *uplo, const int *n, void *a, const int *lda) {                  \
        *info = renumbered(tile_##p##lauum(TILE_COL_MAJOR, *uplo, *n, a, *lda));                   \
    }
IN_EACH_PRECISION(LAUUM)

#define POTRI(p, type)                                                                             \
    EXTERNAL(p##potri, const char *uplo, const int *n, void *a, const int *lda) {                  \
        *info = renumbered(tile_##p##potri(TILE_COL_MAJOR, *uplo, *n, a, *lda));                   \
    }
IN_EACH_PRECISION(POTRI)

#define LOGDET(p, type)                                                                            \
    EXTERNAL(p##logdet, const char *uplo, const int *n, const void *a, const int *lda,             \
             double *logdet) {                                                                     \
        *info = renumbered(tile_##p##logdet(TILE_COL_MAJOR, *uplo, *n, a, *lda, logdet));          \
    }
IN_EACH_PRECISION(LOGDET)

#define POTRF_BATCHED(p, type)                                                                     \
    EXTERNAL(p##potrf_batched, const char *uplo, const int *n, const void *a, const int *lda,      \
             int *infos, const int *count) {                                                       \
        *info = renumbered(                                                                        \
            tile_##p##potrf_batched(TILE_COL_MAJOR, *uplo, *n, a, *lda, infos, *count));           \
    }
IN_EACH_PRECISION(POTRF_BATCHED)

#define POTRF_STRIDED_BATCHED(p, type)                                                             \
    EXTERNAL(p##potrf_strided_batched, const char *uplo, const int *n, void *a, const int *lda,    \
             const int *stride, int *infos, const int *count) {                                    \
        *info = renumbered(tile_##p##potrf_strided_batched(TILE_COL_MAJOR, *uplo, *n, a, *lda,     \
                                                           *stride, infos, *count));               \
    }
IN_EACH_PRECISION(POTRF_STRIDED_BATCHED)

#define POTRS_BATCHED(p, type)                                                                     \
    EXTERNAL(p##potrs_batched, const char *uplo, const int *n, const int *nrhs, const void *a,     \
             const int *lda, const void *b, const int *ldb, const int *count) {                    \
        *info = renumbered(                                                                        \
            tile_##p##potrs_batched(TILE_COL_MAJOR, *uplo, *n, *nrhs, a, *lda, b, *ldb, *count));  \
    }
IN_EACH_PRECISION(POTRS_BATCHED)

#define POTRS_STRIDED_BATCHED(p, type)                                                             \
    EXTERNAL(p##potrs_strided_batched, const char *uplo, const int *n, const int *nrhs,            \
             const void *a, const int *lda, const int *stride_a, void *b, const int *ldb,          \
             const int *stride_b, const int *count) {                                              \
        *info = renumbered(tile_##p##potrs_strided_batched(                                        \
            TILE_COL_MAJOR, *uplo, *n, *nrhs, a, *lda, *stride_a, b, *ldb, *stride_b, *count));    \
    }
IN_EACH_PRECISION(POTRS_STRIDED_BATCHED)

/* LAPACK's work arrays are accepted and not used. */
EXTERNAL(dsposv, const char *uplo, const int *n, const int *nrhs, void *a, const int *lda,
         const void *b, const int *ldb, void *x, const int *ldx, const void *work,
         const void *swork, int *iter) {
    (void)work, (void)swork;
    *info =
        renumbered(tile_dsposv(TILE_COL_MAJOR, *uplo, *n, *nrhs, a, *lda, b, *ldb, x, *ldx, iter));
}

EXTERNAL(zcposv, const char *uplo, const int *n, const int *nrhs, void *a, const int *lda,
         const void *b, const int *ldb, void *x, const int *ldx, const void *work,
         const void *swork, const void *rwork, int *iter) {
    (void)work, (void)swork, (void)rwork;
    *info =
        renumbered(tile_zcposv(TILE_COL_MAJOR, *uplo, *n, *nrhs, a, *lda, b, *ldb, x, *ldx, iter));
}

static char *trimmed(const char *text, size_t length) {
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return strndup(text, length);
}

void tile_set_(const char *name, const char *value, int *info, size_t name_length,
               size_t value_length) {
    char *c_name = trimmed(name, name_length), *c_value = trimmed(value, value_length);
    *info = c_name && c_value ? tile_context_set(NULL, c_name, c_value)
                              : tl_fail(TILE_ERROR_MEMORY, "no host memory for a setting");
    free(c_name);
    free(c_value);
}

void tile_error_message_(char *message, size_t length) {
    memset(message, ' ', length);
    memcpy(message, tile_last_error(), strnlen(tile_last_error(), length));
}
