/* Cholesky in groups of panels. Within a group it is left-looking, at high priority, and each panel
 * takes four steps of messages. Meanwhile the group before updates all later columns, in products
 * as deep as a group is wide. So the lookahead is a group.
 *
 *     factor, solve     | p0 p1 p2 p3 | p4 p5 p6 p7    | p8 ...
 *     bulk                            | -= p0 .. p3    | -= p4 .. p7
 *
 * Every entry of L is computed by exactly one rank, so ranks whose arithmetic differs still make
 * one consistent factor. */
#include "blas/tile.h"
#include "core/arena.h"
#include "core/clock.h"
#include "core/tuning.h"
#include "distributed/moves.h"
#include "distributed/share.h"
#include "distributed/update.h"

typedef struct {
    grid_rank *rank;
    share share;
    /* For even and odd groups: L in this rank's rows, and in the rows that match its columns. */
    view groups[2][2];
    packed_storage packed[2][2];
    view scales[2], info;

    range source, backlog; /* the last finished group, and the columns that await its update */
    ticket updates[GRID_UPDATES_AHEAD];
    int64_t updates_made;
    int64_t next_updated; /* the next panel has the updates of its group's columns before this */
    int found;            /* the first bad pivot that this rank is known to have met */
} factorization;

/* The last copy of a group that the rank keeps. On a square grid's diagonal it needs only one,
 * since the rows that match its columns are its own. */
static scope last_copy(const grid_rank *r) {
    const communicator *c = &r->comm;
    bool same = c->places[ALONG_ROWS] == c->places[ALONG_COLS] &&
                c->place[ALONG_ROWS] == c->place[ALONG_COLS];
    return same ? ALONG_ROWS : ALONG_COLS;
}

static void reserve(factorization *f) {
    grid_rank *r = f->rank;
    job *j = r->job;
    const view a = r->a.entries;
    for (scope along = ALONG_ROWS; along <= last_copy(r); along++) {
        int64_t rows = along == ALONG_ROWS ? a.rows : a.cols;
        for (int parity = 0; parity < 2; parity++) {
            f->groups[parity][along] = tl_reserve_view(j, a, rows, r->depth);
            /* Products may read a few rows past those that they use. */
            f->packed[parity][along] =
                tl_reserve_packed(j, round_up(rows, LINE_STEP) + LINE_STEP, r->depth);
        }
        const view scales = tl_scales_shape(j, rows);
        f->scales[along] = tl_reserve_view(j, scales, rows, scales.cols);
    }
    f->info = view_of_int(tl_workspace_at(j, 0, tl_reserve(j, sizeof(int))));
}

/* Returns the job's bytes with groups of so many panels. */
static int64_t plan_with(grid_rank *r, int64_t panels, int64_t reserved, int64_t budget) {
    r->job->reserved = reserved;
    r->depth = panels * r->width;
    reserve(&(factorization){.rank = r});
    return tl_plan_share(r, budget);
}

/* When memory is short, packed groups get shallower, and then this returns `impossible`. Without
 * packing the lookahead goes first, and last the columns' stay on the devices. Each group then
 * costs the streamed ones a round trip, so groups get deeper. */
int64_t tl_plan_grid_potrf(grid_rank *r, int64_t budget) {
    job *j = r->job;
    const int64_t reserved = j->reserved, most = max64(1, r->n / r->width / GRID_FEWEST_GROUPS);
    const int64_t usual = j->plan.devices ? min64(most, max64(1, GRID_DEPTH / r->width)) : 1;
    const bool packs = tl_job_packs(j);
    const int64_t deepest = packs ? max64(usual, min64(most, GRID_PACKED_DEPTH / r->width)) : usual;
    const int64_t fewest = packs ? min64(usual, ceil_div(GRID_SHALLOWEST_PACKED, r->width)) : 1;
    int64_t bytes = plan_with(r, deepest, reserved, budget);
    for (int64_t panels = deepest; panels > fewest && (bytes > budget || r->streamed);) {
        panels = max64(fewest, panels / 2);
        bytes = plan_with(r, panels, reserved, budget);
    }
    if (packs)
        return r->streamed ? impossible : bytes;
    for (int64_t panels = min64(most, GRID_STREAMED_DEEPENING * usual); panels && r->streamed;
         panels -= max64(1, panels / 8))
        if ((bytes = plan_with(r, panels, reserved, budget)) <= budget)
            break;
    return bytes;
}

static range group_of(const grid_rank *r, int64_t col) {
    int64_t begin = round_down(col, r->depth);
    return (range){begin, min64(r->n, begin + r->depth)};
}

/* A device's copy of the group that has `col`, or the host's for NO_DEVICE. */
static local_matrix group_on(const factorization *f, int device, scope along, int64_t col) {
    const grid_rank *r = f->rank;
    along = along == ALONG_ROWS ? along : last_copy(r);
    view memory = tl_peer_view(r->job, f->groups[col / r->depth % 2][along], (int)max64(device, 0));
    return tl_local_in(memory, device, tl_own_indices(r, along, (range){0, r->n}),
                       tl_every_index(group_of(r, col)));
}

static local_matrix factor_on(const factorization *f, int device, scope along, range rows,
                              range cols) {
    return tl_local_part(group_on(f, device, along, cols.begin), rows, cols);
}

/* Where the rank keeps those of these rows that it has. */
static range own_positions(const grid_rank *r, scope along, range rows) {
    return (range){tl_axis_length(tl_own_indices(r, along, (range){0, rows.begin})),
                   tl_axis_length(tl_own_indices(r, along, (range){0, rows.end}))};
}

static packed_operand packed_on(const factorization *f, int device, scope along, range rows,
                                range cols) {
    const grid_rank *r = f->rank;
    if (!tl_job_packs(r->job))
        return (packed_operand){0};
    along = along == ALONG_ROWS ? along : last_copy(r);
    local_matrix whole = group_on(f, device, along, cols.begin);
    view scales = tl_peer_view(r->job, f->scales[along], device);
    packed_operand p =
        tl_place_packed_on(r->job, f->packed[cols.begin / r->depth % 2][along],
                           tl_held_by(whole.entries, device), tl_held_by(scales, device));
    int64_t first = whole.cols.span.begin;
    return tl_packed_part(p, own_positions(r, along, rows),
                          (range){cols.begin - first, cols.end - first});
}

static void load_scales(factorization *f) {
    grid_rank *r = f->rank;
    job *j = r->job;
    for (scope along = ALONG_ROWS; along <= last_copy(r) && tl_job_packs(j); along++) {
        const axis own = tl_own_indices(r, along, (range){0, r->n});
        const int64_t count = tl_axis_length(own);
        double *values = tl_host_workspace(j, view_bytes(f->scales[along]));
        if (!values)
            return;
        for (int64_t i = 0; i < count; i++)
            values[i] = r->diagonal_of_a[tl_index_at(own, i)];
        const view scales = view_packed(values, ELEMENT_D, count, f->scales[along].cols);
        tl_scales_of_diagonal(j, scales);
        for (int d = 0; d < j->graph.devices; d++)
            tl_submit_copy(&j->graph, d, QUEUE_LOAD, tl_peer_view(j, f->scales[along], d), scales);
    }
}

/* c -= L(rows, k) L(cols, k)^H */
static void subtract(const factorization *f, local_matrix c, range k, queue_id queue) {
    const grid_rank *r = f->rank;
    const range rows = c.rows.span, cols = c.cols.span;
    const bool packed = queue != QUEUE_FACTOR && tl_job_packs(r->job);
    for (range sum = {0, k.begin}; sum.end < k.end && !view_is_empty(c.entries);) {
        sum = (range){sum.end, packed ? k.end : tl_end_of_sum((range){sum.end, k.end}, r->width)};
        packed_operand left = packed_on(f, c.device, ALONG_ROWS, rows, sum);
        packed_operand right = packed_on(f, c.device, ALONG_COLS, cols, sum);
        tl_update_lower(r, c, factor_on(f, c.device, ALONG_ROWS, rows, sum),
                        factor_on(f, c.device, ALONG_COLS, cols, sum),
                        (product){.alpha = -1,
                                  .queue = queue,
                                  .a_packed = packed ? &left : NULL,
                                  .b_packed = packed ? &right : NULL});
    }
}

/* The columns to update next. A device computes their whole top square, so width wastes work. */
static range next_columns(const factorization *f) {
    const grid_rank *r = f->rank;
    const int64_t own = tl_job_packs(r->job) ? GRID_PACKED_COLUMNS : GRID_UPDATE_COLUMNS;
    const int64_t widest = round_up(own, r->nb) * r->comm.places[ALONG_COLS];
    range cols = {f->backlog.begin, tl_block_column(r, f->backlog.begin).end};
    if (r->device != NO_DEVICE)
        cols.end = min64(cols.end, round_down(cols.begin, widest) + widest);
    if (cols.begin < f->source.end + r->depth) /* the next group waits for these */
        cols.end = min64(cols.end, f->source.end + r->depth);
    return cols;
}

static void update_next(factorization *f) {
    grid_rank *r = f->rank;
    const range cols = next_columns(f);
    local_matrix c = tl_acquire_part(&f->share, (range){cols.begin, r->n}, cols);
    subtract(f, c, f->source, tl_bulk(f->updates_made));
    f->updates[f->updates_made++ % GRID_UPDATES_AHEAD] = max64(0, r->job->graph.next - 1);
    tl_release_part(&f->share, c, false);
    f->backlog.begin = cols.end;
}

/* Submits one update, or else loads or stores a piece, while the rank waits. The graph remembers
 * only so many tasks, so a long queue of updates would hold up the panels. */
static bool work_ahead(void *argument) {
    factorization *f = argument;
    if (!range_length(f->backlog) || !tl_is_loaded(&f->share, f->backlog.begin) ||
        !tl_finished(&f->rank->job->graph, f->updates[f->updates_made % GRID_UPDATES_AHEAD]))
        return tl_advance_share(&f->share);
    update_next(f);
    return true;
}

static void start_group(factorization *f, int64_t col) {
    for (double since = seconds_now(); range_length(f->backlog);)
        tl_idle(&f->rank->comm, &since);
    f->source = group_of(f->rank, col - 1);
    f->backlog = (range){col, f->rank->n};
}

/* Rows of a panel, with the updates of earlier groups and those of its own group's columns `k`. */
static local_matrix updated_part(factorization *f, range rows, range panel, range k,
                                 queue_id queue) {
    while (range_length(f->backlog) && f->backlog.begin < panel.end)
        update_next(f);
    local_matrix column = tl_acquire_part(&f->share, rows, panel);
    subtract(f, column, k, queue);
    return column;
}

/* Gives the next panel all but the newest of its updates, while this one is factored. */
static void look_ahead(factorization *f, range panel) {
    const grid_rank *r = f->rank;
    const range group = group_of(r, panel.begin);
    if (panel.begin == group.begin || panel.end == group.end || panel.end < r->streamed)
        return;
    updated_part(f, (range){panel.end, r->n}, tl_grid_panel(r, panel.end),
                 (range){group.begin, panel.begin}, QUEUE_SOLVE);
    f->next_updated = panel.begin;
}

/* Leaves L(j:, j) in the first device's copies of the group. */
static void factor_panel(factorization *f, range panel) {
    grid_rank *r = f->rank;
    const range below = {panel.end, r->n};
    const range k = {max64(f->next_updated, group_of(r, panel.begin).begin), panel.begin};
    const local_matrix by_rows = group_on(f, r->device, ALONG_ROWS, panel.begin);
    const local_matrix by_cols = group_on(f, r->device, ALONG_COLS, panel.begin);

    /* 1. The diagonal block goes ahead to one rank, for L(j, j) = chol(A(j, j)). */
    const move diagonal = tl_diagonal_to_root(
        r, tl_on_first_device(&f->share, updated_part(f, panel, panel, k, QUEUE_FACTOR)), panel);
    const local_matrix block = diagonal.to;
    tl_gather_diagonal_block(r, &diagonal);
    if (diagonal.root == r->comm.place[WHOLE_GRID])
        tl_tile_potrf(r->job, 0, QUEUE_SOLVE, block.entries, (void *)f->info.data, panel.begin);

    /* 2. Meanwhile the rest is updated, and each rank gets all columns of its slice of the rows. */
    const local_matrix column =
        tl_on_first_device(&f->share, updated_part(f, below, panel, k, QUEUE_FACTOR));
    tl_move(r, &(move){below, panel, LIKE_A, SLICED, column, .to = by_rows}, 1);

    /* 3. L(j, j) goes to all, for L(j+1:, j) = A(j+1:, j) L(j, j)^-H. */
    tl_diagonal_to_all(r, &diagonal);
    tl_tile_trsm(r->job, 0, QUEUE_FACTOR, block.entries,
                 tl_local_part(by_rows, tl_own_slice(r, below), panel).entries);
    tl_copy_common(r->job, by_rows, block);
    look_ahead(f, panel);

    /* 4. Each slice goes straight to the ranks that have its rows, or columns that match them. */
    const move spread[] = {
        {below, panel, SLICED, BY_GRID_ROWS, by_rows, .to = by_rows},
        {below, panel, SLICED, BY_GRID_COLS, by_rows, by_cols, .from_other_rows = true}};
    tl_move(r, spread, 2);
    if (last_copy(r) == ALONG_COLS)
        tl_copy_common(r->job, by_cols, tl_local_part(by_rows, below, panel));
}

/* Each rank guards its own entries, and so ranks may come to different arithmetics. */
static void guard(const factorization *f, range panel) {
    const grid_rank *r = f->rank;
    const range later = {panel.end, r->n};
    panel_rows sides[2];
    for (scope along = ALONG_ROWS; along <= last_copy(r); along++)
        sides[along] =
            (panel_rows){tl_held_by(factor_on(f, 0, along, later, panel).entries, 0),
                         tl_rows(tl_held_by(f->scales[along], 0), own_positions(r, along, later))};
    tl_guard_panel(r->job, r->n, &sides[ALONG_ROWS], &sides[last_copy(r)]);
}

/* Gives the panel to the rank's other devices, packs it, and stores it. */
static void finish_panel(factorization *f, range panel) {
    grid_rank *r = f->rank;
    job *j = r->job;
    const range rows = {panel.begin, r->n}, later = {panel.end, r->n};
    if (!panel.begin && tl_job_packs(j))
        guard(f, panel);
    for (scope along = ALONG_ROWS; along <= last_copy(r); along++) {
        view copies[MAX_DEVICES] = {0};
        for (int d = 1; d < j->graph.devices; d++)
            copies[d] = factor_on(f, d, along, rows, panel).entries;
        if (j->graph.devices > 1)
            tl_replicate(j, copies, tl_held_by(factor_on(f, 0, along, rows, panel).entries, 0),
                         QUEUE_FACTOR);
        for (int d = 0; d < j->graph.devices; d++)
            tl_pack(j, packed_on(f, d, along, later, panel),
                    tl_held_by(factor_on(f, d, along, later, panel).entries, d), QUEUE_DIAGONAL);
    }
    const bool direct = r->a.device == r->device;
    local_matrix to = direct ? r->a : tl_acquire_blank_part(&f->share, rows, panel);
    tl_copy_common_lower(j, to, factor_on(f, to.device, ALONG_ROWS, rows, panel), false,
                         QUEUE_DIAGONAL);
    if (!direct)
        tl_release_part(&f->share, to, true);
}

static view info_after(const grid_rank *r, int64_t panels) {
    return view_of_int((int *)(void *)r->infos.data + panels % GRID_PANELS_AHEAD);
}

static void read_info(factorization *f, view info) {
    tl_idle_until_free(&f->rank->comm, info);
    if (!f->found && !f->rank->job->graph.status)
        f->found = *(const int *)(const void *)info.data;
}

int tl_grid_potrf(grid_rank *r) {
    graph *g = &r->job->graph;
    factorization f = {.rank = r};
    reserve(&f);
    f.share = tl_open_share(r);
    load_scales(&f);
    tl_submit(g, 0, QUEUE_FACTOR, &(task){KERNEL_ZERO, .zero = f.info});
    r->comm.idle_work = work_ahead;
    r->comm.argument = &f;
    int64_t panels = 0;
    for (int64_t col = 0; col < r->n; col += r->width, panels++) {
        if (panels >= GRID_PANELS_AHEAD)
            read_info(&f, info_after(r, panels));
        if (tl_count_votes(&r->comm))
            break;
        tl_vote(&r->comm, f.found || g->status);
        if (col && col % r->depth == 0)
            start_group(&f, col);
        factor_panel(&f, tl_grid_panel(r, col));
        tl_submit_copy(g, 0, QUEUE_FACTOR, info_after(r, panels), f.info);
        finish_panel(&f, tl_grid_panel(r, col));
    }
    f.backlog = (range){0};
    tl_count_votes(&r->comm);
    if (panels)
        read_info(&f, info_after(r, panels - 1));
    tl_close_share(&f.share);
    r->comm.idle_work = NULL;
    return f.found;
}
