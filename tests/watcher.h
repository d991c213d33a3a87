/* Stands between the runtime and the simulated back end, by the linker's --wrap. It follows every
 * access with vector clocks, sharing no logic with the runtime, and can delay or fail any call.
 * Only one thread may call the library. */
#ifndef TILE_TESTS_WATCHER_H
#define TILE_TESTS_WATCHER_H

#include "core/backend.h"

typedef enum {
    FAIL_ONCE,
    FAIL_FROM_THEN_ON,
    /* As a GPU dies: work is accepted and never done, and only a wait tells. */
    FAIL_SILENTLY,
    FAILURE_KINDS
} failure_kind;

typedef struct {
    uint64_t delay_seed;        /* 0 for no delays */
    int64_t fail_at, omit_wait; /* which call, and which wait, counting from 1; 0 for none */
    failure_kind failure;
    bool refuse_pinning, no_peers;
    int64_t largest_allocation; /* 0 for any */
} mischief;

typedef struct {
    int64_t calls, waits, launches, host_waits;
    int64_t races;      /* accesses with no order between them, one a write or a release */
    int64_t violations; /* of the rules in core/backend.h */
    int64_t selections, idle_selections; /* the latter had no use before the next */
    int64_t peer_copies;
} observations;

/* Starts counting afresh. */
void watch(mischief plan);
observations observed(void);
/* Accesses that the host has not seen end. */
int64_t unfinished_accesses(void);
/* Allocations, queues, events and library handles. */
int64_t live_objects(void);

#endif
