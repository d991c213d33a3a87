/* Ranks of one node let each other's devices read what they send, straight from the host memory
 * that it was copied to. A pair for which that cannot be arranged sends it by MPI. */
#pragma once

#include "runtime/messages.h"
#include "runtime/staging.h"

/* A rank, as this one sees it. It starts as all zeros. */
typedef struct {
    int64_t node;
    shared_name name;
    char *outbox;    /* its own, if this rank has that mapped */
    bool reads_ours; /* it has this rank's mapped */
} neighbour;

/* Collective: maps the node's outboxes, and returns this rank's, of `bytes`, or NULL. `all` has an
 * entry for each rank, which a broken link may go on using. `kept` is NULL with no device. */
char *tl_connect_neighbours(communicator *c, neighbour all[], staging *kept, int64_t bytes);
