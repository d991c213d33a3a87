#include "runtime/staging.h"

#include "core/clock.h"
#include "core/error.h"

#include <stdlib.h>

static void release(host_buffer *buffer) {
    if (buffer->pinned)
        buffer->backend->release(MEMORY_PINNED, buffer->data);
    else
        free(buffer->data);
    *buffer = (host_buffer){0};
}

void tl_staging_release(staging *s) {
    release(&s->slots);
    for (int d = 0; d < MAX_DEVICES; d++)
        release(&s->relays[d]);
    release(&s->patterns);
    release(&s->words);
    release(&s->lists);
    release(&s->messages);
    tl_release_shared(&s->outbox);
    for (int i = 0; i < MOST_NEIGHBOURS; i++)
        tl_release_shared(&s->outboxes_of_others[i]);
    tl_copier_destroy(s->copier);
    s->copier = NULL;
}

bool tl_host_buffer_ready(host_buffer *buffer, graph *g, int64_t bytes) {
    const worker *w = g->workers[0];
    if (buffer->data && (buffer->backend != w->backend || buffer->bytes < bytes))
        release(buffer);
    if (g->status || buffer->data)
        return !g->status;
    if (!tl_graph_check(g, tl_select(g->selection, w->backend, w->ordinal)))
        return false;
    void *data = NULL;
    buffer->backend = w->backend;
    buffer->bytes = bytes;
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
    return tl_host_buffer_ready(&s->slots, g, slot_bytes(g) * 2 * SLOTS);
}

char *tl_slot(staging *s, graph *g, int64_t slot) {
    return slots_ready(s, g) ? s->slots.data + slot * slot_bytes(g) : NULL;
}

int64_t tl_widest_copy(const backend *b, element type) {
    return b->slot_bytes / RELAYS_PER_SLOT / element_size(type);
}

int64_t tl_rows_in_piece(view v, int64_t bytes) {
    int64_t most = bytes / (v.cols * element_size(v.type));
    return ceil_div(v.rows, ceil_div(v.rows, most));
}

int64_t tl_slot_rows(const graph *g, view v) {
    return tl_rows_in_piece(v, slot_bytes(g));
}

static void copy_on_host(staging *s, graph *g, const char *name, view to, view from,
                         int64_t diagonal) {
    double begin = seconds_now();
    tl_host_copy(s->copier, to, from, diagonal);
    tl_trace_span(g->trace, TILE_DEVICE_HOST, 0, name, (int64_t[]){to.rows, to.cols, 0}, begin,
                  seconds_now());
}

static view next_upload_slot(staging *s, graph *g) {
    char *slot = tl_slot(s, g, s->next_upload);
    return view_of_bytes(slot, slot ? slot_bytes(g) : 0);
}

bool tl_upload_would_wait(staging *s, graph *g) {
    return s->slots.data && !tl_view_is_free(g, next_upload_slot(s, g));
}

char *tl_upload_slot(staging *s, graph *g) {
    const view bytes = next_upload_slot(s, g);
    tl_await_view(g, bytes);
    s->next_upload = (s->next_upload + 1) % SLOTS;
    return bytes.data;
}

view tl_stage_in(staging *s, graph *g, view from, int64_t diagonal) {
    const view slot = view_over(tl_upload_slot(s, g), from, 1);
    if (!g->status)
        copy_on_host(s, g, "stage in", slot, from, diagonal);
    return slot;
}

view tl_download_slot(staging *s, graph *g, view like) {
    s->next_download = (s->next_download + 1) % SLOTS;
    return view_over(tl_slot(s, g, SLOTS + s->next_download), like, 1);
}

bool tl_download_finish(staging *s, graph *g, const download *d) {
    for (ticket t = d->first; t <= d->arrival; t++)
        tl_await(g, t);
    if (d->arrival && (d->pinned ? tl_await_view(g, d->to) : !g->status))
        copy_on_host(s, g, "stage out", d->to, d->slot, d->diagonal);
    return !g->status;
}
