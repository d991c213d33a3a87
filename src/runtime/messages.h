/* One rank's side of a call on a grid: its collectives, its waits, and how it learns of failure.
 *
 * A rank whose device has failed still takes part in each message, until a vote stops them all. One
 * whose link breaks cannot, so it sends a notice round the ring of ranks, which every wait listens
 * for. If even that fails, the others' waits run out. Nor can a failed device take part in a queued
 * transport, so there a notice makes every rank close that, and they go on with the votes alone. */
#pragma once

#include "core/grid.h"
#include "runtime/graph.h"

typedef struct {
    grid_link *link;
    sync_policy sync;
    bool transposed; /* an upper triangle is seen transposed, and so is the grid */
    int places[WHOLE_GRID + 1], place[WHOLE_GRID + 1];
    counters *traffic;
    int64_t timeout; /* the seconds that a wait may last, or 0 */
    graph *graph;    /* while a job runs. It fails when the link breaks. */
    /* If set, does a little other work while the rank waits, and returns false if it had none. */
    bool (*idle_work)(void *argument);
    void *argument;

    transport route;
    int neighbours; /* the ranks whose messages this one reads from shared memory */
    bool queuing;   /* the queued transport is in use, and has not been closed */
    bool bystander; /* the graph may have failed only because another rank's did */
    bool listening, has_heard, has_told, voting;
    message_handle hearing, telling, vote;
} communicator;

/* Begin and end every call, which listens for notices in between. Ending returns its result. */
void tl_start_listening(communicator *c);
int tl_stop_listening(communicator *c, int result);
/* Makes the graph's own waits listen for notices too, or with NULL stops that. */
void tl_attach_graph(communicator *c, graph *g);
int tl_poll_queued(communicator *c, bool *over);
/* Closes the queued transport if it is in use, and has every rank do the same. */
void tl_stop_queuing(communicator *c);
/* Returns 0, or the error of a broken link, and then sets the thread's message. */
int tl_link_status(const communicator *c);

/* Start a message, and test it. On a broken link nothing starts, and all count as over. */
void tl_start_message(communicator *c, message m, message_handle *handle);
bool tl_message_over(communicator *c, message_handle *handle);
/* Does one turn of a wait. `since` is the time of the last progress, which idle work updates. */
void tl_idle(communicator *c, double *since);
/* Waits, with other work meanwhile, until no task uses `v`. */
void tl_idle_until_free(communicator *c, view v);

/* Collective: does a BROADCAST or SUM of host memory, after the tasks that use it, and waits. */
void tl_communicate(communicator *c, message m);
/* Collective: replaces each of a few values by its maximum over the ranks. This and the next two
 * return tl_link_status if that is an error. */
int tl_maximum(communicator *c, int64_t *values, int count);
/* Takes the maxima of any number of values, which the caller must not free if the link breaks. */
int tl_maximum_in_place(communicator *c, int64_t *values, int64_t count);
/* Collective: returns one rank's error, with its message, or else the least positive result. */
int tl_agree(communicator *c, int result);

/* Start a vote, which runs beside other messages, and return whether any rank voted to stop. */
void tl_vote(communicator *c, bool stop);
bool tl_count_votes(communicator *c);
