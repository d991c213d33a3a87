/* tile: dense Cholesky factorization on GPUs. The pages in docs/reference describe it. No set-up
 * call is needed. Every call is thread-safe, and leaves the thread's current GPU as it was. */
#ifndef TILE_H
#define TILE_H

#include <stddef.h>
#include <stdint.h>

#define TILE_VERSION_MAJOR 0
#define TILE_VERSION_MINOR 1
#define TILE_VERSION_PATCH 0

#define TILE_API __attribute__((visibility("default")))

#ifdef __cplusplus
#include "tile/complex.h"
typedef std::complex<float> tile_complex_float;
typedef std::complex<double> tile_complex_double;
extern "C" {
#else
typedef float _Complex tile_complex_float;
typedef double _Complex tile_complex_double;
#endif

#define TILE_ROW_MAJOR 101
#define TILE_COL_MAJOR 102

/* A call returns 0, LAPACK's positive info, -i for bad argument i, or one of these errors. */
enum {
    TILE_ERROR_SETTING = -1100,  /* a setting is not valid */
    TILE_ERROR_MEMORY = -1101,   /* neither the devices nor the host had room */
    TILE_ERROR_DEVICE = -1102,   /* a device failed, and the host could not take over */
    TILE_ERROR_STATE = -1103,    /* the call is not allowed now */
    TILE_ERROR_CALLBACK = -1104, /* a fill function failed, or an allocator gave a bad address */
    TILE_ERROR_COMMUNICATION = -1105 /* MPI or NCCL failed, or a wait ran out */
};

/* Returns the version of the library that is running, such as "0.1.0". */
TILE_API const char *tile_version(void);
/* Returns a short, constant description of a call's result. */
TILE_API const char *tile_strerror(int code);
/* Returns why this thread's latest call failed. Read it straight after a result that is not 0. */
TILE_API const char *tile_last_error(void);
/* Returns where and how this thread's latest routine ran: the line that TILE_VERBOSE prints. */
TILE_API const char *tile_last_run(void);

/* Why the host computed. TILE_HOST_NO_GPU and later are fallbacks, which TILE_FALLBACK=0 bars. */
typedef enum {
    TILE_HOST_UNUSED,       /* it did not */
    TILE_HOST_NAMED,        /* TILE_DEVICES is host */
    TILE_HOST_FASTER,       /* the problem is too small for the devices to gain */
    TILE_HOST_NO_GPU,       /* no GPU can be used */
    TILE_HOST_FORKED,       /* the process was forked after tile had started its devices */
    TILE_HOST_CONTEXT_BUSY, /* the call came from a fill function of the same context */
    TILE_HOST_NO_MEMORY,    /* the devices had too little */
    TILE_HOST_DEVICE_FAILED
} tile_host_reason;

/* The kinds of arithmetic that matrix products run in. docs/guides/precision.md describes each. */
typedef enum {
    TILE_NATIVE,       /* the arrays' own precision */
    TILE_TF32,         /* rounded to TF32, in a factor that refinement corrects */
    TILE_TF32_PAIRS,   /* each entry is the sum of two TF32 numbers */
    TILE_FP16_PAIRS,   /* or of two FP16 numbers */
    TILE_EITHER_PAIRS, /* one of those two, which a device chooses after an asynchronous call */
    TILE_INT8,         /* emulated by exact products of integers */
    TILE_ARITHMETICS
} tile_arithmetic;

/* Where and how a routine ran. Later releases may add members at the end. */
typedef struct {
    int device_count; /* the devices that took part */
    int devices[16];  /* their CUDA ordinals */
    int out_of_core;  /* 1 if the matrix was streamed through them */
    tile_host_reason host_reason;
    const char *host_detail; /* the same in words, or "" */
    /* Each arithmetic's share of the products on devices. All are 0 if there were none. */
    double shares[TILE_ARITHMETICS];
    const char *math_detail; /* why a faster one was passed over, or "" */
} tile_report;

/* Returns the report of this thread's latest routine. The thread's next routine overwrites it. */
TILE_API const tile_report *tile_last_report(void);

/* tile_dpotrf and the other routines on arrays. */
#include "tile/routines.h"

/* A context holds devices, streams, memory and settings. All threads share a default one, at which
 * calls that wait for devices take turns. Below, NULL stands for this thread's current context. */
typedef struct tile_context tile_context;

/* Makes a context, with its settings from the environment. */
TILE_API int tile_context_create(tile_context **context);
/* Frees a context that no other thread is using. Its matrices stay valid. NULL is ignored. */
TILE_API void tile_context_destroy(tile_context *context);
/* Makes `context` this thread's own (NULL: the default) and returns the one it replaces. */
TILE_API tile_context *tile_context_use(tile_context *context);
/* Changes a setting, named and spelled as in the environment: ("TILE_SYNC", "block"). A NULL or
 * empty value restores the default. docs/reference/settings.md lists them. */
TILE_API int tile_context_set(tile_context *context, const char *name, const char *value);
/* Writes a setting's value to a buffer of `size` bytes. It returns -4 if that is too short. */
TILE_API int tile_context_get(tile_context *context, const char *name, char *value, size_t size);
/* Frees the memory, streams and threads kept between calls. Call it before cudaDeviceReset. */
TILE_API int tile_context_release(tile_context *context);

/* A source of device memory, such as PyTorch's, CuPy's or RMM's pool. `gpu` is a CUDA ordinal, and
 * is current. Memory is used and freed in the order of `stream`, a cudaStream_t. Allocating returns
 * an address that is a multiple of 256, or NULL. Neither function may call tile. */
typedef void *(*tile_allocate_function)(size_t bytes, int gpu, void *stream, void *user);
typedef void (*tile_free_function)(void *address, size_t bytes, int gpu, void *stream, void *user);

/* Makes later workspace and matrices come from these functions, or if both are NULL from CUDA. */
TILE_API int tile_context_set_allocator(tile_context *context, tile_allocate_function allocate,
                                        tile_free_function release, void *user);

/* Devices count from 0, in the order of TILE_DEVICES. These stand for the host, and for a sum. */
#define TILE_DEVICE_HOST (-2)
#define TILE_DEVICE_ALL (-1)

/* Returns the number of the context's devices, which is 0 with only the host, or an error. */
TILE_API int tile_device_count(tile_context *context);
/* Writes the name of a device, or of the host, to a buffer of `size` bytes. */
TILE_API int tile_device_name(tile_context *context, int device, char *name, size_t size);
/* Gives the free and the total bytes of a device, or of the host. */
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

/* Returns a counter of one device or of the host, its sum over TILE_DEVICE_ALL, or an error. */
TILE_API int64_t tile_context_count(tile_context *context, tile_counter counter, int device);

/* One triangle of a Hermitian matrix that stays on its context's devices, or in host memory if they
 * have no room. It is empty, or holds a matrix, or holds a factor. A call that needs another state
 * returns TILE_ERROR_STATE. Arrays have its precision and layout, and may be in any memory. One
 * thread at a time may use it, and TILE_DEVICES cannot change while it lives. */
typedef struct tile_matrix tile_matrix;

/* Writes the block whose first entry is (row, col), counting from 0, and returns 0, or else stops
 * the fill. Entries in the other triangle are ignored. On a GPU, `block` is device memory: launch
 * on tile_current_stream() without waiting. It runs on the calling thread, maybe twice a block. */
typedef int (*tile_fill_function)(int64_t row, int64_t col, int64_t rows, int64_t cols, void *block,
                                  int64_t ld, void *user);

/* Makes an empty matrix of order n in the current context. `precision` is 's', 'd', 'c' or 'z'. */
TILE_API int tile_matrix_create(tile_matrix **matrix, char precision, int layout, char uplo,
                                int64_t n);
/* Makes an empty matrix of order n, with room to grow to order `reserved`. */
TILE_API int tile_matrix_create_reserved(tile_matrix **matrix, char precision, int layout,
                                         char uplo, int64_t n, int64_t reserved);
/* Returns the order that the matrix has now. */
TILE_API int64_t tile_matrix_order(const tile_matrix *matrix);
/* Frees the matrix. NULL is ignored. */
TILE_API void tile_matrix_destroy(tile_matrix *matrix);
/* Copies a matrix's triangle from `a`, whatever was held before. */
TILE_API int tile_matrix_load(tile_matrix *matrix, const void *a, int64_t lda);
/* Copies a factor that was made earlier from `a`, to solve with it many times. */
TILE_API int tile_matrix_load_factor(tile_matrix *matrix, const void *a, int64_t lda);
/* Makes a matrix by calling `fill` for each block. If that fails, returns TILE_ERROR_CALLBACK. */
TILE_API int tile_matrix_fill(tile_matrix *matrix, tile_fill_function fill, void *user);
/* Copies the triangle, of a matrix or a factor, to `a`. */
TILE_API int tile_matrix_read(tile_matrix *matrix, void *a, int64_t lda);
/* Copies `a` to the block whose first entry is (row, col), as far as that lies in the triangle. It
 * leaves a matrix, whose other entries are as they were. */
TILE_API int tile_matrix_load_block(tile_matrix *matrix, int64_t row, int64_t col, int64_t rows,
                                    int64_t cols, const void *a, int64_t lda);
/* Copies the block whose first entry is (row, col) to `a`, as far as it lies in the triangle. */
TILE_API int tile_matrix_read_block(tile_matrix *matrix, int64_t row, int64_t col, int64_t rows,
                                    int64_t cols, void *a, int64_t lda);
/* Calls `visit` once for each block, where a fill function would get it. It may only read. */
TILE_API int tile_matrix_visit(tile_matrix *matrix, tile_fill_function visit, void *user);
/* Copies `from` to `to`, which needs room for its order and its precision, layout and triangle. */
TILE_API int tile_matrix_copy(tile_matrix *to, tile_matrix *from);
/* A = A + shift I. It needs a matrix. */
TILE_API int tile_matrix_shift(tile_matrix *matrix, double shift);
/* Returns the device that holds the block inside a fill function, and else TILE_DEVICE_HOST. */
TILE_API int tile_current_device(void);

/* The routines of tile/routines.h, with the tile_matrix for their triangle. potrf and posv turn a
 * matrix into its factor. After a bad pivot it can only be read or replaced. */
TILE_API int tile_matrix_potrf(tile_matrix *matrix);
TILE_API int tile_matrix_posv(tile_matrix *matrix, int64_t nrhs, void *b, int64_t ldb);
/* potrs and logdet need a factor, and keep it. */
TILE_API int tile_matrix_potrs(tile_matrix *matrix, int64_t nrhs, void *b, int64_t ldb);
TILE_API int tile_matrix_logdet(tile_matrix *matrix, double *logdet);
/* Needs a matrix in 'd' or 'z'. It keeps it, or if `*iter` is negative leaves its factor. */
TILE_API int tile_matrix_posv_mixed(tile_matrix *matrix, int64_t nrhs, const void *b, int64_t ldb,
                                    void *x, int64_t ldx, int *iter);
/* trtri and lauum take a matrix or a factor, and potri a factor. Each leaves a matrix. */
TILE_API int tile_matrix_trtri(tile_matrix *matrix, char diag);
TILE_API int tile_matrix_lauum(tile_matrix *matrix);
TILE_API int tile_matrix_potri(tile_matrix *matrix);
/* These take a matrix or a factor, and keep it. B is n x k for side 'L', and k x n for 'R'. */
TILE_API int tile_matrix_trsm(tile_matrix *matrix, char side, char trans, int64_t k, void *b,
                              int64_t ldb);
TILE_API int tile_matrix_trmm(tile_matrix *matrix, char side, char trans, int64_t k, void *b,
                              int64_t ldb);
/* syrk or herk, where the matrix is C. It needs a matrix unless `beta` is 0, and leaves one. */
TILE_API int tile_matrix_syrk(tile_matrix *matrix, char trans, int64_t k, double alpha,
                              const void *a, int64_t lda, double beta);
/* Needs a factor, and turns the matrix `g` from the gradient by L into the gradient by A. */
TILE_API int tile_matrix_potrf_adjoint(tile_matrix *matrix, tile_matrix *g);
/* Adds A's k new rows, k x (n + k), or to an upper triangle its k new columns, to a matrix or a
 * factor. That needs reserved room. After a failure the matrix is as it was. */
TILE_API int tile_matrix_extend(tile_matrix *matrix, int64_t k, const void *a, int64_t lda);
/* Turn the factor of A into that of A + X X^H, and of A - X X^H. X is n x k. */
TILE_API int tile_matrix_update(tile_matrix *matrix, int64_t k, const void *x, int64_t ldx);
TILE_API int tile_matrix_downdate(tile_matrix *matrix, int64_t k, const void *x, int64_t ldx);
/* lansy needs a matrix, and pocon a factor. Each writes its result to host memory. */
TILE_API int tile_matrix_lansy(tile_matrix *matrix, char norm, double *value);
TILE_API int tile_matrix_pocon(tile_matrix *matrix, double anorm, double *rcond);
/* Needs a matrix, and a factor `b` of the same order, precision, layout and triangle. */
TILE_API int tile_matrix_sygst(tile_matrix *matrix, int itype, tile_matrix *b);

#ifdef __cplusplus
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
template <typename T, typename S, typename D, typename C, typename Z, tile_if_complex<T, float> = 0>
C tile_choose(const T *, S, D, C chosen, Z) {
    return chosen;
}
template <typename T, typename S, typename D, typename C, typename Z,
          tile_if_complex<T, double> = 0>
Z tile_choose(const T *, S, D, C, Z chosen) {
    return chosen;
}
#define TILE_FOR_KIND(a, symmetric, hermitian)                                                     \
    tile_any_complex(tile_choose(decltype(+(a))(), tile_s##symmetric, tile_d##symmetric,           \
                                 tile_c##hermitian, tile_z##hermitian))

inline int tile_potrf(int layout, char uplo, int64_t n, float *a, int64_t lda) {
    return tile_spotrf(layout, uplo, n, a, lda);
}
inline int tile_potrf(int layout, char uplo, int64_t n, double *a, int64_t lda) {
    return tile_dpotrf(layout, uplo, n, a, lda);
}
template <typename T, typename = typename tile_complex_part<T>::type>
int tile_potrf(int layout, char uplo, int64_t n, T *a, int64_t lda) {
    return TILE_FOR_KIND(a, potrf, potrf)(layout, uplo, n, a, lda);
}
#else
/* clang-format off */
#define TILE_FOR_KIND(a, symmetric, hermitian) \
    _Generic(*(a),                             \
        float: tile_s##symmetric,              \
        double: tile_d##symmetric,             \
        tile_complex_float: tile_c##hermitian, \
        tile_complex_double: tile_z##hermitian)
/* clang-format on */
#endif

/* With these, the generic names pick a precision from the type of `a`. */
#define TILE_FOR_TYPE(a, name) TILE_FOR_KIND(a, name, name)

#endif
