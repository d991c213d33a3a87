/* Right-looking Cholesky with one panel of lookahead: while a panel is factored and passed around,
 * the rest of the matrix takes the update of the one before. Every entry of L is computed by
 * exactly one rank, so ranks whose arithmetic differs still make one consistent factor.
 *
 * A rank's devices hold block columns cyclically, each from its diagonal down. One has about a
 * panel's width of local columns, so its update is one large GEMM however small the blocks are.
 * With no device, the block columns are the caller's array itself. */
#include "algorithms/grid/rank.h"

#include "algorithms/hermitian.h"
#include "core/arena.h"
#include "core/tuning.h"

typedef struct {
    grid_rank *rank;
    /* For even and odd panels: L in this rank's rows, and in the rows that match its columns. */
    view panels[2][2], info;
    range previous, backlog; /* the last finished panel, and the columns that await its update */
} factorization;

static int64_t block_column_width(const grid_rank *r) {
    return r->width * r->comm.places[ALONG_COLS];
}

/* Returns the job's bytes. A job that is only being planned has no list of block columns. */
static int64_t lay_out(factorization *f, bool running) {
    grid_rank *r = f->rank;
    job *j = r->job;
    const view a = r->a.entries;
    for (int parity = 0; parity < 2; parity++) {
        f->panels[parity][ALONG_ROWS] = tl_reserve_view(j, a, a.rows, r->width);
        f->panels[parity][ALONG_COLS] = tl_reserve_view(j, a, a.cols, r->width);
    }
    r->diagonal = tl_reserve_view(j, a, r->width, r->width);
    f->info = view_of_int(tl_workspace_at(j, 0, tl_reserve(j, sizeof(int))));
    int64_t bytes = j->reserved, width = block_column_width(r);
    for (int d = 0; d < j->plan.devices; d++) {
        arena memory = {j->workspace[d], j->reserved};
        for (int64_t col = d * width; col < r->n; col += j->plan.devices * width) {
            local_matrix part = tl_local_part(r->a, (range){col, r->n}, (range){col, col + width});
            part.entries = arena_matrix(&memory, part.entries);
            part.device = d;
            if (running)
                r->block_columns[col / width] = part;
        }
        bytes = max64(bytes, memory.used);
    }
    return bytes;
}

int64_t tl_grid_potrf_bytes(grid_rank *r) {
    return lay_out(&(factorization){.rank = r}, false);
}

static local_matrix block_column_at(const grid_rank *r, int64_t col) {
    if (r->device != NO_DEVICE)
        return r->block_columns[col / block_column_width(r)];
    int64_t width = GRID_HOST_WIDENING * block_column_width(r), begin = round_down(col, width);
    return tl_local_part(r->a, (range){0, r->n}, (range){begin, begin + width});
}

/* These rows of a device's copy of the panel, or of the host's for NO_DEVICE. */
static local_matrix panel_on(const factorization *f, int device, scope along, range panel,
                             range rows) {
    const grid_rank *r = f->rank;
    view memory =
        tl_twin(r->job, f->panels[panel.begin / r->width % 2][along], (int)max64(device, 0));
    axis below = tl_own_indices(r, along, (range){panel.end, r->n});
    return tl_local_part(tl_local_in(memory, device, below, panel), rows, panel);
}

/* A(rows, cols) -= L(rows, k) L(cols, k)^H, for the previous panel k. */
static void subtract(const factorization *f, range rows, range cols, queue_id queue) {
    local_matrix c = tl_local_part(block_column_at(f->rank, cols.begin), rows, cols);
    view left = panel_on(f, c.device, ALONG_ROWS, f->previous, rows).entries;
    view right = view_adjoint(panel_on(f, c.device, ALONG_COLS, f->previous, cols).entries);
    int d = (int)max64(c.device, 0);
    tl_product(f->rank->job,
               (product){tl_held_by(c.entries, d), tl_held_by(left, d), tl_held_by(right, d),
                         .hermitian = c.device == NO_DEVICE && rows.begin == cols.begin,
                         .queue = queue});
}

/* NOLINTNEXTLINE(misc-no-recursion): each call halves the blocks. */
static void subtract_triangle(const factorization *f, range span, queue_id queue) {
    int64_t nb = f->rank->nb, first = span.begin / nb, last = (span.end - 1) / nb;
    int64_t middle = (first + last + 1) / 2 * nb;
    if (first == last) {
        subtract(f, span, span, queue);
        return;
    }
    subtract(f, (range){middle, span.end}, (range){span.begin, middle}, queue);
    subtract_triangle(f, (range){span.begin, middle}, queue);
    subtract_triangle(f, (range){middle, span.end}, queue);
}

/* Updates the first of the backlog's columns up to `end`, or to the end of their block column. */
static bool update_up_to(factorization *f, int64_t end, queue_id queue) {
    if (!range_length(f->backlog))
        return false;
    local_matrix column = block_column_at(f->rank, f->backlog.begin);
    range cols = {f->backlog.begin, min64(end, column.cols.span.end)};
    /* A device's copy may be written above the diagonal. The caller's array may not. */
    bool in_place = column.device == NO_DEVICE;
    subtract(f, (range){in_place ? cols.end : cols.begin, f->rank->n}, cols, queue);
    if (in_place)
        subtract_triangle(f, cols, queue);
    f->backlog.begin = cols.end;
    return true;
}

static bool update_block_column(void *argument) {
    factorization *f = argument;
    int64_t index = f->backlog.begin / block_column_width(f->rank);
    return update_up_to(f, INT64_MAX, (queue_id)(QUEUE_BULK + index % BULK_QUEUES));
}

static void clear_backlog(factorization *f) {
    while (update_block_column(f)) {
    }
}

/* The ranks of a grid row share the solve of its rows, a slice each. */
static axis slice_of(const grid_rank *r, range panel, int place) {
    int64_t each = round_up(ceil_div(r->n - panel.end, r->comm.places[ALONG_COLS]), LINE_STEP);
    int64_t begin = min64(r->n, panel.end + place * each);
    return tl_own_indices(r, ALONG_ROWS, (range){begin, min64(r->n, begin + each)});
}

/* Trades this rank's columns of each slice for all columns of its own slice. */
static void collect_slice(grid_rank *r, local_matrix slice, local_matrix column, range panel) {
    tl_message_start(r->job, &r->out, r->a.entries);
    tl_message_start(r->job, &r->in, r->a.entries);
    for (int place = 0; place < r->comm.places[ALONG_COLS]; place++) {
        bool stays = place == r->comm.place[ALONG_COLS] && column.device == slice.device;
        range cols = stays ? (range){0} : panel;
        local_matrix piece =
            tl_message_add(&r->out, slice_of(r, panel, place), tl_own_indices(r, ALONG_COLS, cols));
        tl_copy_common(r->job, stays ? slice : piece, column);
        tl_message_add(&r->in, slice.rows, tl_indices_of(r, ALONG_COLS, place, cols));
    }
    tl_communicate(&r->comm, &r->job->graph,
                   (collective){ALL_TO_ALL, ALONG_COLS, r->out.packed, .received = r->in.packed});
    tl_unpack(r->job, slice, &r->in, -1);
}

/* L(j, j) = chol(A(j, j)) on one rank, and then on all, which solve their slices with it. Returns
 * the agreed info or error. */
static int factor_panel(factorization *f, range panel, local_matrix slice) {
    grid_rank *r = f->rank;
    graph *g = &r->job->graph;
    local_matrix block, column = block_column_at(r, panel.begin);
    int root = tl_gather_diagonal(r, column, panel, &block);
    bool is_root = root == r->comm.place[WHOLE_GRID];
    tl_message_start(r->job, &r->diagonal_out, block.entries);
    local_matrix packed = tl_message_add(&r->diagonal_out, block.rows, block.cols);
    if (is_root) {
        tl_submit(g, 0, QUEUE_FACTOR,
                  &(task){KERNEL_POTRF, block.entries, .info = f->info, .offset = panel.begin});
        tl_submit_copy(g, 0, QUEUE_FACTOR, r->info, f->info);
        tl_copy_common(r->job, packed, block);
    }
    collect_slice(r, slice, column, panel);
    tl_communicate(&r->comm, g,
                   (collective){BROADCAST, WHOLE_GRID, r->diagonal_out.packed, .root = root});
    if (!is_root)
        tl_copy_common(r->job, block, packed);
    int info = is_root && !g->status ? *(const int *)(const void *)r->info.data : 0;
    info = tl_agree(&r->comm, g->status ? TILE_ERROR_DEVICE : info);
    if (info >= 0)
        tl_copy_common_lower(r->job, r->a, r->a.device == NO_DEVICE ? packed : block);
    if (!info) /* L(j+1:, j) = A(j+1:, j) L(j, j)^-H */
        tl_submit(g, 0, QUEUE_FACTOR, &(task){KERNEL_TRSM, slice.entries, .in = {block.entries}});
    return info;
}

/* Fills each device's copy of the panel for its rows, or for its columns. */
static void copy_to_devices(factorization *f, range panel, const matrix_message *m, scope along) {
    grid_rank *r = f->rank;
    for (int d = r->device; d < r->job->graph.devices; d++) {
        bool has_slice = d == r->device && along == ALONG_ROWS;
        tl_unpack(r->job, panel_on(f, d, along, panel, (range){0, r->n}), m,
                  has_slice ? r->comm.place[ALONG_COLS] : -1);
    }
}

/* Passes the solved slices along the grid's rows, and from there along its columns. */
static void spread(factorization *f, range panel, local_matrix slice) {
    grid_rank *r = f->rank;
    communicator *c = &r->comm;
    matrix_message *slices = &r->out, *transposed = c->places[ALONG_ROWS] > 1 ? &r->in : slices;
    tl_message_start(r->job, slices, r->a.entries);
    for (int place = 0; place < c->places[ALONG_COLS]; place++)
        tl_message_add(slices, slice_of(r, panel, place), slice.cols);
    tl_copy_common(r->job, slices->pieces[c->place[ALONG_COLS]], slice);
    tl_communicate(c, &r->job->graph, (collective){ALL_GATHER, ALONG_COLS, .data = slices->packed});
    copy_to_devices(f, panel, slices, ALONG_ROWS);
    if (transposed != slices) {
        /* A grid row's piece is its rows that match this rank's columns. */
        axis rows = tl_own_indices(r, ALONG_COLS, (range){panel.end, r->n});
        rows.places[1] = c->places[ALONG_ROWS];
        tl_message_start(r->job, transposed, r->a.entries);
        for (rows.place[1] = 0; rows.place[1] < rows.places[1]; rows.place[1]++)
            tl_message_add(transposed, rows, slice.cols);
        tl_unpack(r->job, transposed->pieces[c->place[ALONG_ROWS]], slices, -1);
        tl_communicate(c, &r->job->graph,
                       (collective){ALL_GATHER, ALONG_ROWS, .data = transposed->packed});
    }
    copy_to_devices(f, panel, transposed, ALONG_COLS);
}

static int factor(factorization *f) {
    grid_rank *r = f->rank;
    for (int64_t col = 0; col < r->n; col += r->width) {
        range panel = tl_grid_panel(r, col), below = {panel.end, r->n};
        range own = slice_of(r, panel, r->comm.place[ALONG_COLS]).span;
        local_matrix slice = panel_on(f, r->device, ALONG_ROWS, panel, own);
        int info = factor_panel(f, panel, slice);
        if (info)
            return info;
        spread(f, panel, slice);
        clear_backlog(f);
        f->previous = panel;
        f->backlog = below;
        update_up_to(f, panel.end + r->width, QUEUE_FACTOR);
        /* Devices take it all at once. The host does it while it waits for other ranks. */
        if (r->device != NO_DEVICE)
            clear_backlog(f);
        if (r->a.device == NO_DEVICE)
            tl_unpack(r->job, r->a, &r->out, -1); /* the slices are still there */
        else
            tl_copy_common(r->job, r->a, panel_on(f, 0, ALONG_ROWS, panel, below));
    }
    return 0;
}

int tl_grid_potrf(grid_rank *r) {
    factorization f = {.rank = r};
    lay_out(&f, true);
    tl_submit(&r->job->graph, 0, QUEUE_FACTOR, &(task){KERNEL_ZERO, .out = f.info});
    for (int64_t col = 0; r->device != NO_DEVICE && col < r->n; col += block_column_width(r)) {
        local_matrix to = block_column_at(r, col);
        tl_load_local(r, to.device, to.entries,
                      tl_local_part(r->a, to.rows.span, to.cols.span).entries);
    }
    r->comm.meanwhile = update_block_column;
    r->comm.argument = &f;
    int result = factor(&f);
    r->comm.meanwhile = NULL;
    return result;
}
