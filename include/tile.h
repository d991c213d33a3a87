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
    TILE_ERROR_CALLBACK = -1104,
    TILE_ERROR_COMMUNICATION = -1105
};

/* The version of the library that is running, such as "0.1.0". */
TILE_API const char *tile_version(void);
TILE_API const char *tile_strerror(int code);
/* Why this thread's latest failed call failed. */
TILE_API const char *tile_last_error(void);
/* Where and how this thread's latest routine ran: the line that TILE_VERBOSE prints. */
TILE_API const char *tile_last_run(void);

/* Cholesky factorization, as LAPACKE_?potrf. `a` is pageable, pinned, managed or device memory. */
TILE_API int tile_spotrf(int layout, char uplo, int64_t n, float *a, int64_t lda);
TILE_API int tile_dpotrf(int layout, char uplo, int64_t n, double *a, int64_t lda);
TILE_API int tile_cpotrf(int layout, char uplo, int64_t n, tile_complex_float *a, int64_t lda);
TILE_API int tile_zpotrf(int layout, char uplo, int64_t n, tile_complex_double *a, int64_t lda);

/* Solves A X = B with potrf's factor, as LAPACKE_?potrs. */
TILE_API int tile_spotrs(int layout, char uplo, int64_t n, int64_t nrhs, const float *a,
                         int64_t lda, float *b, int64_t ldb);
TILE_API int tile_dpotrs(int layout, char uplo, int64_t n, int64_t nrhs, const double *a,
                         int64_t lda, double *b, int64_t ldb);
TILE_API int tile_cpotrs(int layout, char uplo, int64_t n, int64_t nrhs,
                         const tile_complex_float *a, int64_t lda, tile_complex_float *b,
                         int64_t ldb);
TILE_API int tile_zpotrs(int layout, char uplo, int64_t n, int64_t nrhs,
                         const tile_complex_double *a, int64_t lda, tile_complex_double *b,
                         int64_t ldb);

/* Factors and solves, as LAPACKE_?posv. */
TILE_API int tile_sposv(int layout, char uplo, int64_t n, int64_t nrhs, float *a, int64_t lda,
                        float *b, int64_t ldb);
TILE_API int tile_dposv(int layout, char uplo, int64_t n, int64_t nrhs, double *a, int64_t lda,
                        double *b, int64_t ldb);
TILE_API int tile_cposv(int layout, char uplo, int64_t n, int64_t nrhs, tile_complex_float *a,
                        int64_t lda, tile_complex_float *b, int64_t ldb);
TILE_API int tile_zposv(int layout, char uplo, int64_t n, int64_t nrhs, tile_complex_double *a,
                        int64_t lda, tile_complex_double *b, int64_t ldb);

/* The inverse of a triangle, as LAPACKE_?trtri. */
TILE_API int tile_strtri(int layout, char uplo, char diag, int64_t n, float *a, int64_t lda);
TILE_API int tile_dtrtri(int layout, char uplo, char diag, int64_t n, double *a, int64_t lda);
TILE_API int tile_ctrtri(int layout, char uplo, char diag, int64_t n, tile_complex_float *a,
                         int64_t lda);
TILE_API int tile_ztrtri(int layout, char uplo, char diag, int64_t n, tile_complex_double *a,
                         int64_t lda);

/* L^H L or U U^H, as LAPACKE_?lauum. */
TILE_API int tile_slauum(int layout, char uplo, int64_t n, float *a, int64_t lda);
TILE_API int tile_dlauum(int layout, char uplo, int64_t n, double *a, int64_t lda);
TILE_API int tile_clauum(int layout, char uplo, int64_t n, tile_complex_float *a, int64_t lda);
TILE_API int tile_zlauum(int layout, char uplo, int64_t n, tile_complex_double *a, int64_t lda);

/* The inverse of A from its factor, as LAPACKE_?potri. */
TILE_API int tile_spotri(int layout, char uplo, int64_t n, float *a, int64_t lda);
TILE_API int tile_dpotri(int layout, char uplo, int64_t n, double *a, int64_t lda);
TILE_API int tile_cpotri(int layout, char uplo, int64_t n, tile_complex_float *a, int64_t lda);
TILE_API int tile_zpotri(int layout, char uplo, int64_t n, tile_complex_double *a, int64_t lda);

/* The natural logarithm of A's determinant, from its factor. */
TILE_API int tile_slogdet(int layout, char uplo, int64_t n, const float *a, int64_t lda,
                          double *logdet);
TILE_API int tile_dlogdet(int layout, char uplo, int64_t n, const double *a, int64_t lda,
                          double *logdet);
TILE_API int tile_clogdet(int layout, char uplo, int64_t n, const tile_complex_float *a,
                          int64_t lda, double *logdet);
TILE_API int tile_zlogdet(int layout, char uplo, int64_t n, const tile_complex_double *a,
                          int64_t lda, double *logdet);

/* Solves with a factor in single precision and refinement, as LAPACKE_dsposv and LAPACKE_zcposv. */
TILE_API int tile_dsposv(int layout, char uplo, int64_t n, int64_t nrhs, double *a, int64_t lda,
                         const double *b, int64_t ldb, double *x, int64_t ldx, int *iter);
TILE_API int tile_zcposv(int layout, char uplo, int64_t n, int64_t nrhs, tile_complex_double *a,
                         int64_t lda, const tile_complex_double *b, int64_t ldb,
                         tile_complex_double *x, int64_t ldx, int *iter);

/* potrf on `count` matrices. The result is 0 or an error, and LAPACK's infos go to `info`. */
TILE_API int tile_spotrf_batched(int layout, char uplo, int64_t n, float *const a[], int64_t lda,
                                 int *info, int64_t count);
TILE_API int tile_dpotrf_batched(int layout, char uplo, int64_t n, double *const a[], int64_t lda,
                                 int *info, int64_t count);
TILE_API int tile_cpotrf_batched(int layout, char uplo, int64_t n, tile_complex_float *const a[],
                                 int64_t lda, int *info, int64_t count);
TILE_API int tile_zpotrf_batched(int layout, char uplo, int64_t n, tile_complex_double *const a[],
                                 int64_t lda, int *info, int64_t count);

/* The same for matrices that start `stride` entries apart. */
TILE_API int tile_spotrf_strided_batched(int layout, char uplo, int64_t n, float *a, int64_t lda,
                                         int64_t stride, int *info, int64_t count);
TILE_API int tile_dpotrf_strided_batched(int layout, char uplo, int64_t n, double *a, int64_t lda,
                                         int64_t stride, int *info, int64_t count);
TILE_API int tile_cpotrf_strided_batched(int layout, char uplo, int64_t n, tile_complex_float *a,
                                         int64_t lda, int64_t stride, int *info, int64_t count);
TILE_API int tile_zpotrf_strided_batched(int layout, char uplo, int64_t n, tile_complex_double *a,
                                         int64_t lda, int64_t stride, int *info, int64_t count);

/* potrs on `count` pairs. The factors are only read. */
TILE_API int tile_spotrs_batched(int layout, char uplo, int64_t n, int64_t nrhs, float *const a[],
                                 int64_t lda, float *const b[], int64_t ldb, int64_t count);
TILE_API int tile_dpotrs_batched(int layout, char uplo, int64_t n, int64_t nrhs, double *const a[],
                                 int64_t lda, double *const b[], int64_t ldb, int64_t count);
TILE_API int tile_cpotrs_batched(int layout, char uplo, int64_t n, int64_t nrhs,
                                 tile_complex_float *const a[], int64_t lda,
                                 tile_complex_float *const b[], int64_t ldb, int64_t count);
TILE_API int tile_zpotrs_batched(int layout, char uplo, int64_t n, int64_t nrhs,
                                 tile_complex_double *const a[], int64_t lda,
                                 tile_complex_double *const b[], int64_t ldb, int64_t count);

/* The same for strided matrices. With a `stride_a` of 0, one factor serves all. */
TILE_API int tile_spotrs_strided_batched(int layout, char uplo, int64_t n, int64_t nrhs,
                                         const float *a, int64_t lda, int64_t stride_a, float *b,
                                         int64_t ldb, int64_t stride_b, int64_t count);
TILE_API int tile_dpotrs_strided_batched(int layout, char uplo, int64_t n, int64_t nrhs,
                                         const double *a, int64_t lda, int64_t stride_a, double *b,
                                         int64_t ldb, int64_t stride_b, int64_t count);
TILE_API int tile_cpotrs_strided_batched(int layout, char uplo, int64_t n, int64_t nrhs,
                                         const tile_complex_float *a, int64_t lda, int64_t stride_a,
                                         tile_complex_float *b, int64_t ldb, int64_t stride_b,
                                         int64_t count);
TILE_API int tile_zpotrs_strided_batched(int layout, char uplo, int64_t n, int64_t nrhs,
                                         const tile_complex_double *a, int64_t lda,
                                         int64_t stride_a, tile_complex_double *b, int64_t ldb,
                                         int64_t stride_b, int64_t count);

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

/* A source of device memory, such as PyTorch's, CuPy's or RMM's pool. `gpu` is a CUDA ordinal, and
 * is current. Memory is used and given back in the order of `stream`, a cudaStream_t. The first
 * function returns an address that is a multiple of 256, or NULL. Neither may call tile. */
typedef void *(*tile_allocate_function)(size_t bytes, int gpu, void *stream, void *user);
typedef void (*tile_free_function)(void *address, size_t bytes, int gpu, void *stream, void *user);

/* Later workspace and matrices come from these functions, or if both are NULL from CUDA. */
TILE_API int tile_context_set_allocator(tile_context *context, tile_allocate_function allocate,
                                        tile_free_function release, void *user);

/* Devices count from 0, in the order of the context's list. */
#define TILE_DEVICE_HOST (-2)
#define TILE_DEVICE_ALL (-1)

TILE_API int tile_device_count(tile_context *context);
TILE_API int tile_device_name(tile_context *context, int device, char *name, size_t size);
TILE_API int tile_device_memory(tile_context *context, int device, size_t *available,
                                size_t *total);

typedef enum {
    TILE_COUNT_CALLS,          /* routines that the device took part in */
    TILE_COUNT_RECOVERIES,     /* those that the host finished after a device failed */
    TILE_COUNT_BYTES_LOADED,   /* from the caller's array */
    TILE_COUNT_BYTES_RELOADED, /* the part of those that is finished columns, read again */
    TILE_COUNT_BYTES_STORED,   /* to the caller's array */
    TILE_COUNT_BYTES_SENT,     /* results, to other devices; the host's go to other ranks */
    TILE_COUNT_BYTES_RECEIVED, /* the same, from them */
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
/* Loads a factor that was made earlier, to solve with it many times. */
TILE_API int tile_matrix_load_factor(tile_matrix *matrix, const void *a, int64_t lda);
TILE_API int tile_matrix_fill(tile_matrix *matrix, tile_fill_function fill, void *user);
TILE_API int tile_matrix_read(tile_matrix *matrix, void *a, int64_t lda);
/* Inside a fill function: the device that holds the block. Elsewhere TILE_DEVICE_HOST. */
TILE_API int tile_current_device(void);

/* The routines above. `b` and `x` have the matrix's precision and layout, in any memory. */
TILE_API int tile_matrix_potrf(tile_matrix *matrix);
TILE_API int tile_matrix_potrs(tile_matrix *matrix, int64_t nrhs, void *b, int64_t ldb);
TILE_API int tile_matrix_posv(tile_matrix *matrix, int64_t nrhs, void *b, int64_t ldb);
TILE_API int tile_matrix_posv_mixed(tile_matrix *matrix, int64_t nrhs, const void *b, int64_t ldb,
                                    void *x, int64_t ldx, int *iter);
TILE_API int tile_matrix_trtri(tile_matrix *matrix, char diag);
TILE_API int tile_matrix_lauum(tile_matrix *matrix);
TILE_API int tile_matrix_potri(tile_matrix *matrix);
TILE_API int tile_matrix_logdet(tile_matrix *matrix, double *logdet);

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

/* The one of four functions that suits the type of an entry. */
template <typename S, typename D, typename C, typename Z>
S tile_choose(const float *, S chosen, D, C, Z) {
    return chosen;
}
template <typename S, typename D, typename C, typename Z>
D tile_choose(const double *, S, D chosen, C, Z) {
    return chosen;
}
template <typename S, typename D, typename C, typename Z>
C tile_choose(const tile_complex_float *, S, D, C chosen, Z) {
    return chosen;
}
template <typename S, typename D, typename C, typename Z>
Z tile_choose(const tile_complex_double *, S, D, C, Z chosen) {
    return chosen;
}
#define TILE_FOR_TYPE(a, name)                                                                     \
    tile_choose(decltype(+(a))(), tile_s##name, tile_d##name, tile_c##name, tile_z##name)
#else
/* clang-format off */
#define TILE_FOR_TYPE(a, name)               \
    _Generic(*(a),                           \
        float: tile_s##name,                 \
        double: tile_d##name,                \
        tile_complex_float: tile_c##name,    \
        tile_complex_double: tile_z##name)
#define tile_potrf(layout, uplo, n, a, lda) TILE_FOR_TYPE(a, potrf)(layout, uplo, n, a, lda)
/* clang-format on */
#endif

/* The generic names pick a precision from the type of `a`. */
#define tile_potrs(layout, uplo, n, nrhs, a, ...)                                                  \
    TILE_FOR_TYPE(a, potrs)(layout, uplo, n, nrhs, a, __VA_ARGS__)
#define tile_posv(layout, uplo, n, nrhs, a, ...)                                                   \
    TILE_FOR_TYPE(a, posv)(layout, uplo, n, nrhs, a, __VA_ARGS__)
#define tile_trtri(layout, uplo, diag, n, a, ...)                                                  \
    TILE_FOR_TYPE(a, trtri)(layout, uplo, diag, n, a, __VA_ARGS__)
#define tile_lauum(layout, uplo, n, a, ...) TILE_FOR_TYPE(a, lauum)(layout, uplo, n, a, __VA_ARGS__)
#define tile_potri(layout, uplo, n, a, ...) TILE_FOR_TYPE(a, potri)(layout, uplo, n, a, __VA_ARGS__)
#define tile_logdet(layout, uplo, n, a, ...)                                                       \
    TILE_FOR_TYPE(a, logdet)(layout, uplo, n, a, __VA_ARGS__)
#define tile_potrf_batched(layout, uplo, n, a, ...)                                                \
    TILE_FOR_TYPE(*(a), potrf_batched)(layout, uplo, n, a, __VA_ARGS__)
#define tile_potrf_strided_batched(layout, uplo, n, a, ...)                                        \
    TILE_FOR_TYPE(a, potrf_strided_batched)(layout, uplo, n, a, __VA_ARGS__)
#define tile_potrs_batched(layout, uplo, n, nrhs, a, ...)                                          \
    TILE_FOR_TYPE(*(a), potrs_batched)(layout, uplo, n, nrhs, a, __VA_ARGS__)
#define tile_potrs_strided_batched(layout, uplo, n, nrhs, a, ...)                                  \
    TILE_FOR_TYPE(a, potrs_strided_batched)(layout, uplo, n, nrhs, a, __VA_ARGS__)

#endif
