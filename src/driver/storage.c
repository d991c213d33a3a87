#include "driver/storage.h"

#include "core/arena.h"

void tl_free_storage(storage *s) {
    selection current = {0};
    for (int d = 0; d < s->devices.count; d++)
        tl_free(s->devices.workers[d], &current, &s->blocks[d]);
    tl_selection_restore(&current);
    s->devices.count = 0;
}

/* Plans how the matrix is distributed, and returns the least workspace that it then needs. */
static int64_t distribute(storage *s, const context_lock *l, view shape, const algorithm *user) {
    job j = {.settings = &l->settings,
             .card = &s->devices.workers[0]->card,
             .tuning = &s->devices.workers[0]->tuning,
             .plan.devices = s->devices.count};
    matrix unstaged = tl_array(shape, (location){MEMORY_PINNED, NULL, 0});
    user->plan(&j, &unstaged, NULL, unlimited);
    s->devices.count = j.plan.devices;
    s->entries = tl_distributed(shape, j.plan.devices, j.plan.block, 0);
    s->entries.place =
        (location){MEMORY_DEVICE, s->devices.workers[0]->backend, s->devices.workers[0]->ordinal};
    s->entries.owner = OF_TILE_MATRIX;
    int64_t bytes = ALIGNMENT;
    while (user->plan(&j, &s->entries, NULL, bytes) > bytes)
        bytes += bytes / 4;
    return bytes;
}

static void allocate_on(storage *s, context_lock *l, int64_t needed) {
    int64_t *reserved = &l->context->reserved_for_matrices, room = 0,
            bytes = tl_part_bytes(s->entries);
    needed = max64(needed, l->context->matrices > 1 ? *reserved : 0);
    bool fits = !tl_budget_on_cards(&s->devices, &l->selection, &l->settings, &room) &&
                room - bytes >= needed;
    for (int d = 0; d < s->devices.count && fits; d++) {
        s->blocks[d] = (allocation){.bytes = bytes, .source = l->settings.allocator};
        fits = !tl_allocate(s->devices.workers[d], &l->selection, &s->blocks[d]);
        s->entries.data[d] = s->blocks[d].data;
    }
    s->entries.shape.data = s->entries.data[0];
    if (fits)
        *reserved = needed;
    else
        tl_free_storage(s);
}

int tl_allocate_storage(tile_context *context, storage *s, view shape, const algorithm *user) {
    context_lock l;
    int status = tl_lock(&l, context);
    if (status)
        return status;
    if (shape.rows && !l.why_no_device.kind) {
        const device_set candidates[] = {tl_devices_for(&l, shape, (location){0}),
                                         tl_all_devices(&l)};
        for (int i = 0; i <= (candidates[1].count > candidates[0].count) && !s->devices.count;
             i++) {
            s->devices = candidates[i];
            allocate_on(s, &l, distribute(s, &l, shape, user));
        }
    }
    tl_unlock(&l);
    return 0;
}
