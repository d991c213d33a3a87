#include "runtime/tiled_job.h"

#include "core/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Allocating and freeing cost 1 ms a GB, so up to this share of a card is kept for the next call.
 */
enum { KEPT_SHARE = 4 };

/* Left for cuBLAS, kernel code and the application. */
static const int64_t largest_headroom = INT64_C(512) << 20;
static const int64_t unlimited = INT64_MAX / 4;

static int64_t less_headroom(int64_t bytes) {
    return bytes - min64(bytes / 16, largest_headroom);
}

/* What the cap leaves for an arena, beside the matrices that stay on the devices. */
static int64_t room_under(const team *t, int64_t cap) {
    int64_t room = unlimited;
    for (int d = 0; d < t->count && cap != AUTOMATIC; d++) {
        const worker *w = t->workers[d];
        int64_t kept = w->counts->of[TILE_COUNT_BYTES_HELD] - w->counts->arena_bytes;
        room = min64(room, less_headroom(cap) - kept);
    }
    return room;
}

int tl_team_room(const team *t, selection *s, const settings *limits, int64_t *room) {
    for (int d = 0; d < t->count; d++)
        tl_free_arena(t->workers[d], s);
    *room = room_under(t, limits->device_memory);
    for (int d = 0; d < t->count; d++) {
        worker *w = t->workers[d];
        size_t available = 0, total = 0;
        int status = tl_select(s, w->backend, w->ordinal);
        if (!status)
            status = w->backend->memory(&available, &total);
        if (status)
            return status;
        /* A pool's free memory looks taken, and only asking it tells. */
        if (limits->allocator.allocate)
            available = total;
        int sharers = 1;
        for (int other = 0; other < t->count; other++)
            sharers += other != d && t->workers[other]->ordinal == w->ordinal;
        w->largest_kept_arena =
            limits->allocator.allocate ? 0 : (int64_t)total / KEPT_SHARE / sharers;
        *room = min64(*room, less_headroom((int64_t)available) / sharers);
    }
    return 0;
}

static int no_room(const problem *p, int64_t room) {
    return tl_fail(TILE_ERROR_MEMORY,
                   "%" PRId64 " bytes of device memory are too few for n = %" PRId64
                   "; see TILE_DEVICE_MEMORY",
                   max64(room, 0), p->shape.rows);
}

static bool arenas_serve(const team *t, int64_t bytes, int64_t room) {
    for (int d = 0; d < t->count; d++)
        if (t->workers[d]->arena.bytes < bytes || t->workers[d]->arena.bytes > room)
            return false;
    return true;
}

static int allocate_arenas(const team *t, const job *j, int64_t bytes) {
    for (int d = 0; d < t->count; d++) {
        worker *w = t->workers[d];
        allocation block = {NULL, bytes, j->settings->allocator};
        int status = tl_allocate(w, j->selection, &block);
        if (status)
            return status;
        w->arena = block;
        w->counts->arena_bytes = bytes;
    }
    return 0;
}

/* Plans for the memory that can be had, asking for half as much after each refusal. */
static int find_arenas(plan *result, const problem *p, const team *t, const job *j) {
    int64_t room = room_under(t, j->settings->device_memory);
    if (!tl_plan(result, p, room))
        return no_room(p, room);
    if (!j->settings->allocator.allocate && arenas_serve(t, result->bytes, room))
        return 0;
    for (int64_t limit = unlimited;; limit = result->bytes / 2) {
        int status = tl_team_room(t, j->selection, j->settings, &room);
        if (status)
            return status;
        room = min64(room, limit);
        if (result->bytes > room && !tl_plan(result, p, room))
            return no_room(p, room);
        status = allocate_arenas(t, j, result->bytes);
        if (status != TILE_ERROR_MEMORY)
            return status;
    }
}

/* From the stream-ordered allocator, so that a captured graph owns what it uses. */
static int find_ordered_arena(plan *result, const problem *p, const job *j, allocation *arena) {
    worker *w = j->team.workers[0];
    int64_t room = room_under(&j->team, j->settings->device_memory);
    if (!tl_plan(result, p, room))
        return no_room(p, room);
    /* The plan must not depend on what an earlier call left, so that has to go. */
    if (result->bytes > room - w->counts->arena_bytes)
        return no_room(p, room - w->counts->arena_bytes);
    *arena = (allocation){NULL, result->bytes, j->settings->allocator};
    return tl_allocate_in_order(w, j->selection, j->queue, arena);
}

static int prepare(tiled *a, const job *j) {
    graph *g = &a->graph;
    problem p = {.shape = j->shape,
                 .devices = j->team.count,
                 .nb = j->nb,
                 .in_place = j->parts != NULL,
                 .math = j->untiled ? MATH_NATIVE : j->math,
                 .card = &j->team.workers[0]->card,
                 .may_stream = !j->parts && !j->in_core && !j->untiled,
                 .staged = !j->parts && j->home.array.data && j->home.kind == MEMORY_PAGEABLE,
                 .untiled = j->untiled,
                 .spare = j->spare,
                 .sides = j->sides};
    p.sides.cols = min64(p.sides.cols, tl_widest_copy(j->team.workers[0]->backend, p.sides.type));
    team t = j->team;
    p.devices = t.count = tl_tiling(&p).devices;
    int events = (g->sync == SYNC_BLOCK ? EVENT_BLOCKING : 0) | (g->trace ? EVENT_TIMED : 0);
    for (; g->devices < t.count; g->devices++) {
        g->workers[g->devices] = t.workers[g->devices];
        int status =
            tl_worker_open(t.workers[g->devices], j->selection, &j->settings->style, events);
        if (status)
            return status;
    }
    char *arenas[MAX_DEVICES] = {0};
    int status = j->asynchronous ? find_ordered_arena(&a->plan, &p, j, &a->ordered_arena)
                                 : find_arenas(&a->plan, &p, &t, j);
    for (int d = 0; d < t.count; d++)
        arenas[d] = j->asynchronous ? a->ordered_arena.data : t.workers[d]->arena.data;
    if (!status)
        tl_lay_out(a, arenas, j->parts);
    return status;
}

void tl_job_begin(tiled *a, const job *j) {
    memset(a, 0, sizeof *a);
    a->staging = j->staging;
    if (a->staging)
        tl_staging_restart(a->staging);
    a->peer_copies = j->settings->peer_copies;
    a->home = j->home;
    a->async_info = j->async_info;
    graph *g = &a->graph;
    g->selection = j->selection;
    g->asynchronous = j->asynchronous;
    g->sync = g->asynchronous ? SYNC_AUTO : j->settings->sync;
    g->trace = g->asynchronous ? NULL : tl_trace_start(j->settings->trace);
    if (!tl_graph_check(g, prepare(a, j)))
        return;
    tl_graph_start(g);
    if (j->follows && j->joins_queue)
        g->only_queue = j->queue;
    else if (j->follows)
        tl_graph_follow(g, j->queue_device, j->queue);
}

static void end_asynchronous(tiled *a, const job *j) {
    tl_graph_join(&a->graph, j->queue);
    tl_graph_check(&a->graph,
                   tl_free_in_order(j->team.workers[0], j->selection, j->queue, &a->ordered_arena));
}

int tl_job_end(tiled *a, const job *j) {
    graph *g = &a->graph;
    if (g->asynchronous)
        end_asynchronous(a, j);
    int status = tl_graph_finish(g);
    for (int d = 0; d < g->devices && status && !g->asynchronous; d++)
        tl_worker_drain(g->workers[d], j->selection);
    if (status && g->only_queue)
        g->workers[0]->backend->queue_drain(g->only_queue);
    for (int d = 0; d < g->devices; d++)
        if (status || g->workers[d]->arena.bytes > g->workers[d]->largest_kept_arena)
            tl_free_arena(g->workers[d], j->selection);
    tl_trace_finish(g->trace);
    free(a->scales);
    free(a->host_spare);
    return status;
}
