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

int64_t tl_axis_length(axis a) {
    return position_of(&a, a.span.end);
}

local_matrix tl_local_like(view like, axis rows, axis cols) {
    like.rows = tl_axis_length(rows);
    like.cols = tl_axis_length(cols);
    return (local_matrix){view_over(NULL, like, 1), rows, cols};
}

/* Narrows the axis, and returns the positions that are left. */
static range narrow(axis *a, range to) {
    int64_t begin = min64(max64(to.begin, a->span.begin), a->span.end);
    range span = {begin, max64(begin, min64(to.end, a->span.end))};
    range positions = {position_of(a, span.begin), position_of(a, span.end)};
    a->span = span;
    return positions;
}

local_matrix tl_local_part(local_matrix s, range rows, range cols) {
    range down = narrow(&s.rows, rows), across = narrow(&s.cols, cols);
    s.entries = view_part(s.entries, down, across);
    return s;
}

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

bool tl_next_pair(pairing *p) {
    const local_matrix *a = &p->pieces[0], *b = &p->pieces[1];
    if (p->cols.length)
        p->rows = run_from(&a->rows, &b->rows, p->rows.end);
    if (!p->rows.length) {
        p->cols = run_from(&a->cols, &b->cols, p->cols.end);
        p->rows = run_from(&a->rows, &b->rows, 0);
    }
    if (!p->rows.length || !p->cols.length)
        return false;
    for (int i = 0; i < 2; i++)
        p->blocks[i] = view_block(p->pieces[i].entries, p->rows.at[i], p->cols.at[i],
                                  p->rows.length, p->cols.length);
    return true;
}
