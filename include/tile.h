/* tile: dense Cholesky factorization on GPUs. docs/api.md is the reference. */
#ifndef TILE_H
#define TILE_H

#include <stddef.h>
#include <stdint.h>

#define TILE_VERSION_MAJOR 0
#define TILE_VERSION_MINOR 1
#define TILE_VERSION_PATCH 0

#define TILE_API __attribute__((visibility("default")))

#ifdef __cplusplus
#include <complex>
typedef std::complex<float> tile_complex_float;
typedef std::complex<double> tile_complex_double;
extern "C" {
#else
typedef float _Complex tile_complex_float;
typedef double _Complex tile_complex_double;
#endif

#define TILE_ROW_MAJOR 101
#define TILE_COL_MAJOR 102

/* A call returns 0, LAPACK's positive info, -i for bad argument i, or one of these. */
enum {
    TILE_ERROR_SETTING = -1100,
    TILE_ERROR_MEMORY = -1101,
    TILE_ERROR_DEVICE = -1102,
    TILE_ERROR_STATE = -1103,
    TILE_ERROR_CALLBACK = -1104
};

TILE_API const char *tile_strerror(int code);
/* Why this thread's latest failed call failed. */
TILE_API const char *tile_last_error(void);
/* Where and how this thread's latest factorization ran: the line that TILE_VERBOSE prints. */
TILE_API const char *tile_last_run(void);

/* Cholesky factorization, as LAPACKE_?potrf. `a` is pageable, pinned, managed or device memory. */
TILE_API int tile_spotrf(int layout, char uplo, int64_t n, float *a, int64_t lda);
TILE_API int tile_dpotrf(int layout, char uplo, int64_t n, double *a, int64_t lda);
TILE_API int tile_cpotrf(int layout, char uplo, int64_t n, tile_complex_float *a, int64_t lda);
TILE_API int tile_zpotrf(int layout, char uplo, int64_t n, tile_complex_double *a, int64_t lda);

/* Devices, streams, memory and settings. A NULL context stands for this thread's current one. */
typedef struct tile_context tile_context;

TILE_API int tile_context_create(tile_context **context);
TILE_API void tile_context_destroy(tile_context *context);
/* Makes `context` this thread's own (NULL: the default) and returns the one it replaces. */
TILE_API tile_context *tile_context_use(tile_context *context);
/* Settings go by their variables' names and spellings: ("TILE_SYNC", "block"). */
TILE_API int tile_context_set(tile_context *context, const char *name, const char *value);
TILE_API int tile_context_get(tile_context *context, const char *name, char *value, size_t size);
/* Gives back the memory, streams and threads that are kept between calls. */
TILE_API int tile_context_release(tile_context *context);

/* Devices count from 0, in the order of the context's list. */
#define TILE_DEVICE_HOST (-2)
#define TILE_DEVICE_ALL (-1)

TILE_API int tile_device_count(tile_context *context);
TILE_API int tile_device_name(tile_context *context, int device, char *name, size_t size);
TILE_API int tile_device_memory(tile_context *context, int device, size_t *available,
                                size_t *total);

typedef enum {
    TILE_COUNT_CALLS,          /* factorizations that the device took part in */
    TILE_COUNT_RECOVERIES,     /* those that the host finished after a device failed */
    TILE_COUNT_BYTES_LOADED,   /* from the caller's array */
    TILE_COUNT_BYTES_RELOADED, /* the part of those that is finished columns, read again */
    TILE_COUNT_BYTES_STORED,   /* to the caller's array */
    TILE_COUNT_BYTES_SENT,     /* finished tiles, to other devices */
    TILE_COUNT_BYTES_RECEIVED, /* finished tiles, from other devices */
    TILE_COUNT_BYTES_HELD,     /* device memory in hand now */
    TILE_COUNT_BYTES_HELD_AT_MOST
} tile_counter;

/* A counter of one device or of the host, or its sum over TILE_DEVICE_ALL. */
TILE_API int64_t tile_context_count(tile_context *context, tile_counter counter, int device);

/* One triangle of a Hermitian matrix that stays on the current context's devices. */
typedef struct tile_matrix tile_matrix;

/* Writes the block whose first entry is (row, col), counting from 0, in the matrix's layout.
 * Any result but 0 stops the fill. */
typedef int (*tile_fill_function)(int64_t row, int64_t col, int64_t rows, int64_t cols, void *block,
                                  int64_t ld, void *user);

/* `precision` is 's', 'd', 'c' or 'z'. */
TILE_API int tile_matrix_create(tile_matrix **matrix, char precision, int layout, char uplo,
                                int64_t n);
TILE_API void tile_matrix_destroy(tile_matrix *matrix);
TILE_API int tile_matrix_load(tile_matrix *matrix, const void *a, int64_t lda);
TILE_API int tile_matrix_fill(tile_matrix *matrix, tile_fill_function fill, void *user);
TILE_API int tile_matrix_potrf(tile_matrix *matrix);
TILE_API int tile_matrix_read(tile_matrix *matrix, void *a, int64_t lda);
/* Inside a fill function: the device that holds the block. Elsewhere TILE_DEVICE_HOST. */
TILE_API int tile_current_device(void);

#ifdef __cplusplus
}

inline int tile_potrf(int layout, char uplo, int64_t n, float *a, int64_t lda) {
    return tile_spotrf(layout, uplo, n, a, lda);
}
inline int tile_potrf(int layout, char uplo, int64_t n, double *a, int64_t lda) {
    return tile_dpotrf(layout, uplo, n, a, lda);
}
inline int tile_potrf(int layout, char uplo, int64_t n, tile_complex_float *a, int64_t lda) {
    return tile_cpotrf(layout, uplo, n, a, lda);
}
inline int tile_potrf(int layout, char uplo, int64_t n, tile_complex_double *a, int64_t lda) {
    return tile_zpotrf(layout, uplo, n, a, lda);
}
#else
/* clang-format off */
#define tile_potrf(layout, uplo, n, a, lda)  \
    _Generic((a),                            \
        float *: tile_spotrf,                \
        double *: tile_dpotrf,               \
        tile_complex_float *: tile_cpotrf,   \
        tile_complex_double *: tile_zpotrf)(layout, uplo, n, a, lda)
/* clang-format on */
#endif

#endif
