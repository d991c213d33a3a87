/* A process grid as libtile sees it: its shape, and libtile_mpi's functions for messages. */
#pragma once

#include "core/error.h"
#include "core/view.h"

/* A set of ranks: those that divide the rows, those that divide the columns, or all, by rows. */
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
    enum { CALL_ENDED, QUEUED_STOPPED, LINK_BROKEN } why;
    char text[MESSAGE_SIZE];
} notice;

enum { INTRODUCTION_WORDS = 16 };
struct grid_link;

/* A transport whose messages take their place in a device's queue, as NCCL's do. The functions
 * return 0 or an error, and none waits for another rank. */
typedef struct {
    /* Checks that it can serve this kind of device. The first rank also gets words for `open`. */
    int (*introduce)(const struct grid_link *link, const char *prefix,
                     int64_t words[INTRODUCTION_WORDS]);
    /* Starts to connect the selected device. `poll` says when this, or a `submit`, is over. */
    int (*open)(struct grid_link *link, const int64_t words[INTRODUCTION_WORDS]);
    /* Enqueues a message. Those from the `first` to the `last` are under way together. */
    int (*submit)(struct grid_link *link, const message *m, bool first, bool last, void *queue);
    int (*poll)(struct grid_link *link, bool *over);
    /* Ends whatever is under way. It need not be open. */
    void (*close)(struct grid_link *link);
} queued_transport;

typedef struct grid_link {
    int places[WHOLE_GRID + 1], place[WHOLE_GRID + 1];
    int node_rank, node_size;
    int node;        /* the same for the ranks that can share memory */
    int64_t process; /* orders the processes, in the same way on every grid */
    /* Start a message, and test whether it is over. Both return 0 or TILE_ERROR_COMMUNICATION. */
    int (*start)(struct grid_link *link, const message *m, message_handle *handle);
    int (*test)(message_handle *handle, bool *done);
    bool (*reaches_gpus)(void); /* whether MPI says that it takes pointers to their memory */

    const queued_transport *queued;
    void *connection;   /* the queued transport's state, while it is open */
    int ordinal;        /* the device that it is open on */
    bool only_if_named; /* it failed to open, or the grid is too short-lived to repay that */

    /* Set when MPI has failed or a wait has run out. Messages may still be under way, so the link
     * is never used again or freed, and neither is any memory that they have. */
    bool broken;
    char cause[MESSAGE_SIZE];
    /* Buffers for small messages, which must outlive the call if the link breaks. */
    int64_t words[MESSAGE_SIZE / sizeof(int64_t)], vote;
    notice heard, told;
} grid_link;
