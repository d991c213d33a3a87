/* The values of a context's settings. docs/reference/settings.md describes each. */
#pragma once

#include "core/backend.h"

#include <tile.h>

/* No setting spells MATH_TF32: it is TF32, for a factor that is only a start for refinement. */
typedef enum {
    MATH_NATIVE,
    MATH_AUTO,
    MATH_AUTO_ALWAYS,
    MATH_EMULATED,
    MATH_EMULATED_ALWAYS,
    MATH_TF32
} math_mode;

/* Whether the mode keeps LAPACK's error bound in a faster arithmetic. */
static inline bool math_is_auto(math_mode math) {
    return math == MATH_AUTO || math == MATH_AUTO_ALWAYS;
}

/* Whether it is a mode for tests, which takes that arithmetic even where it is slower. */
static inline bool math_is_forced(math_mode math) {
    return math == MATH_AUTO_ALWAYS || math == MATH_EMULATED_ALWAYS;
}

/* With the last, all that moves between devices takes the call for peers, even within one card. */
typedef enum { PEERS_NEVER, PEERS_IF_SOUND, PEERS_ALWAYS } peer_policy;
typedef enum { SYNC_AUTO, SYNC_SPIN, SYNC_YIELD, SYNC_BLOCK } sync_policy;
typedef enum {
    TRANSPORT_AUTO,
    TRANSPORT_MPI,
    TRANSPORT_MPI_COPY,
    TRANSPORT_MPI_DEVICE,
    TRANSPORT_NCCL
} transport;

/* The values' names, in those orders and ending with NULL. */
static const char *const math_names[] = {"native",          "auto", "auto-always", "emulated",
                                         "emulated-always", NULL};
static const char *const sync_names[] = {"auto", "spin", "yield", "block", NULL};
static const char *const transport_names[] = {"auto",       "mpi",  "mpi-copy",
                                              "mpi-device", "nccl", NULL};

enum { SETTING_COUNT = 14, AUTOMATIC = -1, TRACE_PATH_SIZE = 1024 };

typedef struct {
    const backend *backend; /* NULL for the host */
    int count;              /* AUTOMATIC until the visible GPUs have been listed */
    int ordinals[MAX_DEVICES];
    int multiprocessors[MAX_DEVICES]; /* of a partition, or 0 for a whole card */
    bool named;                       /* by the user, who then gets all of them on every problem */
} device_list;

/* The caller's source of device memory. All zeros stands for the back end's. */
typedef struct {
    tile_allocate_function allocate;
    tile_free_function release;
    void *user;
} allocator;

typedef struct {
    device_list devices;
    int64_t nb, min_n, device_memory; /* or AUTOMATIC */
    math_mode math;
    double tolerance;
    sync_policy sync;
    transport transport;
    int64_t timeout; /* in seconds, or 0 */
    peer_policy peer_copies;
    bool fallback, portable, verbose;
    char trace[TRACE_PATH_SIZE];
    queue_style style;
    allocator allocator;
} settings;
