#ifndef TILE_API_CONTEXT_H
#define TILE_API_CONTEXT_H

#include "api/settings.h"
#include "runtime/tiled_job.h"

#include <fenv.h>
#include <pthread.h>

enum {
    /* A device array on a GPU that is not in the list is served by one more worker. */
    GUEST = MAX_DEVICES,
    HOST_COUNTERS,
    ASYNC_LANES = 8 /* for each device */
};

/* Queues for the asynchronous calls on one stream of the caller's. Each stream gets its own, since
 * queues that join a graph capture can serve nothing else until it ends. */
typedef struct async_lane {
    struct async_lane *next;
    worker worker;
    void *stream;
    pthread_t thread;
    int64_t last_use;
} async_lane;

struct tile_context {
    /* Under the settings lock. A bad variable leaves a complaint until it is set anew. */
    settings settings;
    char *texts[SETTING_COUNT], *complaints[SETTING_COUNT];
    char why_no_gpu[MESSAGE_SIZE];

    /* Held through each call that waits for devices: one call can fill them. */
    pthread_mutex_t busy;
    pthread_mutex_t grid_gate; /* lets one call on a grid at a time wait for `busy` */
    worker workers[GUEST + 1];
    staging staging;
    double cards_measured;         /* when */
    int64_t reserved_for_matrices; /* the workspace that the largest needs, on each device */

    pthread_mutex_t lanes_lock;
    async_lane *lanes;
    int64_t async_calls;

    counters counts[HOST_COUNTERS + 1];
    atomic_int references, matrices;
};

/* `context`, or if that is NULL the thread's current one. */
tile_context *tl_context(tile_context *context);
/* Copies the settings, or returns the complaint about a bad variable. */
int tl_context_settings(tile_context *context, settings *copy);
/* Makes sure that `copy` lists its devices, which may start CUDA. With none, returns the reason. */
const char *tl_context_find_devices(tile_context *context, settings *copy);
void tl_context_unreference(tile_context *context);

/* A turn is one call's exclusive use of a context's devices. */
typedef struct {
    tile_context *context;
    settings settings;
    selection selection;
    const char *why_no_device;
    fenv_t callers_arithmetic;
} turn;

int tl_turn_begin(turn *t, tile_context *context);
void tl_turn_end(turn *t);
/* Closes every worker, so that the next call starts afresh. */
void tl_turn_close_devices(turn *t);
/* The devices that pay off for the problem, led by the list's `leader` unless that is NO_DEVICE. */
team tl_turn_team(const turn *t, view shape, int leader);
team tl_turn_whole_team(const turn *t);
/* The team for a device array, which leads it. */
team tl_turn_team_around(turn *t, view shape, const backend *b, int ordinal);
/* A job for `members` with this turn's settings. */
job tl_turn_job(turn *t, team members, view shape);
/* Ends the job, and closes the devices if one failed. */
int tl_turn_end_job(turn *t, tiled *a, const job *j);

#endif
