#include "runtime/messages.h"

#include "core/error.h"

#include <sched.h>
#include <stdio.h>
#include <time.h>

/* A longer nap would slow large messages, which move only while MPI is polled. */
static const struct timespec nap = {.tv_nsec = 100000};

/* MPI moves nothing unless it is asked, and has no wait that sleeps, so TILE_SYNC applies between
 * polls. */
static int complete(communicator *c, collective op) {
    op.who = tl_as_given(c, op.who);
    if (!c->broken)
        c->broken = c->link->start(c->link, &op);
    for (bool done = false; !c->broken && !(c->broken = c->link->test(c->link, &done)) && !done;) {
        if (c->meanwhile && c->meanwhile(c->argument))
            continue;
        if (c->sync == SYNC_BLOCK)
            nanosleep(&nap, NULL);
        else if (c->sync == SYNC_YIELD)
            sched_yield();
    }
    return c->broken;
}

/* As if each rank sent straight to each that needs its entries. */
static void count_traffic(const communicator *c, const collective *op) {
    int64_t all = view_bytes(op->data.entries), others = c->places[op->who] - 1;
    int64_t sent = 0, received = 0;
    if (op->kind == ALL_TO_ALL || op->kind == ALL_GATHER) {
        int64_t own = op->data.counts[c->place[op->who]] * element_size(op->data.entries.type);
        sent = op->kind == ALL_GATHER ? own * others : all - own;
        received = (op->kind == ALL_GATHER ? all : view_bytes(op->received.entries)) - own;
    } else {
        bool is_root = c->place[op->who] == op->root, sends = is_root == (op->kind == BROADCAST);
        *(sends ? &sent : &received) = is_root ? all * others : all;
    }
    c->traffic->of[TILE_COUNT_BYTES_SENT] += sent;
    c->traffic->of[TILE_COUNT_BYTES_RECEIVED] += received;
}

void tl_communicate(communicator *c, graph *g, collective op) {
    count_traffic(c, &op);
    tl_await_view(g, op.data.entries);
    complete(c, op);
}

int tl_maximum(communicator *c, int64_t *values, int count) {
    view bytes = view_of_bytes(values, count * (int64_t)sizeof *values);
    return complete(c, (collective){MAXIMUM, WHOLE_GRID, .data.entries = bytes});
}

int tl_agree(communicator *c, int result) {
    int64_t ranks = c->places[WHOLE_GRID];
    int64_t worst[] = {result < 0 ? -result * ranks + ranks - 1 - c->place[WHOLE_GRID] : 0, result};
    char text[MESSAGE_SIZE] = "";
    if (result < 0)
        snprintf(text, sizeof text, "%s", tile_last_error());
    if (tl_maximum(c, worst, 2) || !worst[0])
        return c->broken ? c->broken : (int)worst[1];
    int culprit = (int)(ranks - 1 - worst[0] % ranks), cols = c->link->places[ALONG_COLS];
    view bytes = view_of_bytes(text, sizeof text);
    if (complete(c, (collective){BROADCAST, WHOLE_GRID, .data.entries = bytes, .root = culprit}))
        return c->broken;
    return tl_fail((int)-(worst[0] / ranks), "rank (%d, %d): %s", culprit / cols, culprit % cols,
                   text);
}
