#include "interfaces/cusolver/stopwatch.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct stopwatch {
    stopwatch *next;
    CUevent start, stop;
    _Atomic enum { IDLE, STARTED, STOPPED } state;
    int weight;
    ledger_row *row;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t owner; /* a forked child cannot use the events */

/* Returns whether the stopwatch is idle, which it becomes once it has been read. */
static bool read_if_finished(stopwatch *watch) {
    const cuda_driver *cu = tl_driver();
    float milliseconds = 0;
    if (watch->state == STOPPED && cu->cuEventQuery(watch->stop) != CUDA_ERROR_NOT_READY) {
        cu->cuEventElapsedTime(&milliseconds, watch->start, watch->stop);
        tl_count_seconds(watch->row, 1e-3 * (double)milliseconds * watch->weight);
        watch->state = IDLE;
    }
    return watch->state == IDLE;
}

void tl_read_stopwatches(void) {
    if (owner != getpid())
        return;
    const CUstreamCaptureMode mode = tl_relax_capture();
    pthread_mutex_lock(&lock);
    for (gpu *g = tl_first_gpu(); g; g = g->next)
        for (stopwatch *watch = tl_is_alive(g) ? g->stopwatches : NULL; watch; watch = watch->next)
            read_if_finished(watch);
    pthread_mutex_unlock(&lock);
    tl_restore_capture(mode);
}

/* They form a list, from the longest unused on. Only the first is tried, so a call costs little. */
static stopwatch *take_stopwatch(gpu *g) {
    const cuda_driver *cu = tl_driver();
    stopwatch *watch = g->stopwatches, **end = &g->stopwatches;
    if (watch && read_if_finished(watch)) {
        g->stopwatches = watch->next;
    } else if (!(watch = calloc(1, sizeof *watch)) || cu->cuEventCreate(&watch->start, 0) ||
               cu->cuEventCreate(&watch->stop, 0)) {
        free(watch);
        return NULL;
    }
    while (*end)
        end = &(*end)->next;
    watch->next = NULL;
    watch->state = STARTED;
    return *end = watch;
}

stopwatch *tl_start_stopwatch(gpu *g, CUstream stream, int weight) {
    if (!g->primary || tl_is_captured(stream))
        return NULL;
    const CUstreamCaptureMode mode = tl_relax_capture();
    pthread_mutex_lock(&lock);
    if (!owner) {
        owner = getpid();
        atexit(tl_read_stopwatches);
    }
    stopwatch *watch = take_stopwatch(g);
    pthread_mutex_unlock(&lock);
    tl_restore_capture(mode);
    if (watch) {
        watch->weight = weight;
        tl_driver()->cuEventRecord(watch->start, stream);
    }
    return watch;
}

void tl_stop_stopwatch(stopwatch *watch, CUstream stream, ledger_row *row) {
    if (!watch)
        return;
    tl_driver()->cuEventRecord(watch->stop, stream);
    watch->row = row;
    watch->state = STOPPED;
}
