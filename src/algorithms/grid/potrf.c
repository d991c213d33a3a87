/* Right-looking Cholesky with one panel of lookahead: while a panel is factored and passed around,
 * the rest of the matrix takes the update of the one before. Every entry of L is computed by
 * exactly one rank, so ranks whose arithmetic differs still make one consistent factor. */
#include "algorithms/grid/grid.h"

#include "algorithms/grid/update.h"
#include "core/error.h"

#include <stdlib.h>

typedef struct {
    member *m;
    sheet *strips;
    /* On each device, room for two panels in turn. The first also has the diagonal block. */
    view for_rows[MAX_DEVICES][2], for_cols[MAX_DEVICES][2], diagonal, info;
    /* In host memory. */
    view diagonal_mail[2], row_mail, col_mail, info_on_host;

    range previous, backlog; /* the last finished panel, and the columns that await its update */
} factorization;

static range rows_below(const member *m, range panel) {
    return (range){panel.end, m->n};
}

static view sized(const member *m, int64_t rows, int64_t cols) {
    return view_block(m->a.sheet.entries, 0, 0, rows, cols);
}

static int64_t own_length(const member *m, scope along) {
    return tl_axis_length(tl_own_indices(m, along, (range){0, m->n}));
}

static void lay_out_device(factorization *f, int device, int devices, arena *memory) {
    const member *m = f->m;
    for (int turn = 0; turn < 2; turn++) {
        f->for_rows[device][turn] =
            arena_matrix(memory, sized(m, own_length(m, ALONG_ROWS), m->width));
        f->for_cols[device][turn] =
            arena_matrix(memory, sized(m, own_length(m, ALONG_COLS), m->width));
    }
    if (device == 0) {
        f->diagonal = arena_matrix(memory, sized(m, m->width, m->width));
        f->info = arena_block(memory, sizeof(int));
    }
    for (int64_t index = device; devices && index < tl_strip_count(m); index += devices) {
        sheet strip = tl_carve_strip(m, index, memory);
        if (f->strips)
            f->strips[index] = strip;
    }
}

static view mail_for(const member *m, int64_t rows, arena *memory) {
    return arena_block(memory, view_bytes(sized(m, rows, m->width)));
}

static void lay_out_mail(factorization *f, arena *memory) {
    const member *m = f->m;
    for (int i = 0; i < 2; i++)
        f->diagonal_mail[i] = mail_for(m, m->width, memory);
    f->row_mail = mail_for(m, own_length(m, ALONG_ROWS), memory);
    f->col_mail = mail_for(m, max64(own_length(m, ALONG_ROWS), own_length(m, ALONG_COLS)), memory);
    f->info_on_host = arena_block(memory, sizeof(int));
}

grid_memory tl_grid_potrf_memory(member *m, int devices) {
    factorization f = {.m = m};
    arena mail_sizes = {0};
    lay_out_mail(&f, &mail_sizes);
    grid_memory needed = {0, mail_sizes.used};
    for (int device = 0; device < max64(devices, 1); device++) {
        arena sizes = {0};
        lay_out_device(&f, device, devices, &sizes);
        needed.spare = max64(needed.spare, sizes.used);
    }
    return needed;
}

static panel_copy copy_on(const factorization *f, int device, range panel) {
    const member *m = f->m;
    int64_t turn = panel.begin / m->width % 2, d = max64(device, 0);
    range below = rows_below(m, panel);
    return (panel_copy){
        tl_sheet_in(f->for_rows[d][turn], tl_own_indices(m, ALONG_ROWS, below), panel),
        tl_sheet_in(f->for_cols[d][turn], tl_own_indices(m, ALONG_COLS, below), panel)};
}

/* Updates the first of the backlog's columns up to `end`, or to the end of their strip. */
static bool update_up_to(factorization *f, int64_t end, priority rank) {
    if (!range_length(f->backlog))
        return false;
    placed strip = tl_strip_at(f->m, f->strips, f->backlog.begin);
    range cols = {f->backlog.begin, min64(end, strip.sheet.cols.span.end)};
    panel_copy l = copy_on(f, strip.device, f->previous);
    tl_update_strip(f->m, strip, cols, &l, rank);
    f->backlog.begin = cols.end;
    return true;
}

static bool update_a_strip(void *f) {
    return update_up_to(f, INT64_MAX, PRIORITY_BULK);
}

static void clear_backlog(factorization *f) {
    while (update_a_strip(f)) {
    }
}

/* The ranks of a grid row share the solve of its rows, a slice each. */
static range slice_of(const member *m, range panel, int place) {
    int64_t each = round_up(ceil_div(m->n - panel.end, tl_places(m, ALONG_COLS)), LINE_STEP);
    return (range){min64(m->n, panel.end + place * each),
                   min64(m->n, panel.end + (place + 1) * each)};
}

static placed own_slice(const factorization *f, range panel) {
    const member *m = f->m;
    range slice = slice_of(m, panel, tl_own_place(m, ALONG_COLS));
    return (placed){tl_sheet_part(copy_on(f, 0, panel).for_rows, slice, panel), tl_worker_place(m)};
}

/* Trades this rank's columns of each slice for all columns of its own slice. */
static void collect_slice(factorization *f, placed strip, range panel) {
    member *m = f->m;
    placed slice = own_slice(f, panel);
    tl_mail_start(m, &m->out, f->row_mail);
    tl_mail_start(m, &m->in, f->col_mail);
    for (int place = 0; place < tl_places(m, ALONG_COLS); place++) {
        bool stays = place == tl_own_place(m, ALONG_COLS) && strip.device == slice.device;
        range cols = stays ? (range){0} : panel;
        sheet piece =
            tl_mail_add(m, &m->out, tl_own_indices(m, ALONG_ROWS, slice_of(m, panel, place)),
                        tl_own_indices(m, ALONG_COLS, cols));
        tl_copy_shared(m, stays ? slice : tl_in_host_memory(piece), strip);
        tl_mail_add(m, &m->in, slice.sheet.rows, tl_indices_of(m, ALONG_COLS, place, cols));
    }
    tl_exchange(m, ALONG_COLS);
    for (int place = 0; place < m->in.count; place++)
        tl_copy_shared(m, slice, tl_in_host_memory(m->in.sheets[place]));
}

static void submit(const factorization *f, task work) {
    tl_submit(&f->m->job->graph, 0, QUEUE_FACTOR, &work);
}

/* L(j, j) = chol(A(j, j)) on one rank, and then on all. Returns the agreed info or error. */
static int factor_diagonal(factorization *f, range panel, placed block) {
    member *m = f->m;
    graph *g = &m->job->graph;
    placed strip = tl_strip_at(m, f->strips, panel.begin);
    int root = tl_gather_diagonal(m, strip, panel, block, f->diagonal_mail);
    bool is_root = root == tl_own_place(m, WHOLE_GRID);
    placed packed = tl_in_host_memory(block.sheet);
    packed.sheet.entries = view_over(f->diagonal_mail[0].data, block.sheet.entries, 1);
    if (is_root) {
        submit(f,
               (task){KERNEL_POTRF, block.sheet.entries, .info = f->info, .offset = panel.begin});
        submit(f, (task){KERNEL_COPY, f->info_on_host, .in = {f->info}});
        tl_copy_shared(m, packed, block);
    }
    collect_slice(f, strip, panel);
    tl_broadcast(m, packed.sheet.entries, root);
    if (!is_root)
        tl_copy_shared(m, block, packed);
    int info = is_root && !g->status ? *(const int *)(const void *)f->info_on_host.data : 0;
    int agreed = tl_agree(m, g->status ? TILE_ERROR_DEVICE : info);
    if (agreed >= 0)
        tl_copy_shared_triangle(m, m->a, m->a.device == TILE_DEVICE_HOST ? packed : block, panel);
    return agreed;
}

/* Fills each device's copy of the panel for its rows, or for its columns. */
static void copy_to_devices(factorization *f, range panel, const mail *post, scope along) {
    member *m = f->m;
    for (int d = 0; d < max64(1, m->job->graph.devices); d++) {
        panel_copy l = copy_on(f, d, panel);
        placed to = {along == ALONG_ROWS ? l.for_rows : l.for_cols, d ? d : tl_worker_place(m)};
        for (int place = 0; place < post->count; place++)
            if (d || along == ALONG_COLS || place != tl_own_place(m, ALONG_COLS))
                tl_copy_shared(m, to, tl_in_host_memory(post->sheets[place]));
    }
}

/* Passes the solved slices along the grid's rows, and from there along its columns. */
static void spread(factorization *f, range panel) {
    member *m = f->m;
    mail *slices = &m->out, *transposed = &m->in;
    range below = rows_below(m, panel);
    tl_mail_start(m, slices, f->row_mail);
    for (int place = 0; place < tl_places(m, ALONG_COLS); place++)
        tl_mail_add(m, slices, tl_own_indices(m, ALONG_ROWS, slice_of(m, panel, place)),
                    tl_every_index(panel));
    tl_copy_shared(m, tl_in_host_memory(slices->sheets[tl_own_place(m, ALONG_COLS)]),
                   own_slice(f, panel));
    tl_gather_to_all(m, ALONG_COLS, slices);
    copy_to_devices(f, panel, slices, ALONG_ROWS);
    if (tl_places(m, ALONG_ROWS) == 1) {
        copy_to_devices(f, panel, slices, ALONG_COLS);
        return;
    }

    tl_mail_start(m, transposed, f->col_mail);
    for (int place = 0; place < tl_places(m, ALONG_ROWS); place++)
        tl_mail_add(m, transposed,
                    tl_shared_indices(tl_indices_of(m, ALONG_ROWS, place, below),
                                      tl_own_indices(m, ALONG_COLS, below)),
                    tl_every_index(panel));
    for (int place = 0; place < slices->count; place++)
        tl_copy_shared(m, tl_in_host_memory(transposed->sheets[tl_own_place(m, ALONG_ROWS)]),
                       tl_in_host_memory(slices->sheets[place]));
    tl_gather_to_all(m, ALONG_ROWS, transposed);
    copy_to_devices(f, panel, transposed, ALONG_COLS);
}

/* The slices are still in the mail. */
static void store_below(factorization *f, range panel) {
    member *m = f->m;
    if (m->a.device != TILE_DEVICE_HOST)
        tl_copy_shared(m, m->a, (placed){copy_on(f, 0, panel).for_rows, 0});
    for (int place = 0; m->a.device == TILE_DEVICE_HOST && place < m->out.count; place++)
        tl_copy_shared(m, m->a, tl_in_host_memory(m->out.sheets[place]));
}

static int factor(factorization *f) {
    member *m = f->m;
    submit(f, (task){KERNEL_ZERO, .out = f->info});
    tl_load_strips(m, f->strips);
    for (range panel = tl_grid_panel(m, 0); panel.begin < m->n;
         panel = tl_grid_panel(m, panel.begin + m->width)) {
        placed block = {tl_sheet_in(f->diagonal, tl_every_index(panel), panel), tl_worker_place(m)};
        int info = factor_diagonal(f, panel, block);
        if (info)
            return info;
        /* L(j+1:, j) = A(j+1:, j) L(j, j)^-H */
        submit(f,
               (task){KERNEL_TRSM, own_slice(f, panel).sheet.entries, .in = {block.sheet.entries}});
        spread(f, panel);
        clear_backlog(f);
        f->previous = panel;
        f->backlog = rows_below(m, panel);
        update_up_to(f, panel.end + m->width, PRIORITY_LOOKAHEAD);
        /* Devices take it all at once. The host does it while it waits for other ranks. */
        if (f->strips)
            clear_backlog(f);
        store_below(f, panel);
    }
    return 0;
}

int tl_grid_potrf(member *m, char *mail_memory) {
    int devices = m->job->graph.devices;
    factorization f = {m, .strips =
                              devices ? malloc((size_t)tl_strip_count(m) * sizeof(sheet)) : NULL};
    int result = tl_agree(
        m, devices && !f.strips ? tl_fail(TILE_ERROR_MEMORY, "no host memory for the strips") : 0);
    if (!result) {
        lay_out_mail(&f, &(arena){mail_memory, 0});
        for (int d = 0; d < max64(devices, 1); d++)
            lay_out_device(&f, d, devices,
                           &(arena){tl_workspace_at(m->job, d, m->job->reserved), 0});
        m->meanwhile = update_a_strip;
        m->meanwhile_argument = &f;
        result = factor(&f);
        m->meanwhile = NULL;
    }
    free(f.strips);
    return result;
}
