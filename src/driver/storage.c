#include "driver/storage.h"

#include "core/arena.h"
#include "driver/fork.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static void free_on_devices(storage *s) {
    selection current = {0};
    for (int d = 0; d < s->devices.count; d++)
        tl_free(s->devices.workers[d], &current, &s->blocks[d]);
    tl_selection_restore(&current);
    s->devices.count = 0;
    s->entries = (matrix){0};
}

void tl_free_storage(storage *s) {
    if (!s->devices.count)
        free(s->entries.data[0]);
    else if (!tl_in_forked_child())
        free_on_devices(s);
}

/* Describes the triangle in strips. Half of each strip's top square goes unused, so they are narrow
 * unless that is a trifle beside `memory`. Wide ones make larger products. */
static matrix in_strips(const settings *asked, matrix square, int64_t memory) {
    const view shape = square.shape;
    const int64_t n = max64(1, shape.rows), block = square.block;
    const int64_t trifling =
        asked->nb == AUTOMATIC ? 2 * (memory / UNUSED_SHARE) / n / element_size(shape.type) : 0;
    const int64_t width =
        trifling >= n ? n : max64(ceil_div(n, MOST_STRIPS), min64(trifling, AMPLE_STRIP));
    const int64_t step = square.parts > 1 ? MOST_REPLICATED_BLOCKS * block
                         : width >= STRIP_STEP && STRIP_STEP % block == 0 ? STRIP_STEP
                                                                          : block;
    return tl_in_strips(square, round_up(width, step));
}

/* Plans how the matrix is distributed, and returns the least workspace that it then needs. */
static int64_t distribute(storage *s, const context_lock *l, view shape, const algorithm *user) {
    job j = {.settings = &l->settings,
             .card = &s->devices.workers[0]->card,
             .tuning = &s->devices.workers[0]->tuning,
             .rates = s->devices.rates,
             .plan.devices = s->devices.count};
    matrix unstaged = tl_array(shape, (location){MEMORY_PINNED, NULL, 0});
    user->plan(&j, &unstaged, NULL, unlimited);
    s->devices.count = j.plan.devices;
    s->entries = in_strips(
        &l->settings, tl_distributed(shape, j.plan.devices, j.plan.deal, j.plan.block, 0),
        s->devices.count * min64(j.card->memory, tl_budget_under_cap(&s->devices, &l->settings)));
    s->entries.place =
        (location){MEMORY_DEVICE, s->devices.workers[0]->backend, s->devices.workers[0]->ordinal};
    s->entries.owner = OF_TILE_MATRIX;
    s->entries.mapped = s->devices.count > 1 && !l->settings.allocator.allocate;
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
        s->blocks[d] = (allocation){
            .bytes = bytes, .source = l->settings.allocator, .mapped = s->entries.mapped};
        fits = !tl_allocate(s->devices.workers[d], &l->selection, &s->blocks[d]);
        s->entries.data[d] = s->blocks[d].data;
    }
    s->entries.shape.data = s->entries.data[0];
    if (fits)
        *reserved = needed;
    else
        free_on_devices(s);
}

static int allocate_on_devices(tile_context *context, storage *s, view shape,
                               const algorithm *user) {
    context_lock l;
    int status = tl_lock(&l, context);
    if (status)
        return status;
    if (shape.rows && !l.why_no_device.kind) {
        /* All the devices, in equal shares, hold the most. */
        const device_set candidates[] = {
            tl_devices_for(&l, shape, (location){.kind = MEMORY_PINNED}, (node_place){0}),
            tl_all_devices(&l)};
        for (int i = 0; i <= (candidates[1].count > 1) && !s->devices.count; i++) {
            s->devices = candidates[i];
            allocate_on(s, &l, distribute(s, &l, shape, user));
        }
    }
    tl_unlock(&l);
    return 0;
}

static int allocate_on_host(storage *s, const settings *asked, view shape) {
    const int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    const int64_t block = asked->nb == AUTOMATIC ? STRIP_STEP : min64(asked->nb, WIDEST_TILE);
    const matrix shaped = in_strips(asked, tl_undistributed(shape, block), memory);
    const int64_t bytes = tl_part_bytes(shaped);
    view entries = shaped.shape;
    entries.data = bytes < memory ? malloc((size_t)max64(1, bytes)) : NULL;
    s->entries = tl_array(entries, (location){0});
    s->entries.strips = shaped.strips;
    return entries.data ? 0
                        : tl_fail(TILE_ERROR_MEMORY,
                                  "a matrix of order %" PRId64 " needs %.1f GB, which neither the "
                                  "devices nor the host can hold",
                                  shape.rows, (double)bytes / 1e9);
}

int tl_allocate_storage(tile_context *context, storage *s, view shape, const algorithm *user) {
    const int64_t n = shape.rows;
    settings asked;
    if (n > 0 && n > INT64_MAX / 2 / element_size(shape.type) / n)
        return tl_fail(TILE_ERROR_MEMORY, "no memory holds a matrix of order %" PRId64, n);
    int status = tl_context_settings(context, &asked);
    if (!status && !tl_in_forked_child())
        status = allocate_on_devices(context, s, shape, user);
    return status || s->devices.count ? status : allocate_on_host(s, &asked, shape);
}
