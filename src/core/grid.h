/* A process grid as the algorithms see it: its shape, and the collectives that libtile_mpi lends.
 */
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
} message;

/* Each function starts a collective, and `test` follows it. One is under way at a time. They return
 * 0 or TILE_ERROR_COMMUNICATION. */
typedef struct {
    int places[2], place[2];
    int node_rank, node_size;
    int64_t process; /* orders the processes, in the same way on every grid */
    void *state;

    int (*all_to_all)(void *state, scope who, element type, message out, message in);
    int (*all_gather)(void *state, scope who, element type, message in_place);
    int (*broadcast)(void *state, view packed, int root);
    int (*sum)(void *state, view packed, int root);
    int (*maximum)(void *state, int64_t *values, int count);
    int (*test)(void *state, bool *done);
} grid_link;

#endif
