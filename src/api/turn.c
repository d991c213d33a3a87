/* Taking turns at a context's devices, and choosing among them. */
#include "api/context.h"
#include "api/fork.h"
#include "core/card.h"
#include "core/clock.h"

#include <stdlib.h>

/* Asking takes as long as a small call. */
static const double seconds_between_measurements = 1;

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
    w->card = tl_h100;
    if (b)
        b->describe(ordinal, &w->card);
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

/* What the context holds itself counts as free, so that it stays with the cards that it has. */
static void measure_cards(tile_context *context, int count) {
    if (seconds_now() - context->cards_measured < seconds_between_measurements)
        return;
    for (worker *w = context->workers; w < context->workers + count; w++) {
        w->card.available = w->card.memory;
        w->backend->measure_available(w->ordinal, &w->card.available);
        w->card.available += w->arena.bytes;
    }
    context->cards_measured = seconds_now();
}

team tl_turn_team(const turn *t, view shape, int leader) {
    const device_list *list = &t->settings.devices;
    card cards[MAX_DEVICES];
    if (!list->named && list->count > 1)
        measure_cards(t->context, list->count);
    for (int d = 0; d < list->count; d++)
        cards[d] = t->context->workers[d].card;
    card_choice chosen =
        tl_choose_cards(cards, list->count, (demand){shape, t->settings.math, leader, list->named});
    team members = {.count = chosen.count, .flops = chosen.flops};
    for (int d = 0; d < members.count; d++)
        members.workers[d] = &t->context->workers[chosen.places[d]];
    return members;
}

team tl_turn_whole_team(const turn *t) {
    team members = {.count = t->settings.devices.count};
    for (int d = 0; d < members.count; d++)
        members.workers[d] = &t->context->workers[d];
    return members;
}

team tl_turn_team_around(turn *t, view shape, const backend *b, int ordinal) {
    const device_list *list = &t->settings.devices;
    for (int d = 0; d < list->count; d++)
        if (list->backend == b && list->ordinals[d] == ordinal)
            return tl_turn_team(t, shape, d);
    tl_note_devices_started();
    assign(t, GUEST, b, ordinal);
    return (team){{&t->context->workers[GUEST]}, .count = 1};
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
