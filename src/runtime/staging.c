#include "runtime/staging.h"

#include "core/clock.h"
#include "core/error.h"

#include <stdlib.h>

enum { SLOTS = 4, RELAYS_PER_QUEUE = 2, RELAYS_PER_SLOT = 4 };

static void release(host_buffer *buffer) {
    if (buffer->pinned)
        buffer->backend->release(MEMORY_PINNED, buffer->data);
    else
        free(buffer->data);
    *buffer = (host_buffer){0};
}

void tl_staging_release(staging *s) {
    release(&s->slots);
    release(&s->relays);
    release(&s->words);
    tl_copier_destroy(s->copier);
    s->copier = NULL;
}

bool tl_host_buffer_ready(host_buffer *buffer, graph *g, int64_t bytes) {
    const worker *w = g->workers[0];
    if (buffer->data && buffer->backend != w->backend)
        release(buffer);
    if (g->status || buffer->data)
        return !g->status;
    if (!tl_graph_check(g, tl_select(g->selection, w->backend, w->ordinal)))
        return false;
    void *data = NULL;
    buffer->backend = w->backend;
    buffer->pinned = w->backend->allocate(MEMORY_PINNED, bytes, &data) == 0;
    buffer->data = buffer->pinned ? data : malloc((size_t)bytes);
    if (!buffer->data)
        tl_graph_check(g, tl_fail(TILE_ERROR_MEMORY, "no host memory for a staging buffer"));
    return !g->status;
}

static int64_t slot_bytes(const graph *g) {
    return g->workers[0]->backend->slot_bytes;
}

static bool slots_ready(staging *s, graph *g) {
    if (!s->copier)
        s->copier = tl_copier_create();
    tl_copier_set_eager(s->copier, g->sync != SYNC_BLOCK);
    return tl_host_buffer_ready(&s->slots, g, SLOTS * slot_bytes(g));
}

/* Piece `index` of a view that is cut, by rows, into equal pieces of at most `bytes`. */
static range piece_of(view v, int64_t bytes, int64_t index) {
    int64_t most = bytes / (v.cols * element_size(v.type));
    int64_t rows = ceil_div(v.rows, ceil_div(v.rows, most));
    return (range){min64(v.rows, index * rows), min64(v.rows, (index + 1) * rows)};
}

static view rows_of(view v, range rows) {
    return view_rows(v, rows.begin, range_length(rows));
}

static view slot_for(const staging *s, const graph *g, int64_t index, view like) {
    return view_over(s->slots.data + index % SLOTS * slot_bytes(g), like, 1);
}

static void copy_on_host(staging *s, graph *g, const char *name, view to, view from,
                         int64_t diagonal) {
    double begin = seconds_now();
    tl_host_copy(s->copier, to, from, diagonal);
    tl_trace_span(g->trace, TILE_DEVICE_HOST, 0, name, (int64_t[]){to.rows, to.cols, 0}, begin,
                  seconds_now());
}

void tl_upload(staging *s, graph *g, int device, view to, view from, int64_t diagonal) {
    if (view_is_empty(to) || !slots_ready(s, g))
        return;
    for (int64_t index = 0;; index++) {
        range rows = piece_of(to, slot_bytes(g), index);
        if (!range_length(rows))
            return;
        view slot = slot_for(s, g, s->next_slot++, rows_of(to, rows));
        if (!tl_await_view(g, slot))
            return;
        copy_on_host(s, g, "stage in", slot, rows_of(from, rows), diagonal + rows.begin);
        tl_submit_copy(g, device, QUEUE_LOAD, rows_of(to, rows), slot);
    }
}

int64_t tl_download(staging *s, graph *g, int device, view to, view from, int64_t diagonal) {
    if (view_is_empty(to) || !slots_ready(s, g))
        return 0;
    int64_t requested = 0;
    for (int64_t index = 0;; index++) {
        for (; requested < index + SLOTS; requested++) {
            view piece = rows_of(from, piece_of(to, slot_bytes(g), requested));
            view slot = slot_for(s, g, s->next_slot + requested - index, piece);
            tl_submit_copy(g, device, QUEUE_STORE, slot, piece);
        }
        range rows = piece_of(to, slot_bytes(g), index);
        view slot = slot_for(s, g, s->next_slot, rows_of(to, rows));
        if (!range_length(rows) || !tl_await_view(g, slot))
            return rows.begin;
        copy_on_host(s, g, "stage out", rows_of(to, rows), slot, diagonal + rows.begin);
        s->next_slot++;
    }
}

/* Each queue has relay buffers of its own, so bulk traffic does not hold up the critical path. */
static void relay(staging *s, graph *g, int source, view from, const view to[], queue_id queue) {
    int64_t bytes = slot_bytes(g) / RELAYS_PER_SLOT;
    if (!tl_host_buffer_ready(&s->relays, g, bytes * QUEUE_COUNT * RELAYS_PER_QUEUE))
        return;
    for (int64_t index = 0; range_length(piece_of(from, bytes, index)); index++) {
        range rows = piece_of(from, bytes, index);
        int64_t place = (int64_t)queue * RELAYS_PER_QUEUE + s->next_relay[queue]++ % RELAYS_PER_QUEUE;
        view buffer = view_over(s->relays.data + place * bytes, rows_of(from, rows), 1);
        tl_submit_copy(g, source, queue, buffer, rows_of(from, rows));
        for (int d = 0; d < g->devices; d++)
            if (!view_is_empty(to[d]))
                tl_submit_copy(g, d, queue, rows_of(to[d], rows), buffer);
    }
}

static bool reaches(graph *g, int device, int source) {
    const worker *w = g->workers[device];
    return !g->status && tl_graph_check(g, tl_select(g->selection, w->backend, w->ordinal)) &&
           w->backend->reach(g->workers[source]->ordinal);
}

void tl_send(staging *s, graph *g, int source, view from, const view to[], queue_id queue,
             bool peer_copies) {
    view relayed[MAX_DEVICES] = {0};
    bool any_relayed = false;
    for (int d = 0; d < g->devices; d++) {
        if (view_is_empty(to[d]))
            continue;
        if (d == source || (peer_copies && reaches(g, d, source))) {
            tl_submit_copy(g, d, queue, to[d], from);
        } else {
            relayed[d] = to[d];
            any_relayed = true;
        }
    }
    if (any_relayed)
        relay(s, g, source, from, relayed, queue);
}
