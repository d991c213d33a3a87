/* What a context keeps between calls, and the lock that gives one call its devices. */
#pragma once

#include "core/error.h"
#include "driver/launcher.h"
#include "runtime/allocation.h"
#include "runtime/staging.h"

#include <fenv.h>
#include <pthread.h>

enum {
    /* A device array on a GPU that is not in the list is served by one more worker. */
    UNLISTED = MAX_DEVICES,
    HOST_COUNTERS,
    MOST_STREAM_SETS = 8 /* for each device */
};

/* Queues for the asynchronous calls on one stream of the caller's. Each stream gets its own, since
 * queues that join a graph capture can serve nothing else until it ends. */
typedef struct stream_set {
    struct stream_set *next;
    worker worker;
    void *stream;
    pthread_t thread;
    int64_t last_use;
} stream_set;

/* One GPU's. Each GPU has its own lock, which is held while CUDA starts or waits there. One for all
 * would deadlock when that wait is for a collective that another thread has yet to join. */
typedef struct {
    pthread_mutex_t lock;
    stream_set *first;
    int64_t calls;
} stream_sets;

struct tile_context {
    /* Guarded by the settings lock. A bad variable leaves its error until it is set anew. */
    settings settings;
    char *texts[SETTING_COUNT], *setting_errors[SETTING_COUNT];
    char why_no_gpu[MESSAGE_SIZE];
    node_place launched;

    /* Held through each call that waits for devices: one call can fill them. */
    pthread_mutex_t busy;
    worker workers[UNLISTED + 1];
    staging staging;
    double cards_measured;         /* the time of the last measurement */
    int64_t reserved_for_matrices; /* the workspace that the largest needs, on each device */

    stream_sets stream_sets[MAX_DEVICES]; /* by the remainder of the GPU's ordinal */

    counters counts[HOST_COUNTERS + 1];
    atomic_int references, matrices;
};

/* Why the host computes. All zeros stands for no reason. */
typedef struct {
    tile_host_reason kind;
    const char *text;
} host_reason;

static inline host_reason tl_host_is_faster(const char *text) {
    return (host_reason){text ? TILE_HOST_FASTER : TILE_HOST_UNUSED, text};
}

static inline host_reason tl_host_is_named(void) {
    return (host_reason){TILE_HOST_NAMED, "TILE_DEVICES is host"};
}

/* Returns the error that a bad variable has left for this setting, or 0. */
int tl_setting_error(const tile_context *context, int setting);
/* Copies the settings, or returns the error about a bad variable. */
int tl_context_settings(tile_context *context, settings *copy);
/* Makes sure that `copy` lists its devices, which may start CUDA. With none, returns the reason. */
host_reason tl_context_find_devices(tile_context *context, settings *copy);
/* Lists the visible GPUs. With none, this thread's message says why. */
device_list tl_visible_gpus(void);

/* One call's exclusive use of a context's devices. */
typedef struct {
    tile_context *context;
    settings settings;
    selection selection;
    host_reason why_no_device;
    fenv_t callers_arithmetic;
} context_lock;

/* Waits for the context's devices, and copies its settings. Returns 0 or an error. */
int tl_lock(context_lock *l, tile_context *context);
void tl_unlock(context_lock *l);
/* The worker for a device that is not in the list. */
worker *tl_unlisted_worker(context_lock *l, location place);
/* Closes every worker, so that the next call starts afresh. */
void tl_close_devices(context_lock *l);
/* Takes the lock, and closes every worker and stream set. */
int tl_release(tile_context *context);
