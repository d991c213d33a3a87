#include "interfaces/cusolver/request.h"

#include "interfaces/drop_in/loader.h"
#include "interfaces/drop_in/smallest.h"

#include <dlfcn.h>
#include <stdio.h>
#include <tile_cuda.h>

enum { NAME_SIZE = 32 };

static const char *const names[SOLVER_ROUTINES] = {
    "potrf", "potrs", "potri", "lauum", "trtri", "potrf_batched", "potrs_batched"};

/* Below these orders a call is all latency, and tile would gain under 5 us or lose. Inverses gain
 * at any order, and so does a batch of many matrices. */
static const int64_t smallest_gaining[SOLVER_ROUTINES] = {
    [POTRF] = 96, [POTRS] = 64, [LAUUM] = 256, [POTRF_BATCHED] = 32, [POTRS_BATCHED] = 16};
enum { MANY_MATRICES = 256 };

static any_function *routines[SOLVER_ROUTINES][PRECISIONS];
static __typeof__(tile_workspace_size) *workspace_size;

int tl_precision_of(const solver_request *r) {
    static const cudaDataType types[PRECISIONS] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    for (int precision = 0; precision < PRECISIONS; precision++)
        if (r->type == types[precision] && r->other_type == r->type)
            return precision;
    return -1;
}

/* cuSOLVER's batched solve refuses more than one right-hand side. */
static bool is_valid(const solver_request *r) {
    return tl_precision_of(r) >= 0 && r->handle && r->lda >= r->n &&
           (r->uplo == CUBLAS_FILL_MODE_LOWER || r->uplo == CUBLAS_FILL_MODE_UPPER) &&
           (r->diag == CUBLAS_DIAG_NON_UNIT || r->diag == CUBLAS_DIAG_UNIT) &&
           (r->routine != POTRS_BATCHED || r->nrhs == 1);
}

const char *tl_why_cusolver(const solver_request *r) {
    if (!is_valid(r) || r->n < 1 || (r->routine >= POTRF_BATCHED && r->count < 1) ||
        (r->routine == POTRS && r->nrhs < 1))
        return "an argument is bad, or the problem is empty";
    if (tl_smallest_order_is_set())
        return r->n < tl_smallest_order(0) ? "n is below TILE_MIN_N" : NULL;
    return r->n < smallest_gaining[r->routine] && r->count < MANY_MATRICES
               ? "it is as fast at this size"
               : NULL;
}

bool tl_takes_workspace(const solver_request *r) {
    return r->routine != POTRS && r->routine < POTRF_BATCHED;
}

void *tl_load_routines(void) {
    void *library = dlopen(TILE_SONAME, RTLD_NOW | RTLD_LOCAL);
    for (int i = 0; library && i < SOLVER_ROUTINES * PRECISIONS; i++) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "tile_%c%s_async", "sdcz"[i % PRECISIONS],
                 names[i / PRECISIONS]);
        *(void **)&routines[i / PRECISIONS][i % PRECISIONS] = dlsym(library, name);
    }
    *(void **)&workspace_size = library ? dlsym(library, "tile_workspace_size") : NULL;
    return workspace_size ? library : NULL;
}

static char uplo_of(const solver_request *r) {
    return r->uplo == CUBLAS_FILL_MODE_UPPER ? 'U' : 'L';
}

/* The four precisions of a routine differ only in the types of their pointers. */
#define CALL(like, ...)                                                                            \
    ((__typeof__(tile_d##like##_async) *)routines[r->routine][tl_precision_of(r)])(                \
        TILE_COL_MAJOR, uplo_of(r), __VA_ARGS__, stream)

int tl_enqueue_request(const solver_request *r, cudaStream_t stream) {
    void *a = (void *)r->a;
    switch (r->routine) {
    case POTRS:
        return CALL(potrs, r->n, r->nrhs, a, r->lda, r->b, r->ldb);
    case LAUUM:
        return CALL(lauum, r->n, a, r->lda);
    case TRTRI:
        return CALL(trtri, r->diag == CUBLAS_DIAG_UNIT ? 'U' : 'N', r->n, a, r->lda, r->info);
    case POTRF_BATCHED:
        return CALL(potrf_batched, r->n, a, r->lda, r->info, r->count);
    case POTRS_BATCHED:
        return CALL(potrs_batched, r->n, r->nrhs, a, r->lda, r->b, r->ldb, r->count);
    default:
        return CALL(potrf, r->n, a, r->lda, r->info);
    }
}

int tl_size_request(const solver_request *r, size_t *bytes, cudaStream_t stream) {
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%c%s", "sdcz"[tl_precision_of(r)], names[r->routine]);
    return workspace_size(name, TILE_COL_MAJOR, uplo_of(r), r->n, r->lda, bytes, stream);
}
