/* One call's arguments: as cuSOLVER takes them, and as libtile does. */
#pragma once

#include "core/view.h"

#include <cusolverDn.h>

typedef enum { POTRF, POTRS, POTRI, LAUUM, TRTRI, POTRF_BATCHED, POTRS_BATCHED } solver_routine;
enum { SOLVER_ROUTINES = POTRS_BATCHED + 1, PRECISIONS = 4 };

typedef struct {
    cusolverDnHandle_t handle;
    solver_routine routine;
    cudaDataType type, other_type; /* the second is B's, or that of the arithmetic */
    cublasFillMode_t uplo;
    int64_t n;
    const void *a;
    int64_t lda;
    cublasDiagType_t diag;
    int64_t nrhs, ldb, count;
    void *b, *work;
    int64_t work_bytes;
    int *info;
} solver_request;

/* The request's precision, or -1 if tile has none like it. */
int tl_precision_of(const solver_request *r);
/* Why cuSOLVER should take the request, by its shape alone, or NULL. */
const char *tl_why_cusolver(const solver_request *r);
/* Whether the routine takes a workspace from its caller. */
bool tl_takes_workspace(const solver_request *r);

/* Loads libtile. Returns its handle, or NULL with the cause in dlerror. */
void *tl_load_routines(void);
/* These call libtile's asynchronous routine, and tile_workspace_size, and return their results. */
int tl_enqueue_request(const solver_request *r, cudaStream_t stream);
int tl_size_request(const solver_request *r, size_t *bytes, cudaStream_t stream);
