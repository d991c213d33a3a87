/* A logical device: its queues, events and memory, all kept between calls. */
#pragma once

#include "core/settings.h"
#include "core/tuning.h"

#include <stdatomic.h>
#include <tile.h>

typedef enum {
    /* The critical path, at high priority. */
    QUEUE_FACTOR,
    QUEUE_SOLVE,
    QUEUE_DIAGONAL,
    /* Panels take the bulk queues in turn, so one's last wave is filled by the next one's work. */
    QUEUE_BULK,
    BULK_QUEUES = 2,
    COMPUTE_QUEUES = QUEUE_BULK + BULK_QUEUES,
    QUEUE_LOAD = COMPUTE_QUEUES,
    QUEUE_STORE,
    QUEUE_COUNT
} queue_id;

enum {
    TASKS_IN_FLIGHT = 512,
    /* An end and a start for each task in flight, then two for the call as a whole. */
    EVENT_ORIGIN = 2 * TASKS_IN_FLIGHT,
    EVENT_BASE,
    EVENT_COUNT
};

/* How one device reads another's memory. Each of the last two has passed a check. */
enum { ROUTE_UNKNOWN, ROUTE_THROUGH_HOST, ROUTE_BY_COPIES, ROUTE_BY_KERNELS_TOO };
enum { COUNTERS = TILE_COUNT_BYTES_HELD_AT_MOST + 1 };

typedef struct {
    _Atomic int64_t of[COUNTERS];
    _Atomic int64_t workspace_bytes; /* the part of the bytes held that is workspace */
} counters;

typedef struct {
    char *data;
    int64_t bytes;
    allocator source;
    bool pooled; /* from the back end's pool, though not in a caller's order */
    bool mapped; /* other devices can read it */
} allocation;

/* Tracks the thread's current device through one call. Starts as all zeros. */
typedef struct {
    const backend *backend;
    int original, current;
} selection;

typedef struct {
    const backend *backend;
    int ordinal;
    int label; /* its place in the context's list */
    counters *counts;
    range partition; /* of its card's multiprocessors, or none */
    card card;
    tuning tuning;

    void *library; /* NULL while the worker is closed */
    void *queues[QUEUE_COUNT];
    queue_style style;
    void *events[EVENT_COUNT];
    int event_flags;
    char routes[MAX_DEVICES + 1]; /* to the workers of each label */
    allocation workspace;
    int64_t largest_kept;
} worker;

/* Makes a device current, calling the back end only if another one is. */
int tl_select(selection *s, const backend *b, int ordinal);
void tl_selection_restore(selection *s);

/* Gives the worker its device, without starting it. */
void tl_worker_assign(worker *w, const backend *b, int ordinal, range partition);
/* Opens the worker, unless it is open with this style and these events already. */
int tl_worker_open(worker *w, selection *s, const queue_style *style, int event_flags);
void tl_worker_drain(worker *w, selection *s);
/* Destroys the worker's queues, events and library, but not its workspace. Workers that have waited
 * for each other must all be drained before any is closed. */
void tl_worker_close(worker *w, selection *s);
/* Gives event number `index`, which it creates on first use. The device must be selected. */
int tl_worker_event(worker *w, int index, void **event);

static inline void tl_count(const worker *w, tile_counter counter, int64_t amount) {
    atomic_fetch_add(&w->counts->of[counter], amount);
}
