/* Turns the regions that tasks read and write into event waits between queues. The status is
 * sticky: after a failure every function here does nothing. A graph of all zeros has no devices,
 * and runs each task at once on the host. */
#pragma once

#include "core/settings.h"
#include "runtime/trace.h"
#include "runtime/worker.h"

/* A task's number. Tasks count from 1, so ticket 0 is always finished. */
typedef int64_t ticket;

typedef struct in_flight_task in_flight_task;

typedef struct {
    /* Set by the caller. Below, a `device` is an index into `workers`. */
    worker *workers[MAX_DEVICES];
    int devices;
    selection *selection;
    scratch scratch[MAX_DEVICES][COMPUTE_QUEUES];
    sync_policy sync;
    peer_policy peer_copies;
    trace *trace;
    bool asynchronous; /* the host never waits */
    void *only_queue;  /* if set, a queue of the caller's that takes every task of the one device */
    /* If set, waits poll and call this in between, with the time that they began. It may fail the
     * graph, and must submit nothing. */
    void (*between_polls)(void *listener, double since);
    void *listener;

    int status;
    bool started;                   /* a device may have been given a task */
    bool relayed;                   /* a copy between devices has gone through the host */
    double flops[TILE_ARITHMETICS]; /* that the devices have been given */
    in_flight_task *in_flight;
    ticket oldest, next;
    void *origin;
    double base_time[MAX_DEVICES];
    /* For each stream, which is one queue of one device: */
    bool used[MAX_DEVICES * QUEUE_COUNT];
    ticket finished[MAX_DEVICES * QUEUE_COUNT]; /* the latest task that the host saw end */
    ticket *awaited; /* the latest task of each stream that it waits for */
} graph;

/* The code that a callback task runs. `handle` is its way to use the queue. */
typedef int task_callback(void *handle, void *argument);

void tl_graph_start(graph *g);
/* Orders all tasks after what is now in `queue`, a queue of the caller's on `device`. */
void tl_graph_follow(graph *g, int device, void *queue);
/* Orders what next enters the caller's `queue` after all tasks, even after a failure. */
void tl_graph_join(graph *g, void *queue);
/* Waits for all tasks, unless the graph is asynchronous, and returns the status. */
int tl_graph_finish(graph *g);

/* Records `status` if it is the first failure. Returns true while there has been none. */
bool tl_graph_check(graph *g, int status);

/* Enqueues a task, ordered after every earlier one that it conflicts with. */
ticket tl_submit(graph *g, int device, queue_id queue, const task *work);
ticket tl_submit_copy(graph *g, int device, queue_id queue, view to, view from);
/* Runs code from outside the library, such as a caller's function or NCCL, as a task. */
void tl_submit_callback(graph *g, int device, queue_id queue, const char *name, view written,
                        task_callback *function, void *argument);

/* Whether the task has finished. A job in one queue has no events to ask, so there this waits. */
bool tl_finished(graph *g, ticket t);
/* Waits for a task. This and tl_await_view return false if the graph has failed. */
bool tl_await(graph *g, ticket t);
/* Waits until the host may read and write `v`. */
bool tl_await_view(graph *g, view v);
/* Whether tl_await_view would return at once. */
bool tl_view_is_free(graph *g, view v);
