/* cuSOLVER's names. Each gives its parameters, the same as arguments, and the request they make. */
#include "interfaces/cusolver/serve.h"

#include <limits.h>

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-non-const-parameter,
 * readability-inconsistent-declaration-parameter-name) */

#define EXPORT(name, parameters, arguments, ...)                                                   \
    TILE_API cusolverStatus_t name parameters {                                                    \
        static solver_entry entry = {.symbol = #name};                                             \
        solver_call c = tl_serve_solver(&entry, __builtin_return_address(0),                       \
                                        &(solver_request){h, __VA_ARGS__, .info = info});          \
        if (c.own)                                                                                 \
            c.status = ((__typeof__(name) *)c.own)arguments;                                       \
        tl_end_solver_call(&c);                                                                    \
        return c.status;                                                                           \
    }

/* A query gives the larger of the two sizes, so that either library can serve the call. `*size`
 * counts in units of so many bytes, up to `most`. */
#define EXPORT_QUERY(name, parameters, arguments, unit, most, ...)                                 \
    TILE_API cusolverStatus_t name##_bufferSize parameters {                                       \
        static solver_entry entry = {.symbol = #name "_bufferSize"};                               \
        const cusolver *own = tl_resolve_cusolver(&entry, __builtin_return_address(0));            \
        const cusolverStatus_t status =                                                            \
            own ? ((__typeof__(name##_bufferSize) *)own->routine)arguments                         \
                : CUSOLVER_STATUS_NOT_INITIALIZED;                                                 \
        const size_t bytes =                                                                       \
            status ? 0                                                                             \
                   : tl_solver_workspace(own, &(solver_request){h, __VA_ARGS__, .info = NULL},     \
                                         (unit) * (size_t)(most));                                 \
        if (bytes && bytes / (unit) > (size_t)*size)                                               \
            *size = (__typeof__(*size))(bytes / (unit));                                           \
        return status;                                                                             \
    }

#define TYPED cusolverDnHandle_t h, cublasFillMode_t uplo, int n
#define MATRIX(type) type, type, uplo, n, a, lda

#define IN_PLACE(name, routine, T, type)                                                           \
    EXPORT_QUERY(name, (TYPED, T * a, int lda, int *size), (h, uplo, n, a, lda, size), sizeof(T),  \
                 INT_MAX, routine, MATRIX(type))                                                   \
    EXPORT(name, (TYPED, T * a, int lda, T *work, int size, int *info),                            \
           (h, uplo, n, a, lda, work, size, info), routine, MATRIX(type), .work = work,            \
           .work_bytes = size * (int64_t)sizeof(T))

#define IN_PRECISION(P, T, type)                                                                   \
    IN_PLACE(cusolverDn##P##potrf, POTRF, T, type)                                                 \
    IN_PLACE(cusolverDn##P##potri, POTRI, T, type)                                                 \
    IN_PLACE(cusolverDn##P##lauum, LAUUM, T, type)                                                 \
    EXPORT(cusolverDn##P##potrs, (TYPED, int nrhs, const T *a, int lda, T *b, int ldb, int *info), \
           (h, uplo, n, nrhs, a, lda, b, ldb, info), POTRS, MATRIX(type), .nrhs = nrhs, .b = b,    \
           .ldb = ldb)                                                                             \
    EXPORT(cusolverDn##P##potrfBatched, (TYPED, T * a[], int lda, int *info, int count),           \
           (h, uplo, n, a, lda, info, count), POTRF_BATCHED, MATRIX(type), .count = count)         \
    EXPORT(cusolverDn##P##potrsBatched,                                                            \
           (TYPED, int nrhs, T *a[], int lda, T *b[], int ldb, int *info, int count),              \
           (h, uplo, n, nrhs, a, lda, b, ldb, info, count), POTRS_BATCHED, MATRIX(type),           \
           .nrhs = nrhs, .b = b, .ldb = ldb, .count = count)

IN_PRECISION(S, float, CUDA_R_32F)
IN_PRECISION(D, double, CUDA_R_64F)
IN_PRECISION(C, cuComplex, CUDA_C_32F)
IN_PRECISION(Z, cuDoubleComplex, CUDA_C_64F)

#define GENERIC cusolverDnHandle_t h, cusolverDnParams_t params, cublasFillMode_t uplo, int64_t n
#define TRIANGLE                                                                                   \
    cusolverDnHandle_t h, cublasFillMode_t uplo, cublasDiagType_t diag, int64_t n,                 \
        cudaDataType type, void *a, int64_t lda
#define SIZES size_t *size, size_t *host_size
#define BUFFERS void *work, size_t size, void *host, size_t host_size, int *info
#define LENT .work = work, .work_bytes = (int64_t)size

EXPORT_QUERY(cusolverDnXpotrf,
             (GENERIC, cudaDataType type, const void *a, int64_t lda, cudaDataType compute, SIZES),
             (h, params, uplo, n, type, a, lda, compute, size, host_size), 1, INT64_MAX, POTRF,
             type, compute, uplo, n, a, lda)
EXPORT(cusolverDnXpotrf,
       (GENERIC, cudaDataType type, void *a, int64_t lda, cudaDataType compute, BUFFERS),
       (h, params, uplo, n, type, a, lda, compute, work, size, host, host_size, info), POTRF, type,
       compute, uplo, n, a, lda, LENT)
EXPORT(cusolverDnXpotrs,
       (GENERIC, int64_t nrhs, cudaDataType type, const void *a, int64_t lda,
        cudaDataType type_of_b, void *b, int64_t ldb, int *info),
       (h, params, uplo, n, nrhs, type, a, lda, type_of_b, b, ldb, info), POTRS, type, type_of_b,
       uplo, n, a, lda, .nrhs = nrhs, .b = b, .ldb = ldb)
EXPORT_QUERY(cusolverDnXtrtri, (TRIANGLE, SIZES), (h, uplo, diag, n, type, a, lda, size, host_size),
             1, INT64_MAX, TRTRI, MATRIX(type), diag)
EXPORT(cusolverDnXtrtri, (TRIANGLE, BUFFERS),
       (h, uplo, diag, n, type, a, lda, work, size, host, host_size, info), TRTRI, MATRIX(type),
       diag, LENT)

/* A program that resets its GPU does so after this, and tile-run's last times would be lost. */
TILE_API cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t h) {
    static solver_entry entry = {.symbol = "cusolverDnDestroy"};
    const cusolver *own = tl_resolve_cusolver(&entry, __builtin_return_address(0));
    const cusolverStatus_t status =
        own ? ((__typeof__(cusolverDnDestroy) *)own->routine)(h) : CUSOLVER_STATUS_NOT_INITIALIZED;
    tl_read_stopwatches();
    return status;
}

/* NOLINTEND(bugprone-macro-parentheses, readability-non-const-parameter,
 * readability-inconsistent-declaration-parameter-name) */
