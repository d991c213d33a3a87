#include "runtime/exchange.h"

#include "core/clock.h"

enum { MESSAGE_ROW = 1, FIRST_RECEIPT_TAG = 100 };

/* Arrivals have a queue of their own, so that both directions of the bus are busy at once. */
static const queue_id departures = QUEUE_FACTOR, arrivals = QUEUE_DIAGONAL;

void tl_trace_messages(const channel *ch) {
    tl_trace_row(ch->comm->graph->trace, TILE_DEVICE_HOST, "host", MESSAGE_ROW, "messages");
}

static void trace_message(const graph *g, int64_t bytes, double begin) {
    tl_trace_span(g->trace, TILE_DEVICE_HOST, MESSAGE_ROW, "message", (int64_t[]){bytes, 1, 0},
                  begin, seconds_now());
}

static view piece_of(const channel *ch, view memory, range bytes, int64_t index) {
    int64_t begin = bytes.begin + index * ch->piece;
    return view_of_bytes(memory.data + begin, min64(ch->piece, bytes.end - begin));
}

static int64_t pieces_in(const channel *ch, range bytes) {
    return ceil_div(range_length(bytes), ch->piece);
}

/* Whether messages go through host memory, as they must once the device has failed. */
static bool is_staged(const channel *ch) {
    const communicator *c = ch->comm;
    return c->graph->devices && (c->route != TRANSPORT_MPI_DEVICE || c->graph->status);
}

/* Ends and starts what pieces it can without waiting, and returns how many. */
static int64_t advance(const channel *ch, transfer *t) {
    communicator *c = ch->comm;
    const int64_t before = t->started + t->ended;
    const view on_host = t->kind == SEND ? ch->outbox : ch->mirror;
    for (; t->ended < t->started && tl_message_over(c, &t->handles[t->ended % PIECES_IN_FLIGHT]);
         t->ended++)
        if (t->kind == RECEIVE && is_staged(ch))
            tl_submit_copy(c->graph, 0, arrivals, piece_of(ch, ch->buffer, t->bytes, t->ended),
                           piece_of(ch, on_host, t->bytes, t->ended));
    for (; t->started < min64(pieces_in(ch, t->bytes), t->ended + PIECES_IN_FLIGHT); t->started++) {
        view piece = piece_of(ch, is_staged(ch) ? on_host : ch->buffer, t->bytes, t->started);
        if (!tl_view_is_free(c->graph, piece))
            break;
        tl_start_message(c, (message){t->kind, piece, t->peer, t->tag},
                         &t->handles[t->started % PIECES_IN_FLIGHT]);
    }
    return t->started + t->ended - before;
}

static bool is_shared(const channel *ch, const transfer *t) {
    const neighbour *n = &ch->neighbours[t->peer];
    return t->kind == SEND ? n->reads_ours : n->outbox != NULL;
}

/* Starts the note that says where the next piece lies. Returns false if the piece has yet to reach
 * the outbox, or there is no room for another note. */
static bool start_note(const channel *ch, transfer *t) {
    const int64_t at = t->started % PIECES_IN_FLIGHT;
    if (t->started == min64(pieces_in(ch, t->bytes), t->ended + PIECES_IN_FLIGHT) ||
        (t->kind == SEND &&
         !tl_view_is_free(ch->comm->graph, piece_of(ch, ch->outbox, t->bytes, t->started))))
        return false;
    t->notes[at] = t->bytes.begin + t->started++ * ch->piece;
    tl_start_message(
        ch->comm,
        (message){t->kind, view_of_bytes(&t->notes[at], sizeof *t->notes), t->peer, t->tag},
        &t->handles[at]);
    return true;
}

static bool end_note(const channel *ch, transfer *t) {
    const int64_t at = t->ended % PIECES_IN_FLIGHT;
    if (t->ended == t->started || !tl_message_over(ch->comm, &t->handles[at]))
        return false;
    const view piece = piece_of(ch, ch->buffer, t->bytes, t->ended++);
    if (t->kind == RECEIVE)
        tl_submit_copy(
            ch->comm->graph, 0, arrivals, piece,
            view_of_bytes(ch->neighbours[t->peer].outbox + t->notes[at], view_bytes(piece)));
    return true;
}

/* Advances a transfer through shared memory. Notes cost nothing, so all that can pass do. */
static int64_t advance_shared(const channel *ch, transfer *t) {
    communicator *c = ch->comm;
    int64_t steps = 0;
    while (end_note(ch, t) || start_note(ch, t))
        steps++;
    const view whole = view_of_bytes(ch->buffer.data + t->bytes.begin, range_length(t->bytes));
    if (t->receipt == RECEIPT_TO_COME && t->ended == pieces_in(ch, t->bytes) &&
        (t->kind == SEND || tl_view_is_free(c->graph, whole))) {
        tl_start_message(c,
                         (message){t->kind == SEND ? RECEIVE : SEND, view_of_bytes(t->notes, 0),
                                   t->peer, FIRST_RECEIPT_TAG + t->tag},
                         t->handles);
        t->receipt = RECEIPT_UNDER_WAY;
    }
    if (t->receipt == RECEIPT_UNDER_WAY && tl_message_over(c, t->handles)) {
        t->receipt = RECEIPT_OVER;
        steps++;
    }
    return steps;
}

/* Polls until all transfers are over. The timeline leaves out the wait for the first piece. */
static void exchange_by_mpi(const channel *ch, transfer transfers[], int count, int64_t bytes) {
    double since = seconds_now(), begin = 0;
    for (bool over = false; !over;) {
        over = true;
        for (transfer *t = transfers; t < transfers + count; t++) {
            double now = seconds_now();
            const bool shared = is_shared(ch, t);
            since = (shared ? advance_shared : advance)(ch, t) ? seconds_now() : since;
            begin = begin == 0 && t->ended ? now : begin;
            over &= shared ? t->receipt == RECEIPT_OVER : t->ended == pieces_in(ch, t->bytes);
        }
        if (!over)
            tl_idle(ch->comm, &since);
    }
    trace_message(ch->comm->graph, bytes, begin);
}

typedef struct {
    communicator *comm;
    char *memory;
    const transfer *transfers;
    int count;
} queued_step;

static int enqueue(void *queue, void *argument) {
    const queued_step *s = argument;
    communicator *c = s->comm;
    int status = 0;
    for (int i = 0; i < s->count && !status; i++) {
        const transfer *t = &s->transfers[i];
        message m = {t->kind, view_of_bytes(s->memory + t->bytes.begin, range_length(t->bytes)),
                     t->peer, t->tag};
        status = c->link->queued->submit(c->link, &m, i == 0, i == s->count - 1, queue);
    }
    /* The first message to a rank connects to it, which that rank has to join in. */
    bool over = false;
    for (double since = seconds_now();
         !status && c->queuing && !(status = tl_poll_queued(c, &over)) && !over;)
        c->graph->between_polls(c, since);
    return status;
}

static void submit_step(communicator *c, view memory, const transfer transfers[], int count) {
    tl_submit_callback(c->graph, 0, departures, "message", memory, enqueue,
                       &(queued_step){c, memory.data, transfers, count});
    if (c->graph->status)
        tl_stop_queuing(c);
}

void tl_exchange(const channel *ch, transfer transfers[], int count, int64_t sent) {
    communicator *c = ch->comm;
    const range outgoing = {0, sent};
    int64_t bytes = 0, used = 0;
    for (const transfer *t = transfers; t < transfers + count; t++) {
        c->traffic->of[t->kind == SEND ? TILE_COUNT_BYTES_SENT : TILE_COUNT_BYTES_RECEIVED] +=
            range_length(t->bytes);
        bytes += range_length(t->bytes);
        used = max64(used, t->bytes.end);
    }
    if (!count)
        return;
    if (c->route == TRANSPORT_NCCL) {
        submit_step(c, view_of_bytes(ch->buffer.data, used), transfers, count);
        return;
    }
    for (int64_t i = 0; is_staged(ch) && i < pieces_in(ch, outgoing); i++)
        tl_submit_copy(c->graph, 0, departures, piece_of(ch, ch->outbox, outgoing, i),
                       piece_of(ch, ch->buffer, outgoing, i));
    exchange_by_mpi(ch, transfers, count, bytes);
}
