#include "algorithms/grid/rank.h"

#include "core/error.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A longer nap would slow large messages, which move only while MPI is polled. */
static const struct timespec nap = {.tv_nsec = 100000};

static scope as_given(const grid_rank *r, scope who) {
    return who == WHOLE_GRID || !r->transposed ? who : who == ALONG_ROWS ? ALONG_COLS : ALONG_ROWS;
}

int tl_places(const grid_rank *r, scope who) {
    const int *places = r->link->places;
    return who == WHOLE_GRID ? places[0] * places[1] : places[as_given(r, who)];
}

/* Of the rank with this number in the whole grid. */
static int place_of(const grid_rank *r, scope along, int rank) {
    int cols = r->link->places[ALONG_COLS];
    return as_given(r, along) == ALONG_ROWS ? rank / cols : rank % cols;
}

int tl_own_place(const grid_rank *r, scope who) {
    const grid_link *link = r->link;
    int rank = link->place[ALONG_ROWS] * link->places[ALONG_COLS] + link->place[ALONG_COLS];
    return who == WHOLE_GRID ? rank : place_of(r, who, rank);
}

axis tl_indices_of(const grid_rank *r, scope along, int place, range span) {
    return tl_cyclic_indices(span, r->nb, place, tl_places(r, along));
}

axis tl_own_indices(const grid_rank *r, scope along, range span) {
    return tl_indices_of(r, along, tl_own_place(r, along), span);
}

static void copy_pairs(grid_rank *r, held_matrix to, held_matrix from, bool lower) {
    graph *g = &r->job->graph;
    int device = to.device == TILE_DEVICE_HOST ? from.device : to.device;
    for (pairing p = {.pieces = {to.local, from.local}}; !g->status && tl_next_pair(&p);)
        if (device == TILE_DEVICE_HOST)
            tl_host_copy(g->devices ? r->job->staging->copier : NULL, p.blocks[0], p.blocks[1],
                         lower ? 0 : p.cols.length);
        else
            tl_submit(
                g, device, QUEUE_FACTOR,
                &(task){lower ? KERNEL_COPY_LOWER : KERNEL_COPY, p.blocks[0], .in = {p.blocks[1]}});
}

void tl_load_local(grid_rank *r, int device, view to, view from) {
    matrix source = tl_array(from, r->place);
    source.device = is_on_device(r->place) ? 0 : NO_DEVICE;
    if (r->place.backend != r->job->graph.workers[0]->backend)
        source.place = (location){0};
    tl_copy(r->job, tl_held_by(to, device), source, false);
}

void tl_copy_shared(grid_rank *r, held_matrix to, held_matrix from) {
    copy_pairs(r, to, from, false);
}

void tl_copy_shared_triangle(grid_rank *r, held_matrix to, held_matrix from, range panel) {
    for (range block = {0, panel.begin}; block.end < panel.end;) {
        block = (range){block.end, min64(panel.end, round_down(block.end, r->nb) + r->nb)};
        range below = {block.end, panel.end};
        copy_pairs(r, to, (held_matrix){tl_local_part(from.local, block, block), from.device},
                   true);
        copy_pairs(r, to, (held_matrix){tl_local_part(from.local, below, block), from.device},
                   false);
    }
}

bool tl_rank_open(grid_rank *r) {
    size_t ranks = (size_t)tl_places(r, WHOLE_GRID);
    bool opened = true;
    for (int i = 0; i < 2; i++) {
        matrix_message *msg = i ? &r->in : &r->out;
        msg->pieces = malloc(ranks * sizeof *msg->pieces);
        msg->packed.counts = malloc(ranks * sizeof(int));
        msg->packed.offsets = malloc(ranks * sizeof(int));
        opened &= msg->pieces && msg->packed.counts && msg->packed.offsets;
    }
    return opened;
}

void tl_rank_close(grid_rank *r) {
    for (int i = 0; i < 2; i++) {
        matrix_message *msg = i ? &r->in : &r->out;
        free(msg->pieces);
        free(msg->packed.counts);
        free(msg->packed.offsets);
    }
}

void tl_message_start(grid_rank *r, matrix_message *msg, view memory) {
    tl_await_view(&r->job->graph, memory);
    msg->packed.data = memory.data;
    msg->count = 0;
}

static int64_t entries_in(const matrix_message *msg) {
    int last = msg->count - 1;
    return last < 0 ? 0 : msg->packed.offsets[last] + msg->packed.counts[last];
}

local_matrix tl_message_add(const grid_rank *r, matrix_message *msg, axis rows, axis cols) {
    local_matrix piece = tl_local_like(r->a.local.entries, rows, cols);
    int64_t offset = entries_in(msg);
    piece.entries.data = msg->packed.data + offset * element_size(piece.entries.type);
    msg->packed.offsets[msg->count] = (int)offset;
    msg->packed.counts[msg->count] = (int)(piece.entries.rows * piece.entries.cols);
    return msg->pieces[msg->count++] = piece;
}

static element type_of(const grid_rank *r) {
    return r->a.local.entries.type;
}

void tl_pause_between_polls(sync_policy sync) {
    if (sync == SYNC_BLOCK)
        nanosleep(&nap, NULL);
    else if (sync == SYNC_YIELD)
        sched_yield();
}

/* Work in between also drives MPI, which moves nothing unless it is asked. */
static void follow(grid_rank *r, int started) {
    bool done = false;
    r->broken = started;
    while (!r->broken && !(r->broken = r->link->test(r->link->state, &done)) && !done)
        if (!r->meanwhile || !r->meanwhile(r->meanwhile_argument))
            tl_pause_between_polls(r->sync);
}

static bool ready_to_send(grid_rank *r, view contents) {
    tl_await_view(&r->job->graph, contents);
    return !r->broken;
}

static view contents_of(const grid_rank *r, const matrix_message *msg) {
    return view_packed(msg->packed.data, type_of(r), entries_in(msg), 1);
}

static void count(const grid_rank *r, int64_t sent, int64_t received) {
    r->traffic->of[TILE_COUNT_BYTES_SENT] += sent * element_size(type_of(r));
    r->traffic->of[TILE_COUNT_BYTES_RECEIVED] += received * element_size(type_of(r));
}

void tl_exchange(grid_rank *r, scope who) {
    int own = r->out.packed.counts[tl_own_place(r, who)];
    count(r, entries_in(&r->out) - own, entries_in(&r->in) - own);
    if (ready_to_send(r, contents_of(r, &r->out)))
        follow(r, r->link->all_to_all(r->link->state, as_given(r, who), type_of(r), r->out.packed,
                                      r->in.packed));
}

void tl_gather_to_all(grid_rank *r, scope who, matrix_message *msg) {
    int64_t own = msg->packed.counts[tl_own_place(r, who)];
    count(r, own * (msg->count - 1), entries_in(msg) - own);
    if (ready_to_send(r, contents_of(r, msg)))
        follow(r, r->link->all_gather(r->link->state, as_given(r, who), type_of(r), msg->packed));
}

/* What a collective with a root moves, as if the root dealt with each rank itself. */
static void count_rooted(const grid_rank *r, view packed, int root, bool outward) {
    bool is_root = tl_own_place(r, WHOLE_GRID) == root;
    int64_t entries = packed.rows * packed.cols * (is_root ? tl_places(r, WHOLE_GRID) - 1 : 1);
    count(r, is_root == outward ? entries : 0, is_root == outward ? 0 : entries);
}

void tl_broadcast(grid_rank *r, view packed, int root) {
    count_rooted(r, packed, root, true);
    if (ready_to_send(r, packed))
        follow(r, r->link->broadcast(r->link->state, packed, root));
}

void tl_sum(grid_rank *r, view packed, int root) {
    count_rooted(r, packed, root, false);
    if (ready_to_send(r, packed))
        follow(r, r->link->sum(r->link->state, packed, root));
}

void tl_maximum(grid_rank *r, int64_t *values, int count_of_values) {
    if (!r->broken)
        follow(r, r->link->maximum(r->link->state, values, count_of_values));
}

int tl_agree(grid_rank *r, int result) {
    int64_t ranks = tl_places(r, WHOLE_GRID), own = tl_own_place(r, WHOLE_GRID);
    int64_t worst[] = {result < 0 ? -result * ranks + ranks - 1 - own : 0, result};
    char text[MESSAGE_SIZE] = "";
    if (result < 0)
        snprintf(text, sizeof text, "%s", tile_last_error());
    tl_maximum(r, worst, 2);
    int culprit = (int)(ranks - 1 - worst[0] % ranks), cols = r->link->places[ALONG_COLS];
    if (worst[0] && !r->broken)
        follow(r, r->link->broadcast(r->link->state, view_of_bytes(text, sizeof text), culprit));
    if (r->broken || !worst[0])
        return r->broken ? r->broken : (int)worst[1];
    return tl_fail((int)-(worst[0] / ranks), "rank (%d, %d): %s", culprit / cols, culprit % cols,
                   text);
}

int tl_gather_diagonal(grid_rank *r, held_matrix source, range panel, held_matrix block,
                       const view buffers[2]) {
    int ranks = tl_places(r, WHOLE_GRID), own = tl_own_place(r, WHOLE_GRID);
    int root = (int)(panel.begin / r->width % ranks);
    const range none = {0};
    tl_message_start(r, &r->out, buffers[0]);
    tl_message_start(r, &r->in, buffers[1]);
    for (int rank = 0; rank < ranks; rank++) {
        tl_message_add(r, &r->out, tl_own_indices(r, ALONG_ROWS, rank == root ? panel : none),
                       tl_own_indices(r, ALONG_COLS, panel));
        tl_message_add(
            r, &r->in,
            tl_indices_of(r, ALONG_ROWS, place_of(r, ALONG_ROWS, rank), own == root ? panel : none),
            tl_indices_of(r, ALONG_COLS, place_of(r, ALONG_COLS, rank), panel));
    }
    tl_copy_shared(r, tl_in_host_memory(r->out.pieces[root]), source);
    tl_exchange(r, WHOLE_GRID);
    for (int rank = 0; rank < ranks && own == root; rank++)
        tl_copy_shared(r, block, tl_in_host_memory(r->in.pieces[rank]));
    return root;
}
