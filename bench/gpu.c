/* The benchmark's work on a GPU: memory, and the peers in a table by the names of tile's routines.
 */
#include "gpu.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <stdlib.h>
#include <string.h>

static void check_cuda(cudaError_t error) {
    if (error)
        die("CUDA failed: %s", cudaGetErrorString(error));
}

static void check_library(int status, const char *name) {
    if (status)
        die("%s failed with status %d", name, status);
}

static cudaDataType cuda_type(view v) {
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    return types[v.type];
}

static cusolverDnHandle_t solver_handle(void) {
    static cusolverDnHandle_t handle;
    if (!handle)
        check_library((int)cusolverDnCreate(&handle), "cusolverDnCreate");
    return handle;
}

static cublasHandle_t blas_handle(void) {
    static cublasHandle_t handle;
    if (!handle)
        check_library((int)cublasCreate(&handle), "cublasCreate");
    return handle;
}

static void *allocate_in(place where, int64_t bytes) {
    void *data = NULL;
    cudaError_t error = where == IN_DEVICE ? cudaMalloc(&data, (size_t)bytes)
                                           : cudaMallocHost(&data, (size_t)bytes);
    if (error != cudaErrorMemoryAllocation)
        check_cuda(error);
    cudaGetLastError();
    return data;
}

static void release_in(place where, void *data) {
    check_cuda(where == IN_DEVICE ? cudaFree(data) : cudaFreeHost(data));
}

static void start_copy(view to, view from) {
    check_cuda(cudaMemcpy2DAsync(to.data, (size_t)view_pitch(to), from.data,
                                 (size_t)view_pitch(from), (size_t)view_line_bytes(to),
                                 (size_t)view_lines(to), cudaMemcpyDefault, NULL));
}

static void copy_now(view to, view from) {
    start_copy(to, from);
    check_cuda(cudaStreamSynchronize(NULL));
}

/* cuBLAS's routines, and cuSOLVER's older ones, have capitals for their precisions. */
#define IN_LIBRARY(prefix, type, real, other, ...)                                                 \
    (int)((type) == ELEMENT_S   ? prefix##S##real(__VA_ARGS__)                                     \
          : (type) == ELEMENT_D ? prefix##D##real(__VA_ARGS__)                                     \
          : (type) == ELEMENT_C ? prefix##C##other(__VA_ARGS__)                                    \
                                : prefix##Z##other(__VA_ARGS__))
#define CUSOLVER(c, name, ...)                                                                     \
    IN_LIBRARY(cusolverDn, (c)->type, name, name, solver_handle(), triangle_of(c), (int)(c)->n,    \
               __VA_ARGS__)
#define CUBLAS(c, real, other, ...)                                                                \
    IN_LIBRARY(cublas, (c)->type, real, other, blas_handle(), __VA_ARGS__)
#define NARROW(v) (void *)(v).data, (int)(v).ld
#define WORKSPACE work.device_space, work.device_bytes, work.host_space, work.host_bytes

enum { TRIANGLE_STRIP = 512 };

/* Each function returns the library's status. */
typedef struct {
    const char *routine;
    unsigned peers;
    int (*start)(const routine_call *c);
    int (*size_workspace)(const routine_call *c); /* or NULL, if it needs none */
} gpu_peer;

/* What the prepared peer holds. */
static struct {
    const gpu_peer *peer;
    place where;
    view a; /* on the device */
    void *device_space, *host_space, *lists[2];
    size_t device_bytes, host_bytes;
    int entries, *info;
} work;

static cublasFillMode_t triangle_of(const routine_call *c) {
    return c->a.row_major ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
}

static int size_potrf(const routine_call *c) {
    return (int)cusolverDnXpotrf_bufferSize(solver_handle(), NULL, triangle_of(c), c->n,
                                            cuda_type(c->a), ARRAY(work.a), cuda_type(c->a),
                                            &work.device_bytes, &work.host_bytes);
}

/* The copies that a user would write: the whole of a pageable array, one triangle of a pinned one.
 */
static void move(view to, view from) {
    if (work.where == IN_HOST)
        check_cuda(cudaMemcpy(to.data, from.data, (size_t)view_storage(to), cudaMemcpyDefault));
    for (int64_t col = 0; work.where == IN_PINNED && col < to.cols; col += TRIANGLE_STRIP) {
        int64_t rows = to.rows - col, cols = min64(TRIANGLE_STRIP, rows);
        start_copy(view_block(to, col, col, rows, cols), view_block(from, col, col, rows, cols));
    }
}

static int potrf(const routine_call *c) {
    move(work.a, c->a);
    const cusolverStatus_t status =
        cusolverDnXpotrf(solver_handle(), NULL, triangle_of(c), c->n, cuda_type(c->a),
                         ARRAY(work.a), cuda_type(c->a), WORKSPACE, work.info);
    move(c->a, work.a);
    return (int)status;
}

static int potrs(const routine_call *c) {
    return (int)cusolverDnXpotrs(solver_handle(), NULL, triangle_of(c), c->n, c->k, cuda_type(c->a),
                                 ARRAY(c->a), cuda_type(c->b), ARRAY(c->b), work.info);
}

static int posv(const routine_call *c) {
    const int status = potrf(c);
    check_cuda(cudaStreamSynchronize(NULL));
    return status ? status : potrs(c);
}

/* A mixed solve's peer is a plain one. */
static int posv_into_x(const routine_call *c) {
    routine_call plain = *c;
    plain.b = c->x;
    copy_now(c->x, c->b);
    return posv(&plain);
}

static int size_trtri(const routine_call *c) {
    return (int)cusolverDnXtrtri_bufferSize(solver_handle(), triangle_of(c), CUBLAS_DIAG_NON_UNIT,
                                            c->n, cuda_type(c->a), ARRAY(c->a), &work.device_bytes,
                                            &work.host_bytes);
}

static int trtri(const routine_call *c) {
    return (int)cusolverDnXtrtri(solver_handle(), triangle_of(c), CUBLAS_DIAG_NON_UNIT, c->n,
                                 cuda_type(c->a), ARRAY(c->a), WORKSPACE, work.info);
}

static int size_lauum(const routine_call *c) {
    return CUSOLVER(c, lauum_bufferSize, NARROW(c->a), &work.entries);
}

static int lauum(const routine_call *c) {
    return CUSOLVER(c, lauum, NARROW(c->a), work.device_space, work.entries, work.info);
}

static int size_potri(const routine_call *c) {
    return CUSOLVER(c, potri_bufferSize, NARROW(c->a), &work.entries);
}

static int potri(const routine_call *c) {
    return CUSOLVER(c, potri, NARROW(c->a), work.device_space, work.entries, work.info);
}

/* It has one size for all, so of mixed sizes it factors each whole place. */
static int potrf_batched(const routine_call *c) {
    return CUSOLVER(c, potrfBatched, work.lists[A_POINTERS], (int)c->a.ld, (void *)c->x.data,
                    (int)c->count);
}

/* 1 in the call's precision. */
static const void *one(const routine_call *c) {
    static scalar unit;
    unit = scalar_from(c->type, (number){1, 0});
    return &unit;
}

/* cuSOLVER's takes only one right-hand side, so more go to cuBLAS's batched trsm, twice. */
static int potrs_batched(const routine_call *c) {
    void *a = work.lists[A_POINTERS], *b = work.lists[B_POINTERS];
    const int lda = (int)c->a.ld, ldb = (int)c->b.ld, count = (int)c->count;
    if (c->k == 1)
        return CUSOLVER(c, potrsBatched, 1, a, lda, b, ldb, work.info, count);
    int status = 0;
    for (int pass = 0; pass < 2 && !status; pass++)
        status = CUBLAS(c, trsmBatched, trsmBatched, CUBLAS_SIDE_LEFT, triangle_of(c),
                        pass == c->a.row_major ? CUBLAS_OP_N : CUBLAS_OP_C, CUBLAS_DIAG_NON_UNIT,
                        (int)c->n, (int)c->k, one(c), a, lda, b, ldb, count);
    return status;
}

static cublasOperation_t trans_of(const routine_call *c) {
    return c->trans == 'N' ? CUBLAS_OP_N : c->trans == 'T' ? CUBLAS_OP_T : CUBLAS_OP_C;
}

#define TRIANGULAR(c)                                                                              \
    (c)->side == 'R' ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT, triangle_of(c), trans_of(c),          \
        CUBLAS_DIAG_NON_UNIT, (int)(c)->b.rows, (int)(c)->b.cols, one(c), NARROW((c)->a),          \
        NARROW((c)->b)

static int trsm(const routine_call *c) {
    return CUBLAS(c, trsm, trsm, TRIANGULAR(c));
}

/* With B for its result, cuBLAS's trmm works in place, as BLAS's does. */
static int trmm(const routine_call *c) {
    return CUBLAS(c, trmm, trmm, TRIANGULAR(c), NARROW(c->b));
}

static int syrk(const routine_call *c) {
    return CUBLAS(c, syrk, herk, triangle_of(c), trans_of(c), (int)c->n, (int)c->k, one(c),
                  NARROW(c->b), one(c), NARROW(c->a));
}

enum { BY_CUSOLVER = 1 << PEER_CUSOLVER, BY_CUBLAS = 1 << PEER_CUBLAS };

static const gpu_peer table[] = {
    {"potrf", BY_CUSOLVER | 1 << PEER_CUSOLVER_COPY | 1 << PEER_CUSOLVER_PINNED, potrf, size_potrf},
    {"potrs", BY_CUSOLVER, potrs, NULL},
    {"posv", BY_CUSOLVER, posv, size_potrf},
    {"mixed", BY_CUSOLVER, posv_into_x, size_potrf},
    {"trtri", BY_CUSOLVER, trtri, size_trtri},
    {"lauum", BY_CUSOLVER, lauum, size_lauum},
    {"potri", BY_CUSOLVER, potri, size_potri},
    {"potrf-batched", BY_CUSOLVER, potrf_batched, NULL},
    {"potrf-vbatched", BY_CUSOLVER, potrf_batched, NULL},
    {"potrs-batched", BY_CUSOLVER, potrs_batched, NULL},
    {"trsm", BY_CUBLAS, trsm, NULL},
    {"trtrs", BY_CUBLAS, trsm, NULL},
    {"trmm", BY_CUBLAS, trmm, NULL},
    {"syrk", BY_CUBLAS, syrk, NULL},
    {0},
};

static const gpu_peer *entry_for(const routine_call *c) {
    const gpu_peer *entry = table;
    while (entry->routine && strcmp(entry->routine, c->routine->name) != 0)
        entry++;
    return entry;
}

/* Neither library takes a row-major block. */
static unsigned gpu_peers_of(const routine_call *c) {
    return c->b.row_major ? 0 : entry_for(c)->peers;
}

/* Frees the bytes on the host. */
static void *moved_to_device(view bytes) {
    void *on_device = allocate_in(IN_DEVICE, bytes.rows);
    if (!on_device)
        die("no device memory for a peer's arguments");
    copy_now(view_of_bytes(on_device, bytes.rows), bytes);
    free(bytes.data);
    return on_device;
}

static bool prepare_gpu_peer(const routine_call *c, place where) {
    work.peer = entry_for(c);
    work.where = where;
    work.a = c->a;
    work.info = moved_to_device(view_of_int(allocate(1, sizeof(int))));
    if (where != IN_DEVICE && !(work.a.data = allocate_in(IN_DEVICE, view_storage(c->a))))
        return false;
    for (list_id which = A_POINTERS; which <= B_POINTERS && c->routine->batching; which++)
        work.lists[which] = moved_to_device(list_of(c, which));
    if (work.peer->size_workspace)
        check_library(work.peer->size_workspace(c), "cuSOLVER's workspace query");
    work.host_space = allocate((int64_t)work.host_bytes, 1);
    work.device_space = allocate_in(IN_DEVICE, (int64_t)work.device_bytes +
                                                   work.entries * element_size(c->type) + 1);
    return work.device_space != NULL;
}

static void run_gpu_peer(const routine_call *c) {
    check_library(work.peer->start(c), work.peer->peers & BY_CUBLAS ? "cuBLAS" : "cuSOLVER");
    check_cuda(cudaStreamSynchronize(NULL));
}

static int gpu_peer_info(void) {
    int info = 0;
    check_cuda(cudaMemcpy(&info, work.info, sizeof info, cudaMemcpyDefault));
    return info;
}

static void finish_gpu_peer(void) {
    void *const held[] = {work.where == IN_DEVICE ? NULL : work.a.data, work.info,
                          work.device_space, work.lists[0], work.lists[1]};
    for (size_t i = 0; i < sizeof held / sizeof *held; i++)
        release_in(IN_DEVICE, held[i]);
    free(work.host_space);
    work = (__typeof__(work)){0};
}

static void select_in_turn(int turn) {
    int count = 0;
    check_cuda(cudaGetDeviceCount(&count));
    check_cuda(cudaSetDevice(turn % count));
}

static void gemm(view c, view a) {
    cublasHandle_t handle = blas_handle();
    cuDoubleComplex one, zero = {0};
    write_number(c.type, &one, (number){1, 0});
    cudaDataType type = cuda_type(c);
    check_library((int)cublasGemmEx(
                      handle, CUBLAS_OP_N, element_is_complex(c.type) ? CUBLAS_OP_C : CUBLAS_OP_T,
                      (int)c.rows, (int)c.cols, (int)a.cols, &one, a.data, type, (int)a.ld, a.data,
                      type, (int)a.ld, &zero, c.data, type, (int)c.ld,
                      element_is_single(c.type) ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F,
                      CUBLAS_GEMM_DEFAULT),
                  "cublasGemmEx");
    check_cuda(cudaStreamSynchronize(NULL));
}

static int run_async(routine_call *c) {
    static int *info;
    if (!info)
        info = allocate_in(IN_PINNED, sizeof *info);
    c->async = true;
    c->info = info;
    const int status = run_tile(c);
    check_cuda(cudaStreamSynchronize(NULL));
    return status ? status : *info;
}

const gpu_functions *gpu(void) {
    static const gpu_functions functions = {
        select_in_turn, allocate_in,      release_in,   copy_now,      run_async,      gemm,
        gpu_peers_of,   prepare_gpu_peer, run_gpu_peer, gpu_peer_info, finish_gpu_peer};
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess && count > 0 ? &functions : NULL;
}
