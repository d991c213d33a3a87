/* Taking turns at a context's devices, and choosing among them. */
#include "api/context.h"
#include "api/fork.h"

#include <stdlib.h>

/* A device earns its place with about 50 ms of work at an H100's rate. */
static const double flops_for_each_device = 2.5e12;

static int lock(turn *t, tile_context *context) {
    t->context = context;
    t->selection = (selection){0};
    if (tl_in_forked_child())
        return tl_fail(TILE_ERROR_STATE, "a forked child cannot use its parent's devices");
    if (pthread_mutex_lock(&context->busy))
        return tl_fail(TILE_ERROR_STATE, "a fill function cannot use the context that called it");
    /* A device never traps, so neither may the threads that stand in for one, which inherit this.
     */
    feholdexcept(&t->callers_arithmetic);
    return 0;
}

void tl_turn_close_devices(turn *t) {
    worker *workers = t->context->workers;
    for (int d = 0; d <= GUEST; d++)
        tl_worker_drain(&workers[d], &t->selection);
    /* Draining has left one of our devices selected, if any has pinned memory. */
    tl_staging_release(&t->context->staging);
    for (int d = 0; d <= GUEST; d++) {
        tl_free_arena(&workers[d], &t->selection);
        tl_worker_close(&workers[d], &t->selection);
    }
}

static void assign(turn *t, int index, const backend *b, int ordinal) {
    worker *w = &t->context->workers[index];
    if (w->backend == b && w->ordinal == ordinal)
        return;
    if (w->library)
        tl_turn_close_devices(t);
    w->backend = b;
    w->ordinal = ordinal;
    w->label = index;
    w->counts = &t->context->counts[index];
}

int tl_turn_begin(turn *t, tile_context *context) {
    int status = lock(t, context);
    if (status)
        return status;
    status = tl_context_settings(context, &t->settings);
    if (status) {
        tl_turn_end(t);
        return status;
    }
    t->why_no_device = tl_context_find_devices(context, &t->settings);
    const device_list *list = &t->settings.devices;
    if (list->count)
        tl_note_devices_started();
    for (int d = 0; d < MAX_DEVICES; d++)
        assign(t, d, d < list->count ? list->backend : NULL, list->ordinals[d]);
    return 0;
}

void tl_turn_end(turn *t) {
    tl_selection_restore(&t->selection);
    fesetenv(&t->callers_arithmetic);
    pthread_mutex_unlock(&t->context->busy);
}

team tl_turn_team(const turn *t, int64_t n, int first) {
    const device_list *list = &t->settings.devices;
    double earned = (double)n * (double)n * (double)n / 3 / flops_for_each_device;
    team members = {.count = list->count};
    if (!list->named && earned < list->count)
        members.count = (int)min64(list->count, max64(1, (int64_t)earned));
    for (int d = 0; d < members.count; d++)
        members.workers[d] = &t->context->workers[(first + d) % list->count];
    return members;
}

team tl_turn_team_around(turn *t, int64_t n, const backend *b, int ordinal) {
    const device_list *list = &t->settings.devices;
    for (int d = 0; d < list->count; d++)
        if (list->backend == b && list->ordinals[d] == ordinal)
            return tl_turn_team(t, n, d);
    tl_note_devices_started();
    assign(t, GUEST, b, ordinal);
    return (team){{&t->context->workers[GUEST]}, 1};
}

job tl_turn_job(turn *t, team members, view shape) {
    shape.data = NULL;
    return (job){.team = members,
                 .staging = &t->context->staging,
                 .selection = &t->selection,
                 .settings = &t->settings,
                 .shape = shape,
                 .nb = t->settings.nb,
                 .math = t->settings.math};
}

int tl_turn_end_job(turn *t, tiled *a, const job *j) {
    int status = tl_job_end(a, j);
    if (status == TILE_ERROR_DEVICE)
        tl_turn_close_devices(t);
    return status;
}

int tile_context_release(tile_context *context) {
    if (tl_in_forked_child())
        return 0;
    turn t;
    int status = lock(&t, tl_context(context));
    if (status)
        return status;
    tl_turn_close_devices(&t);
    pthread_mutex_lock(&t.context->lanes_lock);
    for (async_lane *lane; (lane = t.context->lanes); free(lane)) {
        t.context->lanes = lane->next;
        tl_worker_close(&lane->worker, &t.selection);
    }
    pthread_mutex_unlock(&t.context->lanes_lock);
    tl_turn_end(&t);
    return 0;
}
