#include "driver/device_set.h"

#include "core/card.h"
#include "core/clock.h"
#include "core/tuning.h"
#include "runtime/job.h"

#include <sched.h>

/* Asking a card for its free memory takes as long as a small call. */
static const double seconds_between_measurements = 1;

/* Measures free memory. What the context holds counts as free, so that it keeps to its cards. */
static void measure_cards(tile_context *context, int count) {
    if (seconds_now() - context->cards_measured < seconds_between_measurements)
        return;
    for (worker *w = context->workers; w < context->workers + count; w++) {
        w->card.available = w->card.memory;
        w->backend->measure_available(w->ordinal, &w->card.available);
        w->card.available += w->workspace.bytes;
    }
    context->cards_measured = seconds_now();
}

static device_set listed_devices(const context_lock *l) {
    device_set all = {.count = l->settings.devices.count};
    for (int d = 0; d < all.count; d++)
        all.workers[d] = &l->context->workers[d];
    return all;
}

/* Ranks take the cards in turn. The one at `kept` is added, if that is not NO_DEVICE. */
static device_set share_of(device_set all, node_place place, int kept) {
    device_set share = {0};
    for (int d = 0; d < all.count; d++)
        if (d == kept || d % place.ranks == place.rank % all.count)
            share.workers[share.count++] = all.workers[d];
    return share;
}

/* Devices that are named are the process's own, unless it is on a grid. */
static node_place place_on_node(const context_lock *l, node_place on_grid) {
    return on_grid.ranks > 1           ? on_grid
           : l->settings.devices.named ? (node_place){0, 1}
                                       : l->context->launched;
}

device_set tl_all_devices(const context_lock *l) {
    return share_of(listed_devices(l), place_on_node(l, (node_place){0}), NO_DEVICE);
}

int tl_holder(const device_set *t, location place) {
    for (int d = 0; d < t->count && is_on_device(place); d++)
        if (t->workers[d]->backend == place.backend && t->workers[d]->ordinal == place.ordinal)
            return d;
    return NO_DEVICE;
}

device_set tl_devices_for(context_lock *l, view shape, location place, node_place on_grid) {
    const device_set listed = listed_devices(l);
    const device_set all = share_of(listed, place_on_node(l, on_grid), tl_holder(&listed, place));
    demand d = {shape, l->settings.math, tl_holder(&all, place), l->settings.devices.named,
                place.kind};
    if (is_on_device(place) && d.leader == NO_DEVICE)
        return (device_set){{tl_unlisted_worker(l, place)}, .count = 1};
    if (!d.every_card && all.count > 1)
        measure_cards(l->context, listed.count);
    card cards[MAX_DEVICES];
    for (int i = 0; i < all.count; i++)
        cards[i] = all.workers[i]->card;
    card_choice chosen = tl_choose_cards(cards, all.count, d);
    device_set preferred = {.count = chosen.count, .flops = chosen.flops};
    for (int i = 0; i < preferred.count; i++) {
        preferred.workers[i] = all.workers[chosen.places[i]];
        preferred.rates[i] = chosen.rates[i];
    }
    return preferred;
}

/* Devices that are named, or a TILE_MIN_N that is set, decide alone. */
const char *tl_why_host_is_faster(const settings *s, const device_set *t, view shape) {
    cpu_set_t cores;
    if (s->min_n != AUTOMATIC || s->devices.named)
        return NULL;
    if (shape.rows < tl_crossover(&t->workers[0]->card, shape.type))
        return "n is below TILE_MIN_N";
    if (!element_is_single(shape.type) && !sched_getaffinity(0, sizeof cores, &cores) &&
        t->flops < CPU_COUNT(&cores) * host_core_flops)
        return "its cores are faster than the GPU in double precision";
    return NULL;
}

static int64_t less_headroom(int64_t bytes) {
    return bytes - min64(bytes / 16, LARGEST_HEADROOM);
}

int64_t tl_budget_under_cap(const device_set *t, const settings *s) {
    int64_t room = unlimited, cap = s->device_memory;
    for (int d = 0; d < t->count && cap != AUTOMATIC; d++) {
        const worker *w = t->workers[d];
        int64_t kept = w->counts->of[TILE_COUNT_BYTES_HELD] - w->counts->workspace_bytes;
        room = min64(room, less_headroom(cap) - kept);
    }
    return room;
}

int tl_budget_on_cards(const device_set *t, selection *current, const settings *s, int64_t *room) {
    for (int d = 0; d < t->count; d++)
        tl_free_workspace(t->workers[d], current);
    *room = tl_budget_under_cap(t, s);
    for (int d = 0; d < t->count; d++) {
        worker *w = t->workers[d];
        size_t available = 0, total = 0;
        int status = tl_select(current, w->backend, w->ordinal);
        if (!status && w->library)
            w->backend->limit_pool(w->library, 0);
        if (!status)
            status = w->backend->memory(&available, &total);
        if (status)
            return status;
        /* A pool's free memory looks taken, and only asking it tells. */
        if (s->allocator.allocate)
            available = total;
        int sharers = 1;
        for (int other = 0; other < t->count; other++)
            sharers += other != d && t->workers[other]->ordinal == w->ordinal;
        w->largest_kept = s->allocator.allocate ? 0 : (int64_t)total / KEPT_SHARE / sharers;
        *room = min64(*room, less_headroom((int64_t)available) / sharers);
    }
    return 0;
}
