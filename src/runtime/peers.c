#include "runtime/peers.h"

enum { RELAYS_PER_QUEUE = 2 };

/* Copies between devices through host memory. Each queue has buffers of its own, so bulk traffic
 * does not hold up the critical path. */
static void relay(staging *s, graph *g, int source, view from, const view to[], queue_id queue) {
    int64_t bytes = g->workers[0]->backend->slot_bytes / RELAYS_PER_SLOT;
    if (!tl_host_buffer_ready(&s->relays, g, bytes * QUEUE_COUNT * RELAYS_PER_QUEUE))
        return;
    for (int64_t row = 0, step = tl_rows_in_piece(from, bytes); row < from.rows; row += step) {
        view piece = view_rows(from, row, min64(step, from.rows - row));
        int64_t place =
            (int64_t)queue * RELAYS_PER_QUEUE + s->next_relay[queue]++ % RELAYS_PER_QUEUE;
        view buffer = view_over(s->relays.data + place * bytes, piece, 1);
        tl_submit_copy(g, source, queue, buffer, piece);
        for (int d = 0; d < g->devices; d++)
            if (!view_is_empty(to[d]))
                tl_submit_copy(g, d, queue, view_rows(to[d], row, piece.rows), buffer);
    }
}

static bool reaches(graph *g, int device, int source) {
    worker *w = g->workers[device];
    char *route = &w->routes[g->workers[source]->label];
    if (*route == ROUTE_UNKNOWN && !g->status &&
        tl_graph_check(g, tl_select(g->selection, w->backend, w->ordinal)))
        *route = w->backend->reach(g->workers[source]->ordinal) ? ROUTE_DIRECT : ROUTE_THROUGH_HOST;
    return *route == ROUTE_DIRECT;
}

/* Broadcasts along a tree: the holders double in every round, so the source's link carries a
 * logarithm of the copies. A device's copies go one after another, since together they would share
 * its link and all end late. `last` has each device's latest. */
void tl_send(staging *s, graph *g, int source, view from, const view to[], queue_id queue,
             bool peer_copies, int senders[MAX_DEVICES]) {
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
        } else if (peer_copies && reaches(g, d, source)) {
            round *= held == 2 * round ? 2 : 1;
            const int by = senders[d] =
                reaches(g, d, holders[held - round]) ? holders[held - round] : source;
            tl_submit(
                g, d, queue,
                &(task){KERNEL_COPY, .copy = {to[d], by == source ? from : to[by], last[by]}});
            last[by] = to[d];
            holders[held++] = d;
        } else {
            relayed[d] = to[d];
            any_relayed = true;
        }
    }
    if (any_relayed)
        relay(s, g, source, from, relayed, queue);
}
