/* What libtile and libtile_mpi know of each other. The algorithms are in libtile, beside the
 * runtime and the kernels, and libtile_mpi lends them its collectives. The two are installed
 * together, and nothing here is a public interface. */
#ifndef TILE_CORE_GRID_H
#define TILE_CORE_GRID_H

#include "core/view.h"

#include <tile.h>

/* The ranks that share out the rows, those that share out the columns, and all of them by rows. */
typedef enum { ALONG_ROWS, ALONG_COLS, WHOLE_GRID } scope;

/* A piece for each rank of a scope, counted in elements. */
typedef struct {
    char *data;
    int *counts, *offsets;
} parcels;

/* Each function starts a collective, and `test` follows it. One is under way at a time. They return
 * 0 or TILE_ERROR_COMMUNICATION. */
typedef struct {
    int places[2], place[2];
    int node_rank, node_size;
    void *state;

    int (*all_to_all)(void *state, scope who, element type, parcels out, parcels in);
    int (*all_gather)(void *state, scope who, element type, parcels in_place);
    int (*broadcast)(void *state, view packed, int root);
    int (*sum)(void *state, view packed, int root);
    int (*maximum)(void *state, int64_t *values, int count);
    int (*test)(void *state, bool *done);
} grid_link;

typedef struct {
    element type;
    bool factoring, solving;
    char uplo;
    int64_t n, nrhs, nb, nb_rhs;
    const void *a;
    int64_t lda;
    void *b;
    int64_t ldb;
} grid_request;

typedef struct {
    int (*fail)(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));
    int (*run)(const grid_link *link, const grid_request *request);
} grid_services;

TILE_API const grid_services *tile_internal_grid_services(void);

#endif
