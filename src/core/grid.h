/* A process grid as libtile sees it: its shape, and the messages that libtile_mpi lends. */
#ifndef TILE_CORE_GRID_H
#define TILE_CORE_GRID_H

#include "core/error.h"
#include "core/view.h"

/* The ranks that share out the rows, those that share out the columns, and all of them by rows. */
typedef enum { ALONG_ROWS, ALONG_COLS, WHOLE_GRID } scope;

/* The last three are collectives of the whole grid, in place. MAXIMUM takes 64-bit integers. */
typedef enum { SEND, RECEIVE, BROADCAST, SUM, MAXIMUM } message_kind;

typedef struct {
    message_kind kind;
    view data;     /* with no padding */
    int peer, tag; /* a collective's peer is its root */
} message;

/* Room for any MPI's request. */
typedef union {
    void *pointer;
    int64_t number;
} message_handle;

/* What each rank tells the next, once in each call: that it has stopped, and why. */
typedef struct {
    enum { CALL_ENDED, LINK_BROKEN } why;
    char text[MESSAGE_SIZE];
} notice;

typedef struct grid_link {
    int places[WHOLE_GRID + 1], place[WHOLE_GRID + 1];
    int node_rank, node_size;
    int64_t process; /* orders the processes, in the same way on every grid */
    /* Both return 0 or TILE_ERROR_COMMUNICATION. */
    int (*start)(struct grid_link *link, const message *m, message_handle *handle);
    int (*test)(message_handle *handle, bool *done);

    /* MPI failed or a wait ran out, for this reason. Messages may still be under way, so the link
     * is never used again or freed, and neither is any memory that they have. */
    bool broken;
    char cause[MESSAGE_SIZE];
    /* That is why small messages pass through here. */
    int64_t words[MESSAGE_SIZE / sizeof(int64_t)], vote;
    notice heard, told;
} grid_link;

#endif
