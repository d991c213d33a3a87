#include "runtime/worker.h"

#include "core/card.h"

#include <string.h>

int tl_select(selection *s, const backend *b, int ordinal) {
    if (s->backend != b) {
        tl_selection_restore(s);
        int status = b->selected(&s->original);
        if (status)
            return status;
        s->backend = b;
        s->current = s->original;
    }
    if (s->current == ordinal)
        return 0;
    int status = b->select(ordinal);
    if (!status)
        s->current = ordinal;
    return status;
}

void tl_selection_restore(selection *s) {
    if (s->backend && s->current != s->original)
        s->backend->select(s->original);
    s->backend = NULL;
}

static void destroy_events(worker *w) {
    for (int i = 0; i < EVENT_COUNT; i++) {
        if (w->events[i])
            w->backend->event_destroy(w->events[i]);
        w->events[i] = NULL;
    }
}

static void destroy_queues(worker *w, selection *s) {
    tl_worker_drain(w, s);
    destroy_events(w);
    for (int q = 0; q < QUEUE_COUNT; q++) {
        if (w->queues[q])
            w->backend->queue_destroy(w->queues[q]);
        w->queues[q] = NULL;
    }
}

void tl_worker_assign(worker *w, const backend *b, int ordinal, range partition) {
    w->partition = partition;
    w->backend = b;
    w->ordinal = ordinal;
    w->card = tl_h100;
    if (b)
        b->describe(ordinal, &w->card);
    if (range_length(partition))
        w->card.multiprocessors = (int)range_length(partition);
    w->tuning = tl_tuning_for(&w->card);
}

int tl_worker_open(worker *w, selection *s, const queue_style *style, int event_flags) {
    if (w->event_flags != event_flags || memcmp(&w->style, style, sizeof *style) != 0)
        destroy_queues(w, s);
    w->event_flags = event_flags;
    w->style = *style;
    if (w->queues[QUEUE_COUNT - 1])
        return 0;
    int status = tl_select(s, w->backend, w->ordinal);
    if (!status && !w->library)
        status = w->backend->library_open((int)range_length(w->partition), &w->library);
    queue_style own = *style;
    own.partition = w->partition;
    for (int q = 0; q < QUEUE_COUNT && !status; q++)
        status = w->backend->queue_create(&own, q < QUEUE_BULK, &w->queues[q]);
    if (status)
        destroy_queues(w, s);
    return status;
}

void tl_worker_drain(worker *w, selection *s) {
    if (w->library)
        tl_select(s, w->backend, w->ordinal);
    for (int q = 0; q < QUEUE_COUNT; q++)
        if (w->queues[q])
            w->backend->queue_drain(w->queues[q]);
}

void tl_worker_close(worker *w, selection *s) {
    if (!w->library)
        return;
    destroy_queues(w, s);
    tl_select(s, w->backend, w->ordinal);
    w->backend->library_close(w->library);
    w->library = NULL;
    memset(w->routes, ROUTE_UNKNOWN, sizeof w->routes);
}

int tl_worker_event(worker *w, int index, void **event) {
    int status = w->events[index] ? 0 : w->backend->event_create(w->event_flags, &w->events[index]);
    *event = w->events[index];
    return status;
}
