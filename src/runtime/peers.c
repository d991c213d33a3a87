#include "runtime/peers.h"

#include "core/clock.h"

#include <string.h>

enum { RELAYS_PER_QUEUE = 2 };

/* Copies between devices through host memory. Each queue of each sender has buffers of its own,
 * so all the links work at once, and bulk traffic does not hold up the critical path. */
static void relay(staging *s, graph *g, int source, view from, const view to[], queue_id queue) {
    int64_t bytes = g->workers[0]->backend->slot_bytes / RELAYS_PER_SLOT;
    if (!tl_host_buffer_ready(&s->relays[source], g, bytes * QUEUE_COUNT * RELAYS_PER_QUEUE))
        return;
    for (int64_t row = 0, step = tl_rows_in_piece(from, bytes); row < from.rows; row += step) {
        view piece = view_rows(from, row, min64(step, from.rows - row));
        int64_t place =
            (int64_t)queue * RELAYS_PER_QUEUE + s->next_relay[source][queue]++ % RELAYS_PER_QUEUE;
        view buffer = view_over(s->relays[source].data + place * bytes, piece, 1);
        tl_submit_copy(g, source, queue, buffer, piece);
        for (int d = 0; d < g->devices; d++)
            if (!view_is_empty(to[d]))
                tl_submit_copy(g, d, queue, view_rows(to[d], row, piece.rows), buffer);
    }
}

static char *route_of(const graph *g, int device, int source) {
    return &g->workers[device]->routes[g->workers[source]->label];
}

static bool reaches(const graph *g, int device, int source) {
    return g->peer_copies && *route_of(g, device, source) >= ROUTE_BY_COPIES;
}

bool tl_may_gather(const graph *g, int device) {
    for (int source = 0; source < g->devices; source++)
        if (source != device && *route_of(g, device, source) != ROUTE_BY_KERNELS_TOO)
            return false;
    return g->peer_copies == PEERS_IF_SOUND;
}

static void copy_from_peer(graph *g, int device, queue_id queue, view to, view from, view after) {
    tl_submit(g, device, queue,
              &(task){KERNEL_COPY, .copy = {to, from, after, g->peer_copies == PEERS_ALWAYS}});
}

/* Pattern 0 of a device is its own. Then come those that it has read: two from each other. */
static view pattern_at(char *patterns, int64_t index) {
    return view_packed(patterns + index * PATTERN_BYTES, ELEMENT_S, PATTERN_BYTES / sizeof(float),
                       1);
}

static void read_pattern(graph *g, char *const workspaces[], int device, int source, bool mapped) {
    const view from = pattern_at(workspaces[source], 0);
    copy_from_peer(g, device, QUEUE_LOAD, pattern_at(workspaces[device], 1 + 2 * (int64_t)source),
                   from, (view){0});
    if (mapped)
        tl_submit(g, device, QUEUE_LOAD,
                  &(task){KERNEL_GATHER,
                          .gather = {pattern_at(workspaces[device], 2 + 2 * (int64_t)source),
                                     {from.data},
                                     from.ld,
                                     from.rows,
                                     .deal.period = 1}});
}

/* `patterns` has the host's copy of each device's, PEER_CHECK_BYTES apart. */
static char *patterns_of(char *patterns, int64_t device) {
    return patterns + device * PEER_CHECK_BYTES;
}

static bool has_arrived(char *patterns, int device, int source, bool mapped) {
    for (int64_t way = 1; way <= 1 + mapped; way++)
        if (memcmp(pattern_at(patterns_of(patterns, device), way + 2 * (int64_t)source).data,
                   patterns_of(patterns, source), PATTERN_BYTES) != 0)
            return false;
    return true;
}

/* Sets a bit in `sources` for each that a device can read and has yet to. Returns whether any. */
static bool open_links(graph *g, char wanted, uint32_t sources[]) {
    bool any = false;
    for (int d = 0; d < g->devices; d++)
        for (int source = 0; source < g->devices; source++) {
            const worker *w = g->workers[d];
            char *route = route_of(g, d, source);
            if (source == d || *route == ROUTE_THROUGH_HOST || *route >= wanted ||
                !tl_graph_check(g, tl_select(g->selection, w->backend, w->ordinal)))
                continue;
            if (w->backend->reach(g->workers[source]->ordinal))
                sources[d] |= 1U << source;
            else
                *route = ROUTE_THROUGH_HOST;
            any |= sources[d];
        }
    return any;
}

void tl_check_peers(staging *s, graph *g, char *const workspaces[], bool mapped) {
    const char wanted = mapped ? ROUTE_BY_KERNELS_TOO : ROUTE_BY_COPIES;
    uint32_t sources[MAX_DEVICES] = {0};
    if (!open_links(g, wanted, sources) ||
        !tl_host_buffer_ready(&s->patterns, g, (int64_t)MAX_DEVICES * PEER_CHECK_BYTES))
        return;
    char *patterns = s->patterns.data;
    memset(patterns, 0, (size_t)s->patterns.bytes);
    for (int d = 0; d < g->devices; d++) {
        /* The time tells this pattern from any that an earlier check left behind. */
        const double own[PATTERN_BYTES / sizeof(double)] = {seconds_now(), d + 0.1, -1 / 3.0,
                                                            1e300};
        memcpy(patterns_of(patterns, d), own, sizeof own);
        tl_submit_copy(g, d, QUEUE_LOAD, view_of_bytes(workspaces[d], PEER_CHECK_BYTES),
                       view_of_bytes(patterns_of(patterns, d), PEER_CHECK_BYTES));
    }
    for (int d = 0; d < g->devices; d++)
        for (int source = 0; source < g->devices; source++)
            if (sources[d] >> source & 1)
                read_pattern(g, workspaces, d, source, mapped);
    for (int d = 0; d < g->devices; d++)
        tl_submit_copy(g, d, QUEUE_LOAD, view_of_bytes(patterns_of(patterns, d), PEER_CHECK_BYTES),
                       view_of_bytes(workspaces[d], PEER_CHECK_BYTES));
    tl_await_view(g, view_of_bytes(patterns, s->patterns.bytes));
    for (int d = 0; d < g->devices && !g->status; d++)
        for (int source = 0; source < g->devices; source++)
            if (sources[d] >> source & 1) {
                const bool sound = has_arrived(patterns, d, source, mapped) &&
                                   has_arrived(patterns, source, d, mapped);
                *route_of(g, d, source) = (char)(sound ? wanted : ROUTE_THROUGH_HOST);
            }
    g->started = false; /* no operand has been touched */
}

/* Broadcasts along a tree: the holders double in every round, so the source's link carries a
 * logarithm of the copies. A device's copies go one after another, since together they would share
 * its link and all end late. `last` has each device's latest. */
void tl_send(staging *s, graph *g, int source, view from, const view to[], queue_id queue,
             int senders[MAX_DEVICES]) {
    view relayed[MAX_DEVICES] = {0}, last[MAX_DEVICES] = {0};
    int holders[MAX_DEVICES] = {source}, held = 1, round = 1;
    bool any_relayed = false;
    for (int later = 0; later < g->devices; later++) {
        const int d = (source + later) % g->devices;
        senders[d] = source;
        if (view_is_empty(to[d]))
            continue;
        if (d == source) {
            tl_submit_copy(g, d, queue, to[d], from);
        } else if (reaches(g, d, source)) {
            round *= held == 2 * round ? 2 : 1;
            const int by = senders[d] =
                reaches(g, d, holders[held - round]) ? holders[held - round] : source;
            copy_from_peer(g, d, queue, to[d], by == source ? from : to[by], last[by]);
            last[by] = to[d];
            holders[held++] = d;
        } else {
            relayed[d] = to[d];
            any_relayed = true;
        }
    }
    g->relayed |= any_relayed;
    if (any_relayed)
        relay(s, g, source, from, relayed, queue);
}
