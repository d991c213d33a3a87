/* What the drop-in keeps for each CUDA context. cudaDeviceReset ends a context with all its streams
 * and events, so the next one on that GPU gets a new record. */
#pragma once

#include "interfaces/cusolver/driver.h"

#include <tile.h>

typedef struct gpu {
    struct gpu *next;
    CUcontext cuda;
    unsigned long long id;
    CUdevice device;
    bool primary, supported;
    /* These are made at first use. */
    _Atomic(tile_context *) context;
    CUmemoryPool pool;
    struct stopwatch *stopwatches;
} gpu;

/* Returns the record of this thread's current context, or NULL if it has none. */
gpu *tl_current_gpu(void);
/* Returns the first of all the records. */
gpu *tl_first_gpu(void);
/* Whether a primary context has not been reset since its record was made. */
bool tl_is_alive(const gpu *g);
