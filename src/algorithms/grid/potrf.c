/* Right-looking Cholesky with one panel of lookahead: while a panel is factored and passed around,
 * the rest of the matrix takes the update of the one before. Every entry of L is computed by
 * exactly one rank, so ranks whose arithmetic differs still make one consistent factor. */
#include "algorithms/grid/grid.h"

#include "algorithms/grid/update.h"
#include "core/error.h"

#include <stdlib.h>

typedef struct {
    grid_rank *r;
    local_matrix *block_columns;
    /* On each device, room for two panels in turn. The first also has the diagonal block. */
    view for_rows[MAX_DEVICES][2], for_cols[MAX_DEVICES][2], diagonal, info;
    /* In host memory. */
    view diagonal_message[2], row_message, col_message, info_on_host;

    range previous, backlog; /* the last finished panel, and the columns that await its update */
} factorization;

static range rows_below(const grid_rank *r, range panel) {
    return (range){panel.end, r->n};
}

static view sized(const grid_rank *r, int64_t rows, int64_t cols) {
    return view_block(r->a.local.entries, 0, 0, rows, cols);
}

static int64_t own_length(const grid_rank *r, scope along) {
    return tl_axis_length(tl_own_indices(r, along, (range){0, r->n}));
}

static void lay_out_device(factorization *f, int device, int devices, arena *memory) {
    const grid_rank *r = f->r;
    for (int parity = 0; parity < 2; parity++) {
        f->for_rows[device][parity] =
            arena_matrix(memory, sized(r, own_length(r, ALONG_ROWS), r->width));
        f->for_cols[device][parity] =
            arena_matrix(memory, sized(r, own_length(r, ALONG_COLS), r->width));
    }
    if (device == 0) {
        f->diagonal = arena_matrix(memory, sized(r, r->width, r->width));
        f->info = arena_block(memory, sizeof(int));
    }
    for (int64_t index = device; devices && index < tl_block_column_count(r); index += devices) {
        local_matrix block_column = tl_carve_block_column(r, index, memory);
        if (f->block_columns)
            f->block_columns[index] = block_column;
    }
}

static view message_for(const grid_rank *r, int64_t rows, arena *memory) {
    return arena_block(memory, view_bytes(sized(r, rows, r->width)));
}

static void lay_out_message(factorization *f, arena *memory) {
    const grid_rank *r = f->r;
    for (int i = 0; i < 2; i++)
        f->diagonal_message[i] = message_for(r, r->width, memory);
    f->row_message = message_for(r, own_length(r, ALONG_ROWS), memory);
    f->col_message =
        message_for(r, max64(own_length(r, ALONG_ROWS), own_length(r, ALONG_COLS)), memory);
    f->info_on_host = arena_block(memory, sizeof(int));
}

grid_memory tl_grid_potrf_memory(grid_rank *r, int devices) {
    factorization f = {.r = r};
    arena message_sizes = {0};
    lay_out_message(&f, &message_sizes);
    grid_memory needed = {0, message_sizes.used};
    for (int device = 0; device < max64(devices, 1); device++) {
        arena sizes = {0};
        lay_out_device(&f, device, devices, &sizes);
        needed.workspace = max64(needed.workspace, sizes.used);
    }
    return needed;
}

static panel_copy copy_on(const factorization *f, int device, range panel) {
    const grid_rank *r = f->r;
    int64_t parity = panel.begin / r->width % 2, d = max64(device, 0);
    range below = rows_below(r, panel);
    return (panel_copy){
        tl_local_in(f->for_rows[d][parity], tl_own_indices(r, ALONG_ROWS, below), panel),
        tl_local_in(f->for_cols[d][parity], tl_own_indices(r, ALONG_COLS, below), panel)};
}

/* Updates the first of the backlog's columns up to `end`, or to the end of their block column. */
static bool update_up_to(factorization *f, int64_t end, priority rank) {
    if (!range_length(f->backlog))
        return false;
    held_matrix block_column = tl_block_column_at(f->r, f->block_columns, f->backlog.begin);
    range cols = {f->backlog.begin, min64(end, block_column.local.cols.span.end)};
    panel_copy l = copy_on(f, block_column.device, f->previous);
    tl_update_block_column(f->r, block_column, cols, &l, rank);
    f->backlog.begin = cols.end;
    return true;
}

static bool update_a_block_column(void *f) {
    return update_up_to(f, INT64_MAX, PRIORITY_BULK);
}

static void clear_backlog(factorization *f) {
    while (update_a_block_column(f)) {
    }
}

/* The ranks of a grid row share the solve of its rows, a slice each. */
static range slice_of(const grid_rank *r, range panel, int place) {
    int64_t each = round_up(ceil_div(r->n - panel.end, r->comm.places[ALONG_COLS]), LINE_STEP);
    return (range){min64(r->n, panel.end + place * each),
                   min64(r->n, panel.end + (place + 1) * each)};
}

static held_matrix own_slice(const factorization *f, range panel) {
    const grid_rank *r = f->r;
    range slice = slice_of(r, panel, r->comm.place[ALONG_COLS]);
    return (held_matrix){tl_local_part(copy_on(f, 0, panel).for_rows, slice, panel),
                         tl_worker_place(r)};
}

/* Trades this rank's columns of each slice for all columns of its own slice. */
static void collect_slice(factorization *f, held_matrix block_column, range panel) {
    grid_rank *r = f->r;
    held_matrix slice = own_slice(f, panel);
    tl_message_start(r, &r->out, f->row_message);
    tl_message_start(r, &r->in, f->col_message);
    for (int place = 0; place < r->comm.places[ALONG_COLS]; place++) {
        bool stays = place == r->comm.place[ALONG_COLS] && block_column.device == slice.device;
        range cols = stays ? (range){0} : panel;
        local_matrix piece =
            tl_message_add(r, &r->out, tl_own_indices(r, ALONG_ROWS, slice_of(r, panel, place)),
                           tl_own_indices(r, ALONG_COLS, cols));
        tl_copy_shared(r, stays ? slice : tl_in_host_memory(piece), block_column);
        tl_message_add(r, &r->in, slice.local.rows, tl_indices_of(r, ALONG_COLS, place, cols));
    }
    tl_communicate(&r->comm, &r->job->graph,
                   (collective){ALL_TO_ALL, ALONG_COLS, r->out.packed, .received = r->in.packed});
    for (int place = 0; place < r->in.count; place++)
        tl_copy_shared(r, slice, tl_in_host_memory(r->in.pieces[place]));
}

static void submit(const factorization *f, task work) {
    tl_submit(&f->r->job->graph, 0, QUEUE_FACTOR, &work);
}

/* L(j, j) = chol(A(j, j)) on one rank, and then on all. Returns the agreed info or error. */
static int factor_diagonal(factorization *f, range panel, held_matrix block) {
    grid_rank *r = f->r;
    graph *g = &r->job->graph;
    held_matrix block_column = tl_block_column_at(r, f->block_columns, panel.begin);
    int root = tl_gather_diagonal(r, block_column, panel, block, f->diagonal_message);
    bool is_root = root == r->comm.place[WHOLE_GRID];
    held_matrix packed = tl_in_host_memory(block.local);
    packed.local.entries = view_over(f->diagonal_message[0].data, block.local.entries, 1);
    if (is_root) {
        submit(f,
               (task){KERNEL_POTRF, block.local.entries, .info = f->info, .offset = panel.begin});
        submit(f, (task){KERNEL_COPY, f->info_on_host, .in = {f->info}});
        tl_copy_shared(r, packed, block);
    }
    collect_slice(f, block_column, panel);
    tl_communicate(
        &r->comm, &r->job->graph,
        (collective){BROADCAST, WHOLE_GRID, .data.entries = packed.local.entries, .root = root});
    if (!is_root)
        tl_copy_shared(r, block, packed);
    int info = is_root && !g->status ? *(const int *)(const void *)f->info_on_host.data : 0;
    int agreed = tl_agree(&r->comm, g->status ? TILE_ERROR_DEVICE : info);
    if (agreed >= 0)
        tl_copy_shared_triangle(r, r->a, r->a.device == TILE_DEVICE_HOST ? packed : block, panel);
    return agreed;
}

/* Fills each device's copy of the panel for its rows, or for its columns. */
static void copy_to_devices(factorization *f, range panel, const matrix_message *msg, scope along) {
    grid_rank *r = f->r;
    for (int d = 0; d < max64(1, r->job->graph.devices); d++) {
        panel_copy l = copy_on(f, d, panel);
        held_matrix to = {along == ALONG_ROWS ? l.for_rows : l.for_cols,
                          d ? d : tl_worker_place(r)};
        for (int place = 0; place < msg->count; place++)
            if (d || along == ALONG_COLS || place != r->comm.place[ALONG_COLS])
                tl_copy_shared(r, to, tl_in_host_memory(msg->pieces[place]));
    }
}

/* Passes the solved slices along the grid's rows, and from there along its columns. */
static void spread(factorization *f, range panel) {
    grid_rank *r = f->r;
    matrix_message *slices = &r->out, *transposed = &r->in;
    range below = rows_below(r, panel);
    tl_message_start(r, slices, f->row_message);
    for (int place = 0; place < r->comm.places[ALONG_COLS]; place++)
        tl_message_add(r, slices, tl_own_indices(r, ALONG_ROWS, slice_of(r, panel, place)),
                       tl_every_index(panel));
    tl_copy_shared(r, tl_in_host_memory(slices->pieces[r->comm.place[ALONG_COLS]]),
                   own_slice(f, panel));
    tl_communicate(&r->comm, &r->job->graph,
                   (collective){ALL_GATHER, ALONG_COLS, .data = slices->packed});
    copy_to_devices(f, panel, slices, ALONG_ROWS);
    if (r->comm.places[ALONG_ROWS] == 1) {
        copy_to_devices(f, panel, slices, ALONG_COLS);
        return;
    }

    tl_message_start(r, transposed, f->col_message);
    for (int place = 0; place < r->comm.places[ALONG_ROWS]; place++)
        tl_message_add(r, transposed,
                       tl_shared_indices(tl_indices_of(r, ALONG_ROWS, place, below),
                                         tl_own_indices(r, ALONG_COLS, below)),
                       tl_every_index(panel));
    for (int place = 0; place < slices->count; place++)
        tl_copy_shared(r, tl_in_host_memory(transposed->pieces[r->comm.place[ALONG_ROWS]]),
                       tl_in_host_memory(slices->pieces[place]));
    tl_communicate(&r->comm, &r->job->graph,
                   (collective){ALL_GATHER, ALONG_ROWS, .data = transposed->packed});
    copy_to_devices(f, panel, transposed, ALONG_COLS);
}

/* The slices are still in the message. */
static void store_below(factorization *f, range panel) {
    grid_rank *r = f->r;
    if (r->a.device != TILE_DEVICE_HOST)
        tl_copy_shared(r, r->a, (held_matrix){copy_on(f, 0, panel).for_rows, 0});
    for (int place = 0; r->a.device == TILE_DEVICE_HOST && place < r->out.count; place++)
        tl_copy_shared(r, r->a, tl_in_host_memory(r->out.pieces[place]));
}

static int factor(factorization *f) {
    grid_rank *r = f->r;
    submit(f, (task){KERNEL_ZERO, .out = f->info});
    tl_load_block_columns(r, f->block_columns);
    for (range panel = tl_grid_panel(r, 0); panel.begin < r->n;
         panel = tl_grid_panel(r, panel.begin + r->width)) {
        held_matrix block = {tl_local_in(f->diagonal, tl_every_index(panel), panel),
                             tl_worker_place(r)};
        int info = factor_diagonal(f, panel, block);
        if (info)
            return info;
        /* L(j+1:, j) = A(j+1:, j) L(j, j)^-H */
        submit(f,
               (task){KERNEL_TRSM, own_slice(f, panel).local.entries, .in = {block.local.entries}});
        spread(f, panel);
        clear_backlog(f);
        f->previous = panel;
        f->backlog = rows_below(r, panel);
        update_up_to(f, panel.end + r->width, PRIORITY_LOOKAHEAD);
        /* Devices take it all at once. The host does it while it waits for other ranks. */
        if (f->block_columns)
            clear_backlog(f);
        store_below(f, panel);
    }
    return 0;
}

int tl_grid_potrf(grid_rank *r, char *message_memory) {
    int devices = r->job->graph.devices;
    factorization f = {
        r, .block_columns =
               devices ? malloc((size_t)tl_block_column_count(r) * sizeof(local_matrix)) : NULL};
    int result =
        tl_agree(&r->comm, devices && !f.block_columns
                               ? tl_fail(TILE_ERROR_MEMORY, "no host memory for the block_columns")
                               : 0);
    if (!result) {
        lay_out_message(&f, &(arena){message_memory, 0});
        for (int d = 0; d < max64(devices, 1); d++)
            lay_out_device(&f, d, devices,
                           &(arena){tl_workspace_at(r->job, d, r->job->reserved), 0});
        r->comm.meanwhile = update_a_block_column;
        r->comm.argument = &f;
        result = factor(&f);
        r->comm.meanwhile = NULL;
    }
    free(f.block_columns);
    return result;
}
