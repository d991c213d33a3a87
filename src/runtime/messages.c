#include "runtime/messages.h"

#include "core/clock.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

enum { NOTICE_TAG = 1000 };

/* A longer nap would slow large messages, which move only while MPI is polled. */
static const struct timespec nap = {.tv_nsec = 100000};

int tl_link_status(const communicator *c) {
    return c->link->broken ? tl_fail(TILE_ERROR_COMMUNICATION, "%s", c->link->cause) : 0;
}

static message notice_message(const communicator *c, message_kind kind, notice *n) {
    int ranks = c->places[WHOLE_GRID], step = kind == SEND ? 1 : ranks - 1;
    return (message){kind, view_of_bytes(n, sizeof *n), (c->place[WHOLE_GRID] + step) % ranks,
                     NOTICE_TAG};
}

/* Sends this call's one notice to the next rank, and returns MPI's status. */
static int tell_next_rank(communicator *c, notice n) {
    if (!c->listening || c->has_told)
        return 0;
    c->has_told = true;
    c->link->told = n;
    message m = notice_message(c, SEND, &c->link->told);
    return c->link->start(c->link, &m, &c->telling);
}

void tl_stop_queuing(communicator *c) {
    if (!c->queuing)
        return;
    c->queuing = false;
    notice n = {.why = QUEUED_STOPPED};
    snprintf(n.text, sizeof n.text, "%s", tile_last_error());
    tell_next_rank(c, n);
    c->link->queued->close(c->link);
}

static void break_link(communicator *c, notice n) {
    c->link->broken = true;
    memcpy(c->link->cause, n.text, sizeof n.text);
    tell_next_rank(c, n);
    tl_stop_queuing(c);
    if (c->graph)
        tl_graph_check(c->graph, tl_link_status(c));
}

/* Breaks the link if `status`, which is this rank's own, is an error. */
static void check(communicator *c, int status) {
    if (!status)
        return;
    notice n = {.why = LINK_BROKEN};
    snprintf(n.text, sizeof n.text, "rank (%d, %d): %.400s", c->link->place[ALONG_ROWS],
             c->link->place[ALONG_COLS], tile_last_error());
    break_link(c, n);
}

/* Selects the device that messages are on. A CUDA-aware MPI works in the device that is current,
 * which must be the same at every call. Any call may move any message. If the device has failed,
 * the job learns that from its tasks. */
static void select_device_of_messages(const communicator *c) {
    if (c->graph && c->route == TRANSPORT_MPI_DEVICE)
        tl_select(c->graph->selection, c->graph->workers[0]->backend,
                  c->graph->workers[0]->ordinal);
}

void tl_start_message(communicator *c, message m, message_handle *handle) {
    select_device_of_messages(c);
    if (!c->link->broken)
        check(c, c->link->start(c->link, &m, handle));
}

bool tl_message_over(communicator *c, message_handle *handle) {
    bool done = false;
    select_device_of_messages(c);
    if (!c->link->broken)
        check(c, c->link->test(handle, &done));
    return done || c->link->broken;
}

static void hear(communicator *c) {
    if (!c->listening || c->has_heard || !tl_message_over(c, &c->hearing) || c->link->broken)
        return;
    c->has_heard = true;
    if (c->link->heard.why == LINK_BROKEN)
        break_link(c, c->link->heard);
}

int tl_poll_queued(communicator *c, bool *over) {
    int status = c->link->queued->poll(c->link, over);
    c->bystander |= status != 0; /* a rank that closes makes its peers' messages fail */
    return status;
}

/* Closes the queued transport after a failure on any rank. The notice may have come while this rank
 * was still agreeing on the transport. */
static void watch_queued_transport(communicator *c) {
    if (!c->queuing)
        return;
    graph *g = c->graph;
    if (!g->status && c->has_heard && c->link->heard.why == QUEUED_STOPPED) {
        c->bystander = true;
        tl_graph_check(g, tl_fail(TILE_ERROR_COMMUNICATION, "%s", c->link->heard.text));
    }
    if (g->status || !tl_graph_check(g, tl_poll_queued(c, &(bool){false})))
        tl_stop_queuing(c);
}

/* Checks for notices and the timeout between two polls, and rests as TILE_SYNC says. MPI moves
 * nothing unless it is polled, and has no wait that sleeps. */
static void rest(void *listener, double since) {
    communicator *c = listener;
    hear(c);
    watch_queued_transport(c);
    if (c->timeout && !c->link->broken && seconds_now() - since > (double)c->timeout)
        check(c, tl_fail(TILE_ERROR_COMMUNICATION,
                         "nothing moved for %" PRId64 " s; see TILE_TIMEOUT", c->timeout));
    if (c->sync == SYNC_BLOCK)
        nanosleep(&nap, NULL);
    else if (c->sync != SYNC_SPIN)
        sched_yield();
}

void tl_idle(communicator *c, double *since) {
    if (c->idle_work && c->idle_work(c->argument))
        *since = seconds_now();
    rest(c, *since);
}

void tl_idle_until_free(communicator *c, view v) {
    for (double since = seconds_now(); !tl_view_is_free(c->graph, v);)
        tl_idle(c, &since);
}

static void finish(communicator *c, message_handle *handle) {
    for (double since = seconds_now(); !tl_message_over(c, handle);)
        tl_idle(c, &since);
}

static int complete(communicator *c, message m) {
    message_handle handle;
    tl_start_message(c, m, &handle);
    finish(c, &handle);
    return tl_link_status(c);
}

void tl_start_listening(communicator *c) {
    c->listening = c->places[WHOLE_GRID] > 1;
    if (c->listening)
        tl_start_message(c, notice_message(c, RECEIVE, &c->link->heard), &c->hearing);
}

/* A call that all ranks have seen to its end keeps its result, whatever becomes of the notices. */
int tl_stop_listening(communicator *c, int result) {
    if (c->link->broken)
        return tl_link_status(c);
    check(c, tell_next_rank(c, (notice){.why = CALL_ENDED}));
    if (c->listening)
        finish(c, &c->telling);
    for (double since = seconds_now(); c->listening && !c->has_heard && !c->link->broken;)
        rest(c, since);
    return result;
}

void tl_attach_graph(communicator *c, graph *g) {
    graph *changed = g ? g : c->graph;
    changed->between_polls = g ? rest : NULL;
    changed->listener = c;
    c->graph = g;
    c->queuing = g && c->route == TRANSPORT_NCCL;
}

/* Counts a collective's bytes, as if each rank sent straight to each that needs them. */
static void count_collective(communicator *c, message m) {
    bool is_root = c->place[WHOLE_GRID] == m.peer, sends = is_root == (m.kind == BROADCAST);
    c->traffic->of[sends ? TILE_COUNT_BYTES_SENT : TILE_COUNT_BYTES_RECEIVED] +=
        view_bytes(m.data) * (is_root ? c->places[WHOLE_GRID] - 1 : 1);
}

void tl_communicate(communicator *c, message m) {
    count_collective(c, m);
    tl_idle_until_free(c, m.data);
    complete(c, m);
}

static message maximum_of(int64_t *values, int64_t count) {
    return (message){MAXIMUM, .data = view_of_bytes(values, count * (int64_t)sizeof *values)};
}

int tl_maximum_in_place(communicator *c, int64_t *values, int64_t count) {
    return complete(c, maximum_of(values, count));
}

int tl_maximum(communicator *c, int64_t *values, int count) {
    size_t bytes = (size_t)count * sizeof *values;
    int status = tl_link_status(c);
    if (!status)
        status = tl_maximum_in_place(c, memcpy(c->link->words, values, bytes), count);
    if (!status)
        memcpy(values, c->link->words, bytes);
    return status;
}

int tl_agree(communicator *c, int result) {
    int64_t ranks = c->places[WHOLE_GRID];
    int64_t worst[] = {result < 0 ? -result * ranks + ranks - 1 - c->place[WHOLE_GRID] : 0,
                       result > 0 ? -result : -INT64_MAX};
    char own[MESSAGE_SIZE] = "";
    if (result < 0)
        snprintf(own, sizeof own, "%s", tile_last_error());
    if (tl_maximum(c, worst, 2))
        return tl_link_status(c);
    if (!worst[0])
        return worst[1] == -INT64_MAX ? 0 : (int)-worst[1];
    int culprit = (int)(ranks - 1 - worst[0] % ranks), cols = c->link->places[ALONG_COLS];
    char *text = memcpy(c->link->words, own, sizeof own);
    if (complete(c, (message){BROADCAST, view_of_bytes(text, sizeof own), .peer = culprit}))
        return tl_link_status(c);
    return tl_fail((int)-(worst[0] / ranks), "rank (%d, %d): %s", culprit / cols, culprit % cols,
                   text);
}

void tl_vote(communicator *c, bool stop) {
    c->link->vote = stop;
    c->voting = true;
    tl_start_message(c, maximum_of(&c->link->vote, 1), &c->vote);
}

bool tl_count_votes(communicator *c) {
    bool held = c->voting;
    if (held)
        finish(c, &c->vote);
    c->voting = false;
    return c->link->broken || (held && c->link->vote);
}
