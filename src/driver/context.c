#include "driver/context.h"

#include "driver/fork.h"

#include <stdio.h>
#include <stdlib.h>

device_list tl_visible_gpus(void) {
    device_list list = {.backend = tl_cuda_backend()};
    if (!list.backend) {
        tl_fail(0, "this build has no CUDA");
        return list;
    }
    tl_note_devices_started();
    list.count = list.backend->list(list.ordinals);
    if (!list.count)
        list.backend = NULL;
    return list;
}

int tl_setting_error(const tile_context *context, int setting) {
    const char *error = context->setting_errors[setting];
    return error ? tl_fail(TILE_ERROR_SETTING, "%s", error) : 0;
}

int tl_context_settings(tile_context *context, settings *copy) {
    int status = 0;
    tl_lock_settings();
    *copy = context->settings;
    for (int setting = 0; setting < SETTING_COUNT && !status; setting++)
        status = tl_setting_error(context, setting);
    tl_unlock_settings();
    return status;
}

host_reason tl_context_find_devices(tile_context *context, settings *copy) {
    if (tl_in_forked_child()) {
        copy->devices = (device_list){0};
        return (host_reason){TILE_HOST_FORKED, "this process is a forked child"};
    }
    if (copy->devices.count == AUTOMATIC) {
        copy->devices = tl_visible_gpus();
        tl_lock_settings();
        if (!copy->devices.count && !context->why_no_gpu[0])
            snprintf(context->why_no_gpu, MESSAGE_SIZE, "%s", tile_last_error());
        if (context->settings.devices.count == AUTOMATIC)
            context->settings.devices = copy->devices;
        tl_unlock_settings();
    }
    if (copy->devices.count)
        return (host_reason){0};
    return copy->devices.named ? tl_host_is_named()
                               : (host_reason){TILE_HOST_NO_GPU, context->why_no_gpu};
}

static int lock(context_lock *l, tile_context *context) {
    l->context = context;
    l->selection = (selection){0};
    if (tl_in_forked_child())
        return tl_fail(TILE_ERROR_STATE, "a forked child cannot use its parent's devices");
    if (pthread_mutex_lock(&context->busy))
        return tl_fail(TILE_ERROR_STATE, "a fill function cannot use the context that called it");
    /* A device never traps, so neither may simulated ones, whose threads inherit this. */
    feholdexcept(&l->callers_arithmetic);
    return 0;
}

void tl_close_devices(context_lock *l) {
    worker *workers = l->context->workers;
    for (int d = 0; d <= UNLISTED; d++)
        tl_worker_drain(&workers[d], &l->selection);
    /* Draining has left one of our devices selected, if any has pinned memory. */
    tl_staging_release(&l->context->staging);
    for (int d = 0; d <= UNLISTED; d++) {
        tl_free_workspace(&workers[d], &l->selection);
        tl_worker_close(&workers[d], &l->selection);
    }
}

static void assign(context_lock *l, int index, const backend *b, int ordinal, range partition) {
    worker *w = &l->context->workers[index];
    if (w->backend == b && w->ordinal == ordinal && w->partition.begin == partition.begin &&
        w->partition.end == partition.end)
        return;
    if (w->library)
        tl_close_devices(l);
    tl_worker_assign(w, b, ordinal, partition);
    w->label = index;
    w->counts = &l->context->counts[index];
}

/* A card's partitions follow each other in the order of the list. */
static range partition_of(const device_list *list, int index) {
    int first = 0;
    for (int d = 0; d < index && list->multiprocessors[index]; d++)
        first += list->ordinals[d] == list->ordinals[index] ? list->multiprocessors[d] : 0;
    return (range){first, first + list->multiprocessors[index]};
}

int tl_lock(context_lock *l, tile_context *context) {
    int status = lock(l, context);
    if (status)
        return status;
    status = tl_context_settings(context, &l->settings);
    if (status) {
        tl_unlock(l);
        return status;
    }
    l->why_no_device = tl_context_find_devices(context, &l->settings);
    const device_list *list = &l->settings.devices;
    if (list->count)
        tl_note_devices_started();
    for (int d = 0; d < MAX_DEVICES; d++)
        assign(l, d, d < list->count ? list->backend : NULL, list->ordinals[d],
               partition_of(list, d));
    return 0;
}

void tl_unlock(context_lock *l) {
    tl_selection_restore(&l->selection);
    fesetenv(&l->callers_arithmetic);
    pthread_mutex_unlock(&l->context->busy);
}

worker *tl_unlisted_worker(context_lock *l, location place) {
    tl_note_devices_started();
    assign(l, UNLISTED, place.backend, place.ordinal, (range){0});
    return &l->context->workers[UNLISTED];
}

int tl_release(tile_context *context) {
    if (tl_in_forked_child())
        return 0;
    context_lock l;
    int status = lock(&l, context);
    if (status)
        return status;
    tl_close_devices(&l);
    for (stream_sets *sets = context->stream_sets; sets < context->stream_sets + MAX_DEVICES;
         sets++) {
        pthread_mutex_lock(&sets->lock);
        for (stream_set *set; (set = sets->first); free(set)) {
            sets->first = set->next;
            tl_worker_close(&set->worker, &l.selection);
        }
        pthread_mutex_unlock(&sets->lock);
    }
    tl_unlock(&l);
    return 0;
}
