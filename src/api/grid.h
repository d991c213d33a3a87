/* What libtile_mpi asks of libtile, which has the algorithms beside the runtime and the kernels.
 * The two are installed together, and nothing here is a public interface. */
#pragma once

#include "runtime/messages.h"

typedef enum { GRID_POTRF, GRID_POTRS, GRID_POSV, GRID_POTRI, GRID_LOGDET } grid_routine;

typedef struct {
    element type;
    grid_routine routine;
    char uplo;
    int64_t n, nrhs, nb, nb_rhs;
    const void *a;
    int64_t lda;
    void *b;
    int64_t ldb;
    double *logdet;
} grid_request;

typedef struct {
    int (*fail)(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));
    sync_policy (*sync)(void);
    int (*maximum)(communicator *c, int64_t *values, int count);
    /* `may_rerun`, unless NULL on all ranks, says whether another library may now make the call. */
    int (*run)(grid_link *link, const grid_request *request, bool *may_rerun);
} grid_services;

TILE_API const grid_services *tile_internal_grid_services(void);
