#include "distributed/share.h"

#include "core/arena.h"
#include "core/clock.h"
#include "core/tuning.h"
#include "matrix/copy.h"

range tl_block_column(const grid_rank *r, int64_t col) {
    int64_t width = r->width * (r->nb > r->width ? 1 : r->comm.places[ALONG_COLS]);
    width *= r->job->plan.devices ? 1 : GRID_HOST_WIDENING;
    return (range){round_down(col, width), min64(r->n, round_down(col, width) + width)};
}

static int64_t index_of(const grid_rank *r, int64_t col) {
    return col / tl_block_column(r, 0).end;
}

static local_matrix given_column(const grid_rank *r, int64_t col) {
    range cols = tl_block_column(r, col);
    return tl_local_part(r->a, (range){cols.begin, r->n}, cols);
}

static void reserve_slots(const grid_rank *r, bool streams, view slots[COLUMN_SLOTS]) {
    const view a = r->a.entries;
    int64_t cols = streams || r->job->plan.devices > 1 ? min64(r->width, a.cols) : 0;
    for (int i = 0; i < COLUMN_SLOTS; i++)
        slots[i] = tl_reserve_view(r->job, a, cols ? a.rows : 0, cols);
}

/* Places block columns from the last back to `first`, while they fit. Sets `first` to the first
 * that did, and returns the job's bytes. `list` may be NULL. */
static int64_t place_columns(const grid_rank *r, int64_t *first, int64_t budget,
                             local_matrix *list) {
    const job *j = r->job;
    arena memory[MAX_DEVICES];
    int64_t bytes = j->reserved, col = r->n;
    for (int d = 0; d < j->plan.devices; d++)
        memory[d] = (arena){j->workspace[d], j->reserved};
    while (col > *first) {
        local_matrix column = given_column(r, col - 1);
        column.device = (int)(index_of(r, col - 1) % j->plan.devices);
        column.entries = arena_matrix(&memory[column.device], column.entries);
        if (memory[column.device].used > budget)
            break;
        bytes = max64(bytes, memory[column.device].used);
        col = column.cols.span.begin;
        if (list)
            list[index_of(r, col)] = column;
    }
    *first = col;
    return bytes;
}

int64_t tl_plan_share(grid_rank *r, int64_t budget) {
    job *j = r->job;
    const int64_t reserved = j->reserved;
    int64_t bytes = reserved;
    r->streamed = 0;
    for (int streams = 0; j->plan.devices && streams <= (r->streamed > 0); streams++) {
        j->reserved = reserved;
        reserve_slots(r, streams, (view[COLUMN_SLOTS]){0});
        r->streamed = 0;
        bytes = place_columns(r, &r->streamed, budget, NULL);
    }
    j->plan.out_of_core = r->streamed > 0;
    return bytes;
}

share tl_open_share(grid_rank *r) {
    share s = {r, .loaded = r->device == NO_DEVICE ? r->n : r->streamed};
    if (r->device != NO_DEVICE) {
        reserve_slots(r, r->streamed > 0, s.slots);
        place_columns(r, &(int64_t){r->streamed}, unlimited, r->block_columns);
    }
    return s;
}

/* Cuts out piece `index` of `m`, and returns whether it is the last. Each piece fills a staging
 * slot with lines as long as can be. */
static bool cut_piece(const grid_rank *r, local_matrix m, int64_t index, local_matrix *piece) {
    const view v = m.entries;
    *piece = m;
    if (view_is_empty(v) || r->a.device != NO_DEVICE)
        return true;
    int64_t room = r->job->slot_bytes / element_size(v.type),
            length = v.row_major ? v.cols : v.rows;
    int64_t step = min64(length, room), in_line = ceil_div(length, step), height = room / step;
    range along = {index % in_line * step, min64(length, (index % in_line + 1) * step)};
    range lines = {index / in_line * height, min64(view_lines(v), (index / in_line + 1) * height)};
    *piece = v.row_major ? tl_local_block(m, lines, along) : tl_local_block(m, along, lines);
    return along.end == length && lines.end == view_lines(v);
}

/* Loads piece `index`, and returns whether it is the last. */
static bool load_piece(grid_rank *r, local_matrix to, int64_t index) {
    local_matrix piece;
    bool last = cut_piece(r, to, index, &piece);
    tl_load_local(r, to.device, piece.entries,
                  tl_local_part(r->a, piece.rows.span, piece.cols.span).entries);
    return last || r->job->graph.status;
}

static void load_next_piece(share *s) {
    local_matrix column = s->rank->block_columns[index_of(s->rank, s->loaded)];
    if (load_piece(s->rank, column, s->pieces_loaded++)) {
        s->loaded = column.cols.span.end;
        s->pieces_loaded = 0;
    }
}

static void start_downloads(share *s) {
    job *j = s->rank->job;
    while (s->started < s->queued && s->downloads_started - s->downloads_ended < SLOTS) {
        local_matrix piece;
        bool last =
            cut_piece(s->rank, s->stores[s->started % QUEUED_STORES], s->pieces_started++, &piece);
        view slot = tl_download_slot(j->staging, &j->graph, piece.entries);
        tl_submit_copy(&j->graph, piece.device, QUEUE_STORE, slot, piece.entries);
        tl_count(j->graph.workers[piece.device], TILE_COUNT_BYTES_STORED, view_bytes(slot));
        int64_t at = s->downloads_started++ % SLOTS;
        s->downloads[at].entries = (local_matrix){slot, piece.rows, piece.cols, NO_DEVICE};
        s->downloads[at].ends_store = last;
        s->started += last;
        s->pieces_started *= !last;
    }
}

/* Ends the oldest download. Returns false if there is none, or if it is late and not `waiting`. */
static bool end_download(share *s, bool waiting) {
    job *j = s->rank->job;
    const int64_t at = s->downloads_ended % SLOTS;
    start_downloads(s);
    const local_matrix arrived = s->downloads[at].entries;
    if (s->downloads_ended == s->downloads_started ||
        !(waiting || tl_view_is_free(&j->graph, arrived.entries)))
        return false;
    tl_await_view(&j->graph, arrived.entries);
    double begin = seconds_now();
    tl_copy_common_lower(j, s->rank->a, arrived, s->real_diagonal, QUEUE_STORE);
    tl_trace_span(j->graph.trace, TILE_DEVICE_HOST, 0, "stage out",
                  (int64_t[]){arrived.entries.rows, arrived.entries.cols, 0}, begin, seconds_now());
    s->ended += s->downloads[at].ends_store;
    s->downloads_ended++;
    start_downloads(s);
    return true;
}

static void end_stores(share *s, int64_t count) {
    while (s->ended < count)
        end_download(s, true);
}

/* Loads come first, since the devices starve without them. */
bool tl_advance_share(share *s) {
    job *j = s->rank->job;
    if (s->loaded == s->rank->n || tl_upload_would_wait(j->staging, &j->graph))
        return end_download(s, false);
    load_next_piece(s);
    return true;
}

void tl_close_share(share *s) {
    end_stores(s, s->queued);
}

bool tl_is_loaded(const share *s, int64_t col) {
    return col < s->loaded;
}

static bool overlap(range a, range b) {
    return a.begin < b.end && b.begin < a.end;
}

/* `like`'s place in the next slot, once no store is left that reads the slot or writes `like`. */
static local_matrix take_slot(share *s, local_matrix like) {
    const view slot = s->slots[s->slots_taken++ % COLUMN_SLOTS];
    for (int64_t i = s->queued - 1; i >= s->ended; i--) {
        const local_matrix *store = &s->stores[i % QUEUED_STORES];
        if (store->entries.data == slot.data || (overlap(store->cols.span, like.cols.span) &&
                                                 overlap(store->rows.span, like.rows.span)))
            end_stores(s, i + 1);
    }
    return tl_local_in(slot, 0, like.rows, like.cols);
}

local_matrix tl_acquire_blank_part(share *s, range rows, range cols) {
    const grid_rank *r = s->rank;
    if (r->device == NO_DEVICE)
        return tl_local_part(r->a, rows, cols);
    if (cols.begin < r->streamed)
        return take_slot(s, tl_local_part(given_column(r, cols.begin), rows, cols));
    while (!tl_is_loaded(s, cols.begin))
        load_next_piece(s);
    return tl_local_part(r->block_columns[index_of(r, cols.begin)], rows, cols);
}

local_matrix tl_acquire_part(share *s, range rows, range cols) {
    local_matrix part = tl_acquire_blank_part(s, rows, cols);
    for (int64_t i = 0; cols.begin < s->rank->streamed && !load_piece(s->rank, part, i);)
        i++;
    return part;
}

void tl_release_part(share *s, local_matrix part, bool finished) {
    const grid_rank *r = s->rank;
    if (r->device == NO_DEVICE || view_is_empty(part.entries) ||
        !(finished || part.cols.span.begin < r->streamed))
        return;
    if (r->a.device != NO_DEVICE) {
        tl_copy_common_lower(r->job, r->a, part, s->real_diagonal, QUEUE_STORE);
        return;
    }
    end_stores(s, s->queued + 1 - QUEUED_STORES);
    s->stores[s->queued++ % QUEUED_STORES] = part;
    start_downloads(s);
}

local_matrix tl_on_first_device(share *s, local_matrix part) {
    if (part.device <= 0)
        return part;
    local_matrix copy = take_slot(s, part);
    tl_replicate(s->rank->job, (view[MAX_DEVICES]){copy.entries},
                 tl_held_by(part.entries, part.device), QUEUE_FACTOR);
    return copy;
}
