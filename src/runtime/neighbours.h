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

/* All ranks call it, with room for an entry for each, which a broken link may go on using. Returns
 * this rank's outbox of `bytes`, or NULL. `kept` is NULL on a rank with no device. */
char *tl_connect_neighbours(communicator *c, neighbour all[], staging *kept, int64_t bytes);
