/* LAPACK's calling sequence, for Fortran callers with or without the module. The hidden length of
 * `uplo` is never read, since C callers often leave it out. */
#include "core/error.h"

#include <stdlib.h>
#include <string.h>

TILE_API void tile_spotrf_(const char *uplo, const int *n, float *a, const int *lda, int *info);
TILE_API void tile_dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info);
TILE_API void tile_cpotrf_(const char *uplo, const int *n, tile_complex_float *a, const int *lda,
                           int *info);
TILE_API void tile_zpotrf_(const char *uplo, const int *n, tile_complex_double *a, const int *lda,
                           int *info);
TILE_API void tile_set_(const char *name, const char *value, int *info, size_t name_length,
                        size_t value_length);
TILE_API void tile_error_message_(char *message, size_t length);

/* Fortran has no layout argument, so the others count one lower. */
static int renumbered(int result) {
    return result < 0 && result > TILE_ERROR_SETTING ? result + 1 : result;
}

void tile_spotrf_(const char *uplo, const int *n, float *a, const int *lda, int *info) {
    *info = renumbered(tile_spotrf(TILE_COL_MAJOR, *uplo, *n, a, *lda));
}

void tile_dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info) {
    *info = renumbered(tile_dpotrf(TILE_COL_MAJOR, *uplo, *n, a, *lda));
}

void tile_cpotrf_(const char *uplo, const int *n, tile_complex_float *a, const int *lda,
                  int *info) {
    *info = renumbered(tile_cpotrf(TILE_COL_MAJOR, *uplo, *n, a, *lda));
}

void tile_zpotrf_(const char *uplo, const int *n, tile_complex_double *a, const int *lda,
                  int *info) {
    *info = renumbered(tile_zpotrf(TILE_COL_MAJOR, *uplo, *n, a, *lda));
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
