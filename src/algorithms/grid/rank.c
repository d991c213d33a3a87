#include "algorithms/grid/rank.h"

#include "core/error.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A longer nap would slow large messages, which move only while MPI is polled. */
static const struct timespec nap = {.tv_nsec = 100000};

static scope as_given(const member *m, scope who) {
    return who == WHOLE_GRID || !m->transposed ? who : who == ALONG_ROWS ? ALONG_COLS : ALONG_ROWS;
}

int tl_places(const member *m, scope who) {
    const int *places = m->link->places;
    return who == WHOLE_GRID ? places[0] * places[1] : places[as_given(m, who)];
}

/* Of the rank with this number in the whole grid. */
static int place_of(const member *m, scope along, int rank) {
    int cols = m->link->places[ALONG_COLS];
    return as_given(m, along) == ALONG_ROWS ? rank / cols : rank % cols;
}

int tl_own_place(const member *m, scope who) {
    const grid_link *link = m->link;
    int rank = link->place[ALONG_ROWS] * link->places[ALONG_COLS] + link->place[ALONG_COLS];
    return who == WHOLE_GRID ? rank : place_of(m, who, rank);
}

axis tl_indices_of(const member *m, scope along, int place, range span) {
    return tl_dealt_indices(span, m->nb, place, tl_places(m, along));
}

axis tl_own_indices(const member *m, scope along, range span) {
    return tl_indices_of(m, along, tl_own_place(m, along), span);
}

static void copy_pairs(member *m, placed to, placed from, bool lower) {
    graph *g = &m->job->graph;
    int device = to.device == TILE_DEVICE_HOST ? from.device : to.device;
    for (pairing p = {.sheets = {to.sheet, from.sheet}}; !g->status && tl_next_pair(&p);)
        if (device == TILE_DEVICE_HOST)
            tl_host_copy(g->devices ? m->job->staging->copier : NULL, p.blocks[0], p.blocks[1],
                         lower ? 0 : p.cols.length);
        else
            tl_submit(
                g, device, QUEUE_FACTOR,
                &(task){lower ? KERNEL_COPY_LOWER : KERNEL_COPY, p.blocks[0], .in = {p.blocks[1]}});
}

void tl_load_local(member *m, int device, view to, view from) {
    matrix source = tl_array(from, m->place);
    source.device = is_on_device(m->place) ? 0 : NO_DEVICE;
    if (m->place.backend != m->job->graph.workers[0]->backend)
        source.place = (location){0};
    tl_copy(m->job, tl_held_by(to, device), source, false);
}

void tl_copy_shared(member *m, placed to, placed from) {
    copy_pairs(m, to, from, false);
}

void tl_copy_shared_triangle(member *m, placed to, placed from, range panel) {
    for (range block = {0, panel.begin}; block.end < panel.end;) {
        block = (range){block.end, min64(panel.end, round_down(block.end, m->nb) + m->nb)};
        range below = {block.end, panel.end};
        copy_pairs(m, to, (placed){tl_sheet_part(from.sheet, block, block), from.device}, true);
        copy_pairs(m, to, (placed){tl_sheet_part(from.sheet, below, block), from.device}, false);
    }
}

bool tl_member_open(member *m) {
    size_t ranks = (size_t)tl_places(m, WHOLE_GRID);
    bool opened = true;
    for (int i = 0; i < 2; i++) {
        mail *post = i ? &m->in : &m->out;
        post->sheets = malloc(ranks * sizeof *post->sheets);
        post->parcels.counts = malloc(ranks * sizeof(int));
        post->parcels.offsets = malloc(ranks * sizeof(int));
        opened &= post->sheets && post->parcels.counts && post->parcels.offsets;
    }
    return opened;
}

void tl_member_close(member *m) {
    for (int i = 0; i < 2; i++) {
        mail *post = i ? &m->in : &m->out;
        free(post->sheets);
        free(post->parcels.counts);
        free(post->parcels.offsets);
    }
}

void tl_mail_start(member *m, mail *post, view memory) {
    tl_await_view(&m->job->graph, memory);
    post->parcels.data = memory.data;
    post->count = 0;
}

static int64_t entries_in(const mail *post) {
    int last = post->count - 1;
    return last < 0 ? 0 : post->parcels.offsets[last] + post->parcels.counts[last];
}

sheet tl_mail_add(const member *m, mail *post, axis rows, axis cols) {
    sheet piece = tl_sheet_like(m->a.sheet.entries, rows, cols);
    int64_t offset = entries_in(post);
    piece.entries.data = post->parcels.data + offset * element_size(piece.entries.type);
    post->parcels.offsets[post->count] = (int)offset;
    post->parcels.counts[post->count] = (int)(piece.entries.rows * piece.entries.cols);
    return post->sheets[post->count++] = piece;
}

static element type_of(const member *m) {
    return m->a.sheet.entries.type;
}

void tl_pause_between_polls(sync_policy sync) {
    if (sync == SYNC_BLOCK)
        nanosleep(&nap, NULL);
    else if (sync == SYNC_YIELD)
        sched_yield();
}

/* Work in between also drives MPI, which moves nothing unless it is asked. */
static void follow(member *m, int started) {
    bool done = false;
    m->broken = started;
    while (!m->broken && !(m->broken = m->link->test(m->link->state, &done)) && !done)
        if (!m->meanwhile || !m->meanwhile(m->meanwhile_argument))
            tl_pause_between_polls(m->sync);
}

static bool ready_to_send(member *m, view contents) {
    tl_await_view(&m->job->graph, contents);
    return !m->broken;
}

static view contents_of(const member *m, const mail *post) {
    return view_packed(post->parcels.data, type_of(m), entries_in(post), 1);
}

static void count(const member *m, int64_t sent, int64_t received) {
    m->traffic->of[TILE_COUNT_BYTES_SENT] += sent * element_size(type_of(m));
    m->traffic->of[TILE_COUNT_BYTES_RECEIVED] += received * element_size(type_of(m));
}

void tl_exchange(member *m, scope who) {
    int own = m->out.parcels.counts[tl_own_place(m, who)];
    count(m, entries_in(&m->out) - own, entries_in(&m->in) - own);
    if (ready_to_send(m, contents_of(m, &m->out)))
        follow(m, m->link->all_to_all(m->link->state, as_given(m, who), type_of(m), m->out.parcels,
                                      m->in.parcels));
}

void tl_gather_to_all(member *m, scope who, mail *post) {
    int64_t own = post->parcels.counts[tl_own_place(m, who)];
    count(m, own * (post->count - 1), entries_in(post) - own);
    if (ready_to_send(m, contents_of(m, post)))
        follow(m, m->link->all_gather(m->link->state, as_given(m, who), type_of(m), post->parcels));
}

/* What a collective with a root moves, as if the root dealt with each rank itself. */
static void count_rooted(const member *m, view packed, int root, bool outward) {
    bool is_root = tl_own_place(m, WHOLE_GRID) == root;
    int64_t entries = packed.rows * packed.cols * (is_root ? tl_places(m, WHOLE_GRID) - 1 : 1);
    count(m, is_root == outward ? entries : 0, is_root == outward ? 0 : entries);
}

void tl_broadcast(member *m, view packed, int root) {
    count_rooted(m, packed, root, true);
    if (ready_to_send(m, packed))
        follow(m, m->link->broadcast(m->link->state, packed, root));
}

void tl_sum(member *m, view packed, int root) {
    count_rooted(m, packed, root, false);
    if (ready_to_send(m, packed))
        follow(m, m->link->sum(m->link->state, packed, root));
}

void tl_maximum(member *m, int64_t *values, int count_of_values) {
    if (!m->broken)
        follow(m, m->link->maximum(m->link->state, values, count_of_values));
}

int tl_agree(member *m, int result) {
    int64_t ranks = tl_places(m, WHOLE_GRID), own = tl_own_place(m, WHOLE_GRID);
    int64_t worst[] = {result < 0 ? -result * ranks + ranks - 1 - own : 0, result};
    char message[MESSAGE_SIZE] = "";
    if (result < 0)
        snprintf(message, sizeof message, "%s", tile_last_error());
    tl_maximum(m, worst, 2);
    int culprit = (int)(ranks - 1 - worst[0] % ranks), cols = m->link->places[ALONG_COLS];
    if (worst[0] && !m->broken)
        follow(m,
               m->link->broadcast(m->link->state, view_of_bytes(message, sizeof message), culprit));
    if (m->broken || !worst[0])
        return m->broken ? m->broken : (int)worst[1];
    return tl_fail((int)-(worst[0] / ranks), "rank (%d, %d): %s", culprit / cols, culprit % cols,
                   message);
}

int tl_gather_diagonal(member *m, placed source, range panel, placed block, const view buffers[2]) {
    int ranks = tl_places(m, WHOLE_GRID), own = tl_own_place(m, WHOLE_GRID);
    int root = (int)(panel.begin / m->width % ranks);
    const range none = {0};
    tl_mail_start(m, &m->out, buffers[0]);
    tl_mail_start(m, &m->in, buffers[1]);
    for (int rank = 0; rank < ranks; rank++) {
        tl_mail_add(m, &m->out, tl_own_indices(m, ALONG_ROWS, rank == root ? panel : none),
                    tl_own_indices(m, ALONG_COLS, panel));
        tl_mail_add(
            m, &m->in,
            tl_indices_of(m, ALONG_ROWS, place_of(m, ALONG_ROWS, rank), own == root ? panel : none),
            tl_indices_of(m, ALONG_COLS, place_of(m, ALONG_COLS, rank), panel));
    }
    tl_copy_shared(m, tl_in_host_memory(m->out.sheets[root]), source);
    tl_exchange(m, WHOLE_GRID);
    for (int rank = 0; rank < ranks && own == root; rank++)
        tl_copy_shared(m, block, tl_in_host_memory(m->in.sheets[rank]));
    return root;
}
