/* Runs an asynchronous job, on a set of queues that belongs to the caller's stream. */
#include "driver/fork.h"
#include "driver/run.h"

#include <stdlib.h>

static bool is_captured(const stream_set *set) {
    void *queue = set->worker.queues[QUEUE_FACTOR];
    return queue && set->worker.backend->queue_captured(queue);
}

/* Finds the stream's own set, or makes one, or takes the longest unused that no capture holds. */
static int choose_stream_set(stream_sets *sets, location place, void *queue, stream_set **chosen) {
    int count = 0;
    *chosen = NULL;
    for (stream_set *set = sets->first; set; set = set->next) {
        if (set->worker.backend != place.backend || set->worker.ordinal != place.ordinal)
            continue;
        /* The handle of the per-thread stream is the same in every thread. */
        if (set->stream == queue &&
            (pthread_equal(set->thread, pthread_self()) || !is_captured(set))) {
            *chosen = set;
            return 0;
        }
        count++;
        if ((!*chosen || set->last_use < (*chosen)->last_use) && !is_captured(set))
            *chosen = set;
    }
    if (count == MOST_STREAM_SETS)
        return *chosen
                   ? 0
                   : tl_fail(TILE_ERROR_STATE,
                             "a context serves at most %d graph captures at once on a GPU", count);
    if (!(*chosen = calloc(1, sizeof **chosen)))
        return tl_fail(TILE_ERROR_MEMORY, "no host memory for a stream's state");
    tl_worker_assign(&(*chosen)->worker, place.backend, place.ordinal, (range){0});
    (*chosen)->next = sets->first;
    sets->first = *chosen;
    return 0;
}

static void claim(tile_context *context, stream_set *set, const settings *s, location place,
                  void *queue) {
    worker *w = &set->worker;
    w->label = UNLISTED;
    for (int d = s->devices.count - 1; d >= 0; d--)
        if (s->devices.backend == place.backend && s->devices.ordinals[d] == place.ordinal)
            w->label = d;
    w->counts = &context->counts[w->label];
    set->stream = queue;
    set->thread = pthread_self();
}

static int submit(call *c, const request *r, job *j) {
    fenv_t callers_arithmetic;
    selection current = {0};
    stream_set *set = NULL;
    stream_sets *sets = &c->context->stream_sets[c->device.ordinal % MAX_DEVICES];
    pthread_mutex_lock(&sets->lock);
    feholdexcept(&callers_arithmetic);
    int status = tl_select(&current, c->device.backend, c->device.ordinal);
    if (!status)
        status = choose_stream_set(sets, c->device, c->order->queue, &set);
    if (set) {
        set->last_use = ++sets->calls;
        claim(c->context, set, &c->settings, c->device, c->order->queue);
        status = tl_run_on_devices(c, r, (device_set){{&set->worker}, .count = 1}, &current, j);
    }
    tl_selection_restore(&current);
    fesetenv(&callers_arithmetic);
    pthread_mutex_unlock(&sets->lock);
    return status;
}

static bool keeps_workspace(const tile_context *context) {
    int64_t bytes = 0;
    for (int d = 0; d <= UNLISTED; d++)
        bytes += context->counts[d].workspace_bytes;
    return bytes > 0;
}

static int run_or_make_room(call *c, const request *r) {
    tl_note_devices_started();
    tl_context_find_devices(c->context, &c->settings);
    job j = {0};
    int status = submit(c, r, &j);
    context_lock l;
    if (status != TILE_ERROR_MEMORY || tl_started(&j) || !keeps_workspace(c->context) ||
        tl_lock(&l, c->context))
        return status;
    for (int d = 0; d <= UNLISTED; d++)
        tl_free_workspace(&c->context->workers[d], &l.selection);
    status = submit(c, r, &j);
    tl_unlock(&l);
    return status;
}

int tl_run_in_order(call *c, const request *r) {
    const backend *b = c->device.backend;
    if (!b)
        return 0; /* every array is empty, and there is no result */
    /* A stream's first call creates handles, which the strict capture modes would forbid. */
    if (b->relax_capture)
        b->relax_capture(true);
    int status = run_or_make_room(c, r);
    if (b->relax_capture)
        b->relax_capture(false);
    return status;
}
