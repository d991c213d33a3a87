/* Moves columns between the caller's envelope and a front. A host array's pass through a slot and a
 * buffer in their own layout, so that the host only copies lines, and the device transposes. They
 * return in whole columns, after any of which the host can take over. */
#include "blas/front.h"

#include "matrix/envelope_copy.h"

#include <string.h>

enum { IN, OUT };

static const queue_id queues[] = {[IN] = QUEUE_LOAD, [OUT] = QUEUE_STORE};
static const location on_host = {MEMORY_PAGEABLE, NULL, 0};

static bool is_staged(const front *f) {
    return tl_is_staged(f->job, f->stored);
}

/* The columns that pass through a buffer together, from `col` to the right, or else up to it. */
static range chunk_of(const front *f, range panel, int64_t col, bool leftwards) {
    const pattern *p = &f->dense.pattern;
    if (!tl_is_buffered(f))
        return panel;
    if (!leftwards)
        return (range){col,
                       min64(min64(panel.end, pattern_block_end(p, col)), col + f->plan.chunk)};
    const int64_t block = p->block && col <= p->n ? round_down(col - 1, p->block) : 0;
    return (range){max64(max64(panel.begin, block), col - f->plan.chunk), col};
}

static view diagonals_of(const envelope *e, range cols) {
    return tl_sheared(e, cols.begin, cols.begin, DOWN, ALONG_DIAGONAL,
                      (view){.rows = e->pattern.kd + 1,
                             .cols = range_length(cols),
                             .row_major = is_by_diagonals(e)});
}

/* Copies between the front and `other`, which is on the same device. */
static void exchange(const front *f, const envelope *other, range cols, int way) {
    const envelope *to = way == IN ? &f->dense : other, *from = way == IN ? other : &f->dense;
    if (!is_by_diagonals(other)) {
        tl_copy_envelope(f->job, to, from, cols, queues[way]);
        return;
    }
    view entries = diagonals_of(from, cols);
    entries.conjugate = f->flips;
    tl_submit(
        &f->job->graph, 0, queues[way],
        &(task){KERNEL_ADD, .add = {diagonals_of(to, cols), entries, ONE, .overwrite = true}});
}

/* Copies a chunk between a slot and that way's buffer. */
static ticket cross_bus(const front *f, char *slot, range cols, int way) {
    graph *g = &f->job->graph;
    const int64_t bytes = tl_packed_bytes(f->stored, cols);
    const view staged = view_of_bytes(slot, bytes), buffer = view_of_bytes(f->buffers[way], bytes);
    tl_count(g->workers[0], way == IN ? TILE_COUNT_BYTES_LOADED : TILE_COUNT_BYTES_STORED, bytes);
    return tl_submit_copy(g, 0, queues[way], way == IN ? buffer : staged,
                          way == IN ? staged : buffer);
}

static void load_chunk(const front *f, range cols) {
    job *j = f->job;
    const envelope buffer = tl_packed_columns(f->stored, cols, f->buffers[IN], f->dense.place);
    if (is_staged(f)) {
        char *slot = tl_upload_slot(j->staging, &j->graph);
        if (j->graph.status)
            return;
        const envelope staged = tl_packed_columns(f->stored, cols, slot, on_host);
        tl_copy_envelope(j, &staged, f->stored, cols, QUEUE_LOAD);
        cross_bus(f, slot, cols, IN);
    } else if (tl_is_buffered(f)) {
        tl_copy_envelope(j, &buffer, f->stored, cols, QUEUE_LOAD);
    }
    exchange(f, tl_is_buffered(f) ? &buffer : f->stored, cols, IN);
}

/* The address past the last entry of the columns before `end`. */
static char *end_of_columns(const front *f, int64_t end) {
    const range last = {end - 1, end};
    const int64_t reach = end ? pattern_reach(&f->dense.pattern, last) : 0;
    return end ? tl_rectangle(&f->dense, (range){reach - 1, reach}, last).data +
                     element_size(f->dense.type)
               : f->band;
}

/* Sets what lies beside the pattern to zero. A factorization's panel is too wide to be a dense
 * block, so there it clears all the memory that the panel adds. */
static void clear_beside(const front *f, const front_panel *p) {
    const range rows = {p->cols.begin, p->below[0].end};
    view beside = {0};
    if (f->kind == FRONT_OF_FACTOR && p->cols.begin < f->dense.pattern.n) {
        char *begin = end_of_columns(f, p->cols.begin);
        beside = view_of_bytes(begin, end_of_columns(f, p->cols.end) - begin);
    } else if (pattern_first(&f->dense.pattern, rows.end - 1) > p->cols.begin) {
        beside = tl_rectangle(&f->dense, rows, p->cols);
    }
    tl_submit(&f->job->graph, 0, QUEUE_LOAD, &(task){KERNEL_ZERO, .zero = beside});
}

void tl_load_panel(front *f, const front_panel *p, range kept) {
    job *j = f->job;
    if (j->graph.status)
        return;
    tl_slide_front(f, p->cols, kept);
    if (tl_is_direct_panel(f, p))
        return;
    clear_beside(f, p);
    for (range cols = {0, p->cols.begin}; cols.end < p->cols.end && !j->graph.status;) {
        cols = chunk_of(f, p->cols, cols.end, false);
        load_chunk(f, cols);
    }
}

/* A panel's info travels at the end of each of its slots. */
static view info_in(const front *f, char *slot) {
    return view_of_int(slot + f->job->slot_bytes - sizeof(int));
}

static void finish_oldest_store(front *f) {
    job *j = f->job;
    const front_store *s = &f->stores[f->stores_finished++ % SLOTS];
    if (!tl_job_ok(j) || !tl_await(&j->graph, s->arrival))
        return;
    const envelope staged = tl_packed_columns(f->stored, s->cols, s->slot, on_host);
    tl_copy_envelope(j, f->stored, &staged, s->cols, QUEUE_STORE);
    j->done.columns += range_length(s->cols);
    int info = 0;
    if (f->infos)
        memcpy(&info, info_in(f, s->slot).data, sizeof info);
    if (info <= s->cols.end)
        j->info = j->done.info = info;
}

static void start_store(front *f, range cols) {
    job *j = f->job;
    if (f->stores_started - f->stores_finished == SLOTS)
        finish_oldest_store(f);
    char *slot = tl_download_slot(j->staging, &j->graph, view_of_bytes(NULL, 1)).data;
    if (!tl_job_ok(j))
        return;
    if (f->infos)
        tl_submit_copy(&j->graph, 0, QUEUE_STORE, info_in(f, slot), view_of_int(tl_front_info(f)));
    f->stores[f->stores_started++ % SLOTS] =
        (front_store){cols, slot, cross_bus(f, slot, cols, OUT)};
}

static void store_chunk(front *f, range cols) {
    const envelope buffer = tl_packed_columns(f->stored, cols, f->buffers[OUT], f->dense.place);
    exchange(f, tl_is_buffered(f) ? &buffer : f->stored, cols, OUT);
    if (is_staged(f))
        start_store(f, cols);
    else if (tl_is_buffered(f))
        tl_copy_envelope(f->job, f->stored, &buffer, cols, QUEUE_STORE);
}

void tl_store_panel(front *f, const front_panel *p) {
    job *j = f->job;
    const bool leftwards = f->kind == FRONT_OF_HERMITIAN;
    j->spoiled |= is_on_device(f->stored->place);
    for (range left = p->cols; !tl_is_direct_panel(f, p) && range_length(left) && tl_job_ok(j);) {
        const range cols = chunk_of(f, left, leftwards ? left.end : left.begin, leftwards);
        store_chunk(f, cols);
        left = leftwards ? (range){left.begin, cols.begin} : (range){cols.end, left.end};
    }
    if (f->infos && !j->graph.devices)
        j->info = *tl_front_info(f);
    f->panels += is_staged(f);
}

void tl_read_back(job *j, void *to, void *from, int64_t bytes) {
    const view arrived = view_of_bytes(tl_host_workspace(j, bytes), bytes);
    tl_submit_copy(&j->graph, 0, QUEUE_STORE, arrived, view_of_bytes(from, bytes));
    if (!j->graph.status && (!j->graph.devices || tl_await_view(&j->graph, arrived)))
        memcpy(to, arrived.data, (size_t)bytes);
}

void tl_close_front(front *f) {
    job *j = f->job;
    while (f->stores_finished < f->stores_started)
        finish_oldest_store(f);
    if (f->infos && !is_staged(f) && !j->async_info)
        tl_read_back(j, &j->info, tl_front_info(f), sizeof j->info);
}
