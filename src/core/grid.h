/* A process grid as the algorithms see it: its shape, and the collectives that libtile_mpi lends.
 */
#ifndef TILE_CORE_GRID_H
#define TILE_CORE_GRID_H

#include "core/view.h"

#include <tile.h>

/* The ranks that share out the rows, those that share out the columns, and all of them by rows. */
typedef enum { ALONG_ROWS, ALONG_COLS, WHOLE_GRID } scope;

/* Entries with no padding. Some collectives cut them into a piece for each rank of the scope. */
typedef struct {
    view entries;
    int *counts, *offsets;
} message;

/* MAXIMUM takes the bytes of 64-bit integers. */
typedef enum { ALL_TO_ALL, ALL_GATHER, BROADCAST, SUM, MAXIMUM } collective_kind;

typedef struct {
    collective_kind kind;
    scope who;
    message data, received; /* all but ALL_TO_ALL work in place */
    int root;
} collective;

typedef struct grid_link {
    int places[WHOLE_GRID + 1], place[WHOLE_GRID + 1];
    int node_rank, node_size;
    int64_t process; /* orders the processes, in the same way on every grid */
    /* One collective is under way at a time. Both return 0 or TILE_ERROR_COMMUNICATION. */
    int (*start)(struct grid_link *link, const collective *op);
    int (*test)(struct grid_link *link, bool *done);
} grid_link;

#endif
