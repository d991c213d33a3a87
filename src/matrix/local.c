#include "matrix/local.h"

static bool holds_block(const axis *a, int64_t block) {
    return block % a->places[0] == a->place[0] && block % a->places[1] == a->place[1];
}

static bool holds(const axis *a, int64_t index) {
    return holds_block(a, index / a->nb);
}

/* Counting from index 0, whatever the span. */
static int64_t count_below(const axis *a, int64_t index) {
    int64_t period = (int64_t)a->places[0] * a->places[1], blocks = index / a->nb, held = 0;
    for (int64_t block = a->place[0]; block < period; block += a->places[0])
        if (holds_block(a, block))
            held += blocks / period + (block < blocks % period);
    return held * a->nb + (holds_block(a, blocks) ? index % a->nb : 0);
}

static int64_t position_of(const axis *a, int64_t index) {
    return count_below(a, index) - count_below(a, a->span.begin);
}

static int64_t length_of(axis a) {
    return position_of(&a, a.span.end);
}

local_matrix tl_local_like(view like, axis rows, axis cols) {
    like.rows = length_of(rows);
    like.cols = length_of(cols);
    return (local_matrix){view_over(like.data, like, 1), rows, cols, NO_DEVICE};
}

local_matrix tl_local_in(view memory, int device, axis rows, range cols) {
    view entries = view_block(memory, 0, 0, length_of(rows), range_length(cols));
    return (local_matrix){entries, rows, tl_every_index(cols), device};
}

/* Narrows the axis, and returns the positions that are left. */
static range narrow(axis *a, range to) {
    int64_t begin = min64(max64(to.begin, a->span.begin), a->span.end);
    range span = {begin, max64(begin, min64(to.end, a->span.end))};
    range positions = {position_of(a, span.begin), position_of(a, span.end)};
    a->span = span;
    return positions;
}

local_matrix tl_local_part(local_matrix m, range rows, range cols) {
    range down = narrow(&m.rows, rows), across = narrow(&m.cols, cols);
    m.entries = view_part(m.entries, down, across);
    return m;
}

/* Indices that lie together in both of two axes. */
typedef struct {
    int64_t end, length, at[2];
} shared_run;

static int64_t next_edge(const axis *a, const axis *b, int64_t index) {
    return min64(round_down(index, a->nb) + a->nb, round_down(index, b->nb) + b->nb);
}

/* A run goes on over blocks that neither axis holds, since those take no room in either. */
static shared_run run_from(const axis *a, const axis *b, int64_t from) {
    int64_t index = max64(from, max64(a->span.begin, b->span.begin));
    int64_t end = min64(a->span.end, b->span.end);
    while (index < end && !(holds(a, index) && holds(b, index)))
        index = next_edge(a, b, index);
    shared_run run = {index, 0, {position_of(a, index), position_of(b, index)}};
    while (run.end < end && holds(a, run.end) == holds(b, run.end)) {
        int64_t edge = min64(end, next_edge(a, b, run.end));
        run.length += holds(a, run.end) ? edge - run.end : 0;
        run.end = edge;
    }
    return run;
}

static void copy_runs(job *j, local_matrix to, local_matrix from, bool lower) {
    graph *g = &j->graph;
    int device = to.device == NO_DEVICE ? from.device : to.device;
    const shared_run top = run_from(&to.rows, &from.rows, 0);
    for (shared_run cols = {0};
         top.length && (cols = run_from(&to.cols, &from.cols, cols.end)).length;)
        for (shared_run rows = top; rows.length && !g->status;
             rows = run_from(&to.rows, &from.rows, rows.end)) {
            view out = view_block(to.entries, rows.at[0], cols.at[0], rows.length, cols.length);
            view in = view_block(from.entries, rows.at[1], cols.at[1], rows.length, cols.length);
            if (device == NO_DEVICE)
                tl_host_copy(g->devices ? j->staging->copier : NULL, out, in, lower ? 0 : in.cols);
            else
                tl_submit(g, device, QUEUE_FACTOR,
                          &(task){lower ? KERNEL_COPY_LOWER : KERNEL_COPY, out, .in = {in}});
        }
}

void tl_copy_common(job *j, local_matrix to, local_matrix from) {
    copy_runs(j, to, from, false);
}

void tl_copy_common_lower(job *j, local_matrix to, local_matrix from) {
    range span = from.cols.span;
    for (range block = {0, span.begin}; block.end < span.end;) {
        block = (range){block.end, min64(span.end, next_edge(&to.cols, &from.cols, block.end))};
        copy_runs(j, to, tl_local_part(from, block, block), true);
        copy_runs(j, to, tl_local_part(from, (range){block.end, span.end}, block), false);
    }
}

void tl_message_start(job *j, matrix_message *m, view like) {
    tl_await_view(&j->graph, m->buffer);
    m->like = like;
    m->packed.entries = view_packed(m->buffer.data, like.type, 0, 1);
    m->count = 0;
}

local_matrix tl_message_add(matrix_message *m, axis rows, axis cols) {
    view *all = &m->packed.entries;
    local_matrix piece = tl_local_like(m->like, rows, cols);
    int64_t entries = piece.entries.rows * piece.entries.cols;
    piece.entries.data = all->data + view_bytes(*all);
    m->packed.offsets[m->count] = (int)all->rows;
    m->packed.counts[m->count] = (int)entries;
    *all = view_packed(all->data, all->type, all->rows + entries, 1);
    return m->pieces[m->count++] = piece;
}

void tl_unpack(job *j, local_matrix to, const matrix_message *m, int skipped) {
    for (int i = 0; i < m->count; i++)
        if (i != skipped)
            tl_copy_common(j, to, m->pieces[i]);
}
