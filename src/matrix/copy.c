#include "matrix/copy.h"

#include "core/arena.h"
#include "core/tuning.h"
#include "runtime/peers.h"

/* A rectangle that one part holds. Starts as all zeros. */
typedef struct {
    range rows, cols;
    matrix entries;
} block;

static bool next_block(matrix m, int64_t widest, block *b) {
    if (!range_length(b->cols) || b->rows.end == m.shape.rows) {
        b->cols = tl_column_run(m, b->cols.end);
        b->cols.end = min64(b->cols.end, b->cols.begin + widest);
        b->rows.end = 0;
    }
    b->rows = tl_row_run(m, b->rows.end);
    b->entries = tl_submatrix(m, b->rows, b->cols);
    return !view_is_empty(b->entries.shape);
}

static bool crosses_diagonal(matrix m, int64_t diagonal) {
    return diagonal < m.shape.cols - 1;
}

static bool is_staged_into(matrix to, int64_t diagonal) {
    return to.place.kind == MEMORY_PAGEABLE ||
           (to.place.kind == MEMORY_PINNED && crosses_diagonal(to, diagonal));
}

static void count(const job *j, int device, tile_counter counter, view moved) {
    tl_count(j->graph.workers[device], counter, view_bytes(moved));
}

static void count_arrival(const job *j, int source, int target, view moved, queue_id queue) {
    if (queue == QUEUE_STORE) {
        count(j, source, TILE_COUNT_BYTES_STORED, moved);
    } else if (queue == QUEUE_LOAD) {
        count(j, target, TILE_COUNT_BYTES_LOADED, moved);
        if (j->reloading)
            count(j, target, TILE_COUNT_BYTES_RELOADED, moved);
    } else if (source != target) {
        count(j, source, TILE_COUNT_BYTES_SENT, moved);
        count(j, target, TILE_COUNT_BYTES_RECEIVED, moved);
    }
}

/* A piece of a pageable array, in its slot. It may go to several devices, so that all their links
 * work at once. Starts as all zeros. */
typedef struct {
    range rows, cols;
    view slot;
} staged_piece;

static bool stage_next(job *j, matrix from, int64_t diagonal, staged_piece *p) {
    if (!range_length(p->cols) || p->rows.end == from.shape.rows) {
        int64_t widest = tl_widest_copy(j->graph.workers[0]->backend, from.shape.type);
        if (!from.shape.row_major) /* or a slot's lines would be short */
            widest = min64(widest, max64(WIDEST_STAGED_PIECE, j->plan.nb));
        p->cols =
            (range){p->cols.end, min64(tl_strip_end(from, p->cols.end), p->cols.end + widest)};
        p->rows.end = 0;
    }
    p->rows = tl_row_run(from, p->rows.end);
    const view rest = tl_submatrix(from, p->rows, p->cols).shape;
    if (view_is_empty(rest) || j->graph.status)
        return false;
    p->rows.end = p->rows.begin + tl_slot_rows(&j->graph, rest);
    p->slot = tl_stage_in(j->staging, &j->graph, view_rows(rest, 0, range_length(p->rows)),
                          diagonal + p->rows.begin - p->cols.begin);
    return !j->graph.status;
}

static void upload(job *j, int device, view to, view from, bool counted) {
    tl_submit_copy(&j->graph, device, QUEUE_LOAD, to, from);
    if (counted)
        count_arrival(j, NO_DEVICE, device, to, QUEUE_LOAD);
}

static void gather(job *j, int device, view to, matrix from, queue_id queue) {
    task work = {KERNEL_GATHER,
                 .gather = {from.by_columns ? view_transpose(to) : to, .ld = from.shape.ld,
                            .block = from.block, .first = from.first, .deal = from.deal}};
    for (int part = 0; part < from.parts; part++) {
        work.gather.from[part] = from.data[part];
        count_arrival(j, part, device, tl_part(from, part), queue);
    }
    tl_submit(&j->graph, device, queue, &work);
}

static void send_blocks(job *j, const view to[], matrix from, queue_id queue) {
    const int64_t widest = tl_widest_copy(j->graph.workers[0]->backend, from.shape.type);
    for (block b = {0}; !j->graph.status && next_block(from, widest, &b);) {
        int source = tl_sole_device(b.entries);
        view targets[MAX_DEVICES] = {0};
        for (int d = 0; d < j->graph.devices; d++) {
            if (view_is_empty(to[d]))
                continue;
            targets[d] = view_part(to[d], b.rows, b.cols);
            if (source == NO_DEVICE)
                upload(j, d, targets[d], b.entries.shape, from.owner != OF_JOB);
        }
        if (source == NO_DEVICE)
            continue;
        int senders[MAX_DEVICES];
        tl_send(j->staging, &j->graph, source, tl_view(b.entries), targets, queue, senders);
        for (int d = 0; d < j->graph.devices; d++)
            count_arrival(j, senders[d], d, targets[d], queue);
    }
}

/* A device reads several blocks in one launch if it can, and is otherwise sent each. */
static void deliver(job *j, const view to[], matrix from, queue_id queue) {
    const bool gathers = from.mapped && !tl_is_in_strips(from) && tl_sole_part(from) < 0;
    view others[MAX_DEVICES] = {0};
    bool any = false;
    for (int d = 0; d < j->graph.devices; d++) {
        if (view_is_empty(to[d]))
            continue;
        if (gathers && tl_may_gather(&j->graph, d))
            gather(j, d, to[d], from, queue);
        else
            others[d] = to[d];
        any |= !view_is_empty(others[d]);
    }
    if (any)
        send_blocks(j, others, from, queue);
}

void tl_replicate(job *j, const view to[MAX_DEVICES], matrix from, queue_id queue) {
    if (from.place.kind != MEMORY_PAGEABLE) {
        deliver(j, to, from, queue);
        return;
    }
    for (staged_piece p = {0}; stage_next(j, from, from.shape.cols, &p);)
        for (int d = 0; d < j->graph.devices; d++)
            if (!view_is_empty(to[d]))
                upload(j, d, view_part(to[d], p.rows, p.cols), p.slot, true);
}

static void stage_to_devices(job *j, matrix to, matrix from, int64_t diagonal) {
    for (staged_piece p = {0}; stage_next(j, from, diagonal, &p);)
        for (block b = {0}; next_block(tl_submatrix(to, p.rows, p.cols), INT32_MAX, &b);)
            upload(j, tl_sole_device(b.entries), tl_view(b.entries),
                   view_part(p.slot, b.rows, b.cols), true);
}

static void to_devices(job *j, matrix to, matrix from, queue_id queue) {
    for (block b = {0}; next_block(to, INT32_MAX, &b);) {
        view targets[MAX_DEVICES] = {0};
        targets[tl_sole_device(b.entries)] = tl_view(b.entries);
        deliver(j, targets, tl_submatrix(from, b.rows, b.cols), queue);
    }
}

/* Writes only the lower triangle of a device array, by a kernel that reads only its own device. */
static void to_device_triangle(job *j, matrix to, matrix from) {
    int device = to.device;
    view source = tl_view(from), targets[MAX_DEVICES] = {0};
    if (tl_sole_device(from) == device) {
        count_arrival(j, device, device, source, QUEUE_STORE);
    } else {
        source = targets[device] =
            view_over(tl_workspace_at(j, device, tl_buffer(j, BUFFERS - 1)), source, LINE_STEP);
        tl_replicate(j, targets, from, QUEUE_STORE);
    }
    tl_submit(&j->graph, device, QUEUE_STORE,
              &(task){KERNEL_COPY_LOWER, .copy_lower = {.to = to.shape, .from = source}});
}

/* Copies from the devices to host memory, and returns the last task. */
static ticket to_host(job *j, view to, matrix from, bool counted) {
    ticket last = 0;
    for (block b = {0}; next_block(from, INT32_MAX, &b);) {
        int source = tl_sole_device(b.entries);
        view part = view_part(to, b.rows, b.cols);
        last = tl_submit_copy(&j->graph, source, QUEUE_STORE, part, tl_view(b.entries));
        if (counted)
            count_arrival(j, source, NO_DEVICE, part, QUEUE_STORE);
    }
    return last;
}

static bool keeps_other_triangle(matrix to, int64_t diagonal) {
    return to.owner == OF_CALLER && crosses_diagonal(to, diagonal);
}

int64_t tl_piece_rows(const job *j, matrix to, matrix from, int64_t diagonal) {
    view piece = to.shape;
    if (to.place.kind != MEMORY_PAGEABLE && keeps_other_triangle(to, diagonal))
        piece.rows = min64(piece.rows, piece.cols - diagonal);
    bool staged = is_staged_into(to, diagonal) || from.place.kind == MEMORY_PAGEABLE;
    return staged ? tl_slot_rows(&j->graph, piece) : piece.rows;
}

download tl_copy_piece(job *j, matrix to, matrix from, int64_t diagonal, queue_id queue) {
    if (j->graph.status)
        return (download){0};
    if (is_staged_into(to, diagonal)) {
        download d = {j->graph.next, 0,
                      to.shape,      tl_download_slot(j->staging, &j->graph, to.shape),
                      diagonal,      to.place.kind == MEMORY_PINNED};
        d.arrival = d.slot.data ? to_host(j, d.slot, from, true) : 0;
        return d;
    }
    tl_will_overwrite(j, to);
    if (to.place.kind == MEMORY_PINNED)
        to_host(j, to.shape, from, to.owner != OF_JOB);
    else if (keeps_other_triangle(to, diagonal))
        to_device_triangle(j, to, from);
    else if (from.place.kind == MEMORY_PAGEABLE)
        stage_to_devices(j, to, from, diagonal);
    else
        to_devices(j, to, from, queue);
    return (download){0};
}

static int copy_block_now(view to, view from, location device, int64_t diagonal, bool exactly) {
    selection current = {0};
    const backend *b = device.backend;
    int status = tl_select(&current, b, device.ordinal);
    if (!status && !exactly)
        status = b->copy_now(to, from);
    for (int64_t line = 0; exactly && line < view_lines(to) && !status; line++) {
        range along = view_lower_part(to, line, diagonal), one = {line, line + 1};
        range rows = to.row_major ? one : along, cols = to.row_major ? along : one;
        status = b->copy_now(view_part(to, rows, cols), view_part(from, rows, cols));
    }
    tl_selection_restore(&current);
    return status;
}

/* Whether `m` is really on a device. A host job's workspace only passes for device memory. */
static bool needs_device(matrix m) {
    return is_on_device(m.place) && m.place.backend;
}

/* Copies and waits. It needs no memory and no queue, so it serves when the devices have neither. */
static void copy_now(job *j, matrix to, matrix from, int64_t diagonal) {
    bool to_leads = to.parts > 1 || !needs_device(from);
    matrix leader = to_leads ? to : from;
    for (block b = {0}; !j->graph.status && next_block(leader, INT32_MAX, &b);) {
        matrix target = tl_submatrix(to, b.rows, b.cols);
        view source = tl_view(tl_submatrix(from, b.rows, b.cols));
        int64_t shifted = diagonal + b.rows.begin - b.cols.begin;
        location device = leader.place;
        if (!needs_device(leader)) {
            tl_host_copy(NULL, target.shape, source, shifted);
            continue;
        }
        device.backend->locate(tl_view(b.entries).data, &device.ordinal);
        tl_graph_check(&j->graph, copy_block_now(tl_view(target), source, device, shifted,
                                                 keeps_other_triangle(target, shifted)));
    }
}

/* The next columns. A pageable array's fit one slot, so that the host can take over after any. */
static range next_panel(const job *j, matrix to, matrix from, int64_t col, bool lower) {
    int64_t width = lower ? COPIED_PANEL : to.shape.cols;
    if (to.place.kind == MEMORY_PAGEABLE)
        width =
            max64(1, j->slot_bytes / element_size(to.shape.type) / (to.shape.rows - lower * col));
    else if (lower && keeps_other_triangle(to, 0))
        width = min64(min64(width, j->plan.nb), range_length(tl_row_run(from, col)));
    return (range){col, min64(to.shape.cols, col + width)};
}

typedef struct {
    download pending[SLOTS];
    int64_t reached[SLOTS], started, finished, written;
} pipeline;

static void finish_oldest(job *j, pipeline *p) {
    int64_t oldest = p->finished++ % SLOTS;
    if (tl_download_finish(j->staging, &j->graph, &p->pending[oldest]))
        p->written = p->reached[oldest];
}

static void copy_panel(job *j, pipeline *p, matrix to, matrix from, range cols, bool lower) {
    queue_id queue = to.owner == OF_CALLER || !is_on_device(to.place) ? QUEUE_STORE
                     : from.owner == OF_JOB                           ? QUEUE_BULK
                                                                      : QUEUE_LOAD;
    for (range rows = {0, lower ? cols.begin : 0}; rows.end < to.shape.rows;) {
        rows = (range){rows.end, to.shape.rows};
        int64_t diagonal = lower ? rows.begin - cols.begin : range_length(cols);
        if (queue == QUEUE_STORE)
            rows.end = rows.begin + tl_piece_rows(j, tl_submatrix(to, rows, cols), from, diagonal);
        if (rows.end < to.shape.rows)
            tl_will_overwrite(j, to);
        if (p->started - p->finished == SLOTS)
            finish_oldest(j, p);
        p->reached[p->started % SLOTS] = rows.end < to.shape.rows ? cols.begin : cols.end;
        p->pending[p->started++ % SLOTS] = tl_copy_piece(
            j, tl_submatrix(to, rows, cols), tl_submatrix(from, rows, cols), diagonal, queue);
    }
}

static int64_t copy_within_strip(job *j, matrix to, matrix from, bool lower) {
    if (!j->graph.devices || (!is_on_device(to.place) && !is_on_device(from.place))) {
        copy_now(j, to, from, lower ? 0 : to.shape.cols);
        return j->graph.status ? 0 : to.shape.cols;
    }
    pipeline p = {0};
    for (range cols = {0}; to.shape.rows && cols.end < to.shape.cols && !j->graph.status;) {
        cols = next_panel(j, to, from, cols.end, lower);
        copy_panel(j, &p, to, from, cols, lower);
    }
    while (p.finished < p.started)
        finish_oldest(j, &p);
    return p.written;
}

static range next_strip(matrix a, matrix b, int64_t col) {
    return (range){col, min64(tl_strip_end(a, col), tl_strip_end(b, col))};
}

int64_t tl_copy(job *j, matrix to, matrix from, bool lower) {
    if (!tl_is_in_strips(to) && !tl_is_in_strips(from))
        return copy_within_strip(j, to, from, lower);
    int64_t written = 0;
    for (range cols = {0}; cols.end < to.shape.cols && !j->graph.status;) {
        cols = next_strip(to, from, cols.end);
        for (range rows = {0, lower ? cols.begin : 0}; rows.end < to.shape.rows;) {
            rows = next_strip(tl_transpose(to), tl_transpose(from), rows.end);
            if (rows.end < to.shape.rows)
                tl_will_overwrite(j, to);
            written = cols.begin + copy_within_strip(j, tl_submatrix(to, rows, cols),
                                                     tl_submatrix(from, rows, cols), lower);
        }
    }
    return written;
}

void tl_copy_diagonal(job *j, view to, matrix from) {
    for (range run = {0}; run.end < to.rows;) {
        run = tl_diagonal_run(from, run.end);
        matrix square = tl_submatrix(from, run, run);
        matrix diagonal = tl_array(view_diagonal(tl_view(square)), from.place);
        diagonal.device = tl_sole_device(square);
        tl_copy(j, tl_unstaged(view_rows(to, run.begin, range_length(run))), diagonal, false);
    }
    tl_await_view(&j->graph, to);
}

view tl_copy_as_stored(job *j, int device, queue_id queue, view to, view from, double alpha,
                       portion take) {
    from.conjugate = false;
    tl_submit(&j->graph, device, queue,
              &(task){KERNEL_ADD, .add = {to, from, {alpha, 0}, take, .overwrite = true}});
    return to;
}
