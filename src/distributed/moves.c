#include "distributed/moves.h"

#include "core/arena.h"
#include "core/tuning.h"

static const grid_layout on_root = {{ROOT_ONLY, ALL_OF_THEM}};

static int64_t stretch_length(int64_t length, int places) {
    return round_up(ceil_div(length, places), LINE_STEP);
}

static range stretch_of(range span, int place, int places) {
    int64_t each = stretch_length(range_length(span), places);
    int64_t begin = min64(span.end, span.begin + place * each);
    return (range){begin, min64(span.end, begin + each)};
}

range tl_own_slice(const grid_rank *r, range rows) {
    return stretch_of(rows, r->comm.place[ALONG_COLS], r->comm.places[ALONG_COLS]);
}

/* The most entries that a rank sends of a panel: its slice, or its part of a row of panels, in two
 * ways, or else what it holds of the matrix. */
static int64_t entries_sent(const grid_rank *r) {
    const view a = r->a.entries;
    const int *places = r->comm.places;
    int64_t slice =
        min64(a.rows, stretch_length(r->n, places[ALONG_COLS]) / places[ALONG_ROWS] + r->nb);
    int64_t in_column = a.rows * tl_own_in_panel(r, ALONG_COLS);
    int64_t in_row = a.cols * tl_own_in_panel(r, ALONG_ROWS);
    return max64(max64(2 * slice * r->width, in_column),
                 in_row + (r->inverting ? in_row + in_column : 0));
}

/* A rank sends those entries, or a diagonal block. */
int64_t tl_sent_bytes(const grid_rank *r) {
    return max64(entries_sent(r), r->width * r->width) * element_size(r->a.entries.type);
}

/* A rank also receives at most a panel for its rows, one for its columns and a diagonal block. */
int64_t tl_message_bytes(const grid_rank *r) {
    const view a = r->a.entries;
    int64_t entries = entries_sent(r) + r->width * (a.rows + a.cols + r->width);
    return r->comm.places[WHOLE_GRID] > 1 ? entries * element_size(a.type) : 0;
}

static int place_of(const grid_rank *r, int rank, scope along) {
    int cols = r->comm.link->places[ALONG_COLS];
    return (along == ALONG_ROWS) != r->comm.transposed ? rank / cols : rank % cols;
}

static scope longer_side(const grid_rank *r) {
    return r->comm.places[ALONG_ROWS] > r->comm.places[ALONG_COLS] ? ALONG_ROWS : ALONG_COLS;
}

static bool in_one_line(const grid_rank *r, int one, int other) {
    const scope across = longer_side(r) == ALONG_ROWS ? ALONG_COLS : ALONG_ROWS;
    return place_of(r, one, across) == place_of(r, other, across);
}

static axis indices_of(const grid_rank *r, const move *m, distribution how, range span, int rank) {
    scope along = how == LIKE_COLUMNS ? ALONG_COLS : ALONG_ROWS;
    if (how == ALL_OF_THEM || how == ROOT_ONLY)
        return tl_every_index(how == ALL_OF_THEM || rank == m->root ? span : (range){0});
    if (how == ROOT_LINE_ONLY)
        return tl_every_index(in_one_line(r, rank, m->root) ? span : (range){0});
    if (how == OWN_STRIP)
        return tl_every_index(
            stretch_of(span, place_of(r, rank, longer_side(r)), r->comm.places[longer_side(r)]));
    if (how == OWN_SLICE)
        span = stretch_of(span, place_of(r, rank, ALONG_COLS), r->comm.places[ALONG_COLS]);
    return tl_cyclic_indices(span, r->nb, place_of(r, rank, along), r->comm.places[along]);
}

/* What one rank sends another, with no memory yet. */
static local_matrix piece_between(const grid_rank *r, const move *m, int sender, int receiver) {
    const range spans[] = {m->rows, m->cols};
    axis axes[2];
    for (int i = 0; i < 2; i++)
        axes[i] = tl_intersect(indices_of(r, m, m->had.of[i], spans[i], sender),
                               indices_of(r, m, m->wanted.of[i], spans[i], receiver));
    if ((m->from_other_rows &&
         place_of(r, sender, ALONG_ROWS) == place_of(r, receiver, ALONG_ROWS)) ||
        (m->within_lines && !in_one_line(r, sender, receiver)))
        axes[0].span.end = axes[0].span.begin;
    local_matrix piece = tl_local_like(r->a.entries, axes[0], axes[1]);
    piece.device = r->device;
    return piece;
}

static bool is_same_axis(axis a, axis b) {
    return a.span.begin == b.span.begin && a.span.end == b.span.end && a.place == b.place &&
           a.places == b.places;
}

typedef struct {
    int count;
    int64_t bytes;
} step;

/* The transfer that has packed this piece already, or -1. One piece may go to several ranks. */
static int packed_already(const grid_rank *r, const step *s, int tag, local_matrix piece) {
    for (int i = 0; i < s->count; i++)
        if (r->transfers[i].tag == tag && is_same_axis(r->pieces[i].rows, piece.rows) &&
            is_same_axis(r->pieces[i].cols, piece.cols))
            return i;
    return -1;
}

/* Adds a move's sends or receives to the step. Each rank starts with the rank after it, so that
 * none gets all the others' first messages. */
static void add_transfers(grid_rank *r, step *s, const move *m, int tag, message_kind kind) {
    const int ranks = r->comm.places[WHOLE_GRID], own = r->comm.place[WHOLE_GRID];
    for (int later = 1; later < ranks; later++) {
        int peer = (own + (kind == SEND ? later : ranks - later)) % ranks;
        local_matrix piece =
            kind == SEND ? piece_between(r, m, own, peer) : piece_between(r, m, peer, own);
        if (view_is_empty(piece.entries))
            continue;
        int earlier = kind == SEND ? packed_already(r, s, tag, piece) : -1;
        range bytes = earlier < 0 ? (range){s->bytes, s->bytes + view_bytes(piece.entries)}
                                  : r->transfers[earlier].bytes;
        piece.entries.data = r->channel.buffer.data + bytes.begin;
        if (kind == SEND && earlier < 0)
            tl_copy_common(r->job, piece, m->from);
        s->bytes = max64(s->bytes, bytes.end);
        r->pieces[s->count] = piece;
        r->transfers[s->count++] = (transfer){kind, peer, tag, .bytes = bytes};
    }
}

static void keep_own(grid_rank *r, const move *m) {
    int own = r->comm.place[WHOLE_GRID];
    local_matrix piece = piece_between(r, m, own, own);
    if (m->to.entries.data != m->from.entries.data)
        tl_copy_common(r->job, tl_local_part(m->to, piece.rows.span, piece.cols.span), m->from);
}

void tl_move(grid_rank *r, const move moves[], int count) {
    step s = {0};
    for (int i = 0; i < count; i++)
        add_transfers(r, &s, &moves[i], i, SEND);
    const step sent = s;
    for (int i = 0; i < count; i++) {
        add_transfers(r, &s, &moves[i], i, RECEIVE);
        keep_own(r, &moves[i]);
    }
    tl_exchange(&r->channel, r->transfers, s.count, sent.bytes);
    for (int i = sent.count; i < s.count; i++)
        tl_copy_common(r->job, moves[r->transfers[i].tag].to, r->pieces[i]);
}

move tl_diagonal_to_root(const grid_rank *r, local_matrix from, range panel) {
    local_matrix block = tl_panel_in(r, r->diagonal, tl_every_index(panel), panel);
    block.entries.ld = range_length(panel);
    const int root = (int)(panel.begin / r->width % r->comm.places[WHOLE_GRID]);
    return (move){panel, panel, LIKE_A, on_root, from, block, .root = root};
}

static bool is_small_grid(const grid_rank *r) {
    return r->comm.places[WHOLE_GRID] <= GRID_DIRECT_BROADCAST;
}

void tl_gather_diagonal_block(grid_rank *r, const move *whole) {
    move m = *whole;
    if (!is_small_grid(r)) {
        m.wanted = m.had;
        m.wanted.of[longer_side(r) == ALONG_ROWS] = ROOT_LINE_ONLY;
        tl_move(r, &m, 1);
        m.had = m.wanted;
        m.wanted = whole->wanted;
        m.from = m.to;
    }
    tl_move(r, &m, 1);
}

/* A ring's latency and a tree's bytes both grow with the ranks. So on a large grid the root deals
 * strips to its line, each of those ranks gives its strip to the other lines, and every line puts
 * the block together. No step takes more than a block through any rank's link. */
void tl_diagonal_to_all(grid_rank *r, const move *gathered) {
    const grid_layout everywhere = {{ALL_OF_THEM, ALL_OF_THEM}};
    const grid_layout hops[] = {
        {{ROOT_LINE_ONLY, OWN_STRIP}}, {{ALL_OF_THEM, OWN_STRIP}}, everywhere};
    const bool direct = is_small_grid(r);
    move m = *gathered;
    m.from = m.to;
    m.had = on_root;
    for (int hop = 0; hop < (direct ? 1 : 3); hop++, m.had = m.wanted) {
        m.wanted = direct ? everywhere : hops[hop];
        m.within_lines = hop == 2;
        tl_move(r, &m, 1);
    }
}
