#include "matrix/local.h"

#include "host/kernels.h"

static int64_t position_of(axis a, int64_t index) {
    return cyclic_count(index, a.nb, a.place, a.places) -
           cyclic_count(a.span.begin, a.nb, a.place, a.places);
}

int64_t tl_axis_length(axis a) {
    return position_of(a, a.span.end);
}

int64_t tl_index_at(axis a, int64_t position) {
    position += cyclic_count(a.span.begin, a.nb, a.place, a.places);
    return (position / a.nb * a.places + a.place) * a.nb + position % a.nb;
}

static range clipped(range span, range to) {
    int64_t begin = min64(max64(to.begin, span.begin), span.end);
    return (range){begin, max64(begin, min64(to.end, span.end))};
}

/* By the Chinese remainder theorem, the axes share one block in each common period, or none. */
axis tl_intersect(axis a, axis b) {
    axis both = a.places > 1 ? a : b;
    both.span = clipped(a.span, b.span);
    if (a.places == 1)
        return both;
    while (both.places % b.places)
        both.places += a.places;
    while (both.place < both.places && both.place % b.places != b.place)
        both.place += a.places;
    return both.place < both.places ? both : tl_every_index((range){0});
}

local_matrix tl_local_like(view like, axis rows, axis cols) {
    like.rows = tl_axis_length(rows);
    like.cols = tl_axis_length(cols);
    return (local_matrix){view_over(like.data, like, 1), rows, cols, NO_DEVICE};
}

local_matrix tl_local_in(view memory, int device, axis rows, axis cols) {
    view entries = view_block(memory, 0, 0, tl_axis_length(rows), tl_axis_length(cols));
    return (local_matrix){entries, rows, cols, device};
}

/* Narrows the axis, and returns the positions that are left. */
static range narrow(axis *a, range to) {
    range span = clipped(a->span, to);
    range positions = {position_of(*a, span.begin), position_of(*a, span.end)};
    a->span = span;
    return positions;
}

local_matrix tl_local_part(local_matrix m, range rows, range cols) {
    range down = narrow(&m.rows, rows), across = narrow(&m.cols, cols);
    m.entries = view_part(m.entries, down, across);
    return m;
}

static range indices_at(axis a, range positions) {
    return (range){tl_index_at(a, positions.begin), tl_index_at(a, positions.end - 1) + 1};
}

local_matrix tl_local_block(local_matrix m, range rows, range cols) {
    return tl_local_part(m, indices_at(m.rows, rows), indices_at(m.cols, cols));
}

/* The next run of `common`, the intersection of a and b: indices that are adjacent in both. */
static range run_from(axis common, axis a, axis b, int64_t from) {
    common.span = clipped(common.span, (range){from, common.span.end});
    int64_t begin = min64(tl_index_at(common, 0), common.span.end);
    bool whole = a.places == common.places && b.places == common.places;
    return (range){begin, whole ? common.span.end
                                : min64(common.span.end, round_down(begin, common.nb) + common.nb)};
}

local_matrix tl_diagonal_square(local_matrix m, int64_t from) {
    range run = run_from(tl_intersect(m.rows, m.cols), m.rows, m.cols, from);
    return tl_local_part(m, run, run);
}

/* Cuts both down to where their common entries start and end. False if they have none. */
static bool trim(local_matrix *to, local_matrix *from, run_pattern runs[2]) {
    const axis out[] = {to->rows, to->cols}, in[] = {from->rows, from->cols};
    range spans[2];
    for (int i = 0; i < 2; i++) {
        axis common = tl_intersect(out[i], in[i]);
        int64_t count = tl_axis_length(common);
        if (!count)
            return false;
        spans[i] = indices_at(common, (range){0, count});
        int64_t skipped = spans[i].begin % common.nb;
        /* The steps matter only where there is a second run, and are then less than n. */
        int64_t step = skipped + count > common.nb ? common.nb * common.places : 0;
        runs[i] = (run_pattern){(int)count, (int)common.nb, (int)skipped, .step = (int)step};
        runs[i].first = (int)spans[i].begin;
        runs[i].out_step = (int)(step / out[i].places);
        runs[i].in_step = (int)(step / in[i].places);
    }
    *to = tl_local_part(*to, spans[0], spans[1]);
    *from = tl_local_part(*from, spans[0], spans[1]);
    return true;
}

static void copy_block(job *j, int device, view to, view from, queue_id queue) {
    if (device == NO_DEVICE)
        tl_host_copy(j->graph.devices ? j->staging->copier : NULL, to, from, to.cols);
    else
        tl_submit_copy(&j->graph, device, queue, to, from);
}

static void copy_within(job *j, local_matrix to, local_matrix from, copy_runs_args how,
                        queue_id queue) {
    if (j->graph.status || !trim(&to, &from, how.runs))
        return;
    how.to = to.entries;
    how.from = from.entries;
    bool dense = view_bytes(how.to) == view_bytes(how.from) && how.to.rows == how.runs[0].count &&
                 how.to.cols == how.runs[1].count;
    if (dense && !how.lower)
        copy_block(j, to.device, how.to, how.from, queue);
    else if (to.device == NO_DEVICE)
        tl_host_copy_runs(&how);
    else
        tl_submit(&j->graph, to.device, queue, &(task){KERNEL_COPY_RUNS, .copy_runs = how});
}

/* Copies between two memories a run at a time, since a kernel reaches only its own device. */
static void copy_across(job *j, local_matrix to, local_matrix from) {
    const axis down = tl_intersect(to.rows, from.rows), across = tl_intersect(to.cols, from.cols);
    for (range cols = {0}; range_length(cols = run_from(across, to.cols, from.cols, cols.end));)
        for (range rows = {0}; range_length(rows = run_from(down, to.rows, from.rows, rows.end));)
            copy_block(j, to.device == NO_DEVICE ? from.device : to.device,
                       tl_local_part(to, rows, cols).entries,
                       tl_local_part(from, rows, cols).entries, QUEUE_FACTOR);
}

void tl_copy_common(job *j, local_matrix to, local_matrix from) {
    if (to.device == from.device)
        copy_within(j, to, from, (copy_runs_args){0}, QUEUE_FACTOR);
    else
        copy_across(j, to, from);
}

void tl_copy_common_lower(job *j, local_matrix to, local_matrix from, bool real_diagonal,
                          queue_id queue) {
    const range cols = clipped(from.cols.span, to.cols.span);
    const copy_runs_args how = {.lower = true, .real_diagonal = real_diagonal};
    copy_within(j, to, tl_local_part(from, cols, cols), how, queue);
    copy_within(j, to, tl_local_part(from, (range){cols.end, from.rows.span.end}, cols),
                (copy_runs_args){0}, queue);
}
