/* One rank's collectives, through host memory. A rank whose device has failed still takes part in
 * each, so that none waits for ever, until all agree to stop. */
#ifndef TILE_RUNTIME_MESSAGES_H
#define TILE_RUNTIME_MESSAGES_H

#include "core/grid.h"
#include "runtime/graph.h"

typedef struct {
    grid_link *link;
    sync_policy sync;
    bool transposed; /* an upper triangle is seen transposed, and so is the grid */
    int places[WHOLE_GRID + 1], place[WHOLE_GRID + 1];
    counters *traffic;
    int broken; /* the first failure of MPI's */
    /* If set, does a little other work while a collective is under way. False if it had none. */
    bool (*meanwhile)(void *argument);
    void *argument;
} communicator;

static inline scope tl_as_given(const communicator *c, scope who) {
    return who == WHOLE_GRID || !c->transposed ? who : who == ALONG_ROWS ? ALONG_COLS : ALONG_ROWS;
}

/* Waits for the tasks that fill the data, and returns when the collective is over. */
void tl_communicate(communicator *c, graph *g, collective op);
/* Over the whole grid. Returns c->broken. */
int tl_maximum(communicator *c, int64_t *values, int count);
/* Returns the same on every rank: one rank's error with its message, or else the largest result. */
int tl_agree(communicator *c, int result);

#endif
