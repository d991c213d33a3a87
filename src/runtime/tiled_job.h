/* One call's use of the devices: opens them, finds a plan that fits, and cleans up afterwards. */
#ifndef TILE_RUNTIME_TILED_JOB_H
#define TILE_RUNTIME_TILED_JOB_H

#include "runtime/allocation.h"
#include "runtime/tiled.h"

typedef struct {
    worker *workers[MAX_DEVICES];
    int count;
    double flops; /* a second, at their peak, if they were chosen by it */
} team;

typedef struct {
    team team;
    staging *staging;
    selection *selection;
    const settings *settings;

    view shape;
    int64_t nb; /* or AUTOMATIC */
    math_mode math;
    home home;         /* the array to load from and store to, if any */
    bool in_core;      /* fail, sooner than stream it through the devices */
    const view *parts; /* the tiles, if they are on the devices already */
    bool untiled;      /* these three as in a problem */
    int64_t spare;
    view sides;

    /* The work follows what is in `queue`, the caller's, on the team's member `queue_device`. */
    bool follows;
    void *queue;
    int queue_device;
    bool joins_queue; /* short, serial work goes into `queue` itself, which spares a hand-over */
    /* The host never waits, `queue` follows the work in turn, and any info goes to `async_info`. */
    bool asynchronous;
    int *async_info;
} job;

/* Leaves its status in a->graph, so that an algorithm and tl_job_end can follow regardless. */
void tl_job_begin(tiled *a, const job *j);
/* Returns the status. Once a job that waits has ended, no device touches any of its memory. */
int tl_job_end(tiled *a, const job *j);

/* False if the job failed before it gave a device anything to do. */
static inline bool tl_job_started(const tiled *a) {
    return a->graph.next > 0;
}

/* How much more each of the team may allocate, within the cap and the card's free memory. */
int tl_team_room(const team *t, selection *s, const settings *limits, int64_t *room);

#endif
