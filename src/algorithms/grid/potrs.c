/* The factor stays where it is. For each panel the ranks sum what they have for its rows, one
 * solves with the diagonal block, and all get the result. B holds the forward sweep's for the
 * backward one. */
#include "algorithms/grid/grid.h"

#include "algorithms/potrs.h"
#include "algorithms/triangular.h"
#include "core/arena.h"
#include "host/kernels.h"

typedef struct {
    member *m;
    placed b;
    range group; /* the columns of B in hand */
    /* Where the work is done. `running` has this rank's rows: first the sums, then the solution. */
    view running, for_cols, block_rows, diagonal, piece;
    /* In host memory. */
    view diagonal_mail[2], sum, given;
} solver;

static void lay_out(solver *s, int devices, arena *memory, arena *mail_memory) {
    const member *m = s->m;
    view a = m->a.sheet.entries, b = s->b.sheet.entries;
    int64_t width = m->width, sides_at_once = min64(width, s->b.sheet.cols.span.end);
    s->running = arena_matrix(memory, view_block(b, 0, 0, a.rows, sides_at_once));
    s->for_cols = arena_matrix(memory, view_block(b, 0, 0, width, sides_at_once));
    s->block_rows = arena_matrix(memory, s->for_cols);
    s->diagonal = arena_matrix(memory, view_block(a, 0, 0, width, width));
    if (devices && m->a.device == TILE_DEVICE_HOST)
        s->piece = arena_matrix(memory, view_block(a, 0, 0, a.rows, min64(width, a.cols)));
    for (int i = 0; i < 2; i++)
        s->diagonal_mail[i] = arena_block(mail_memory, view_bytes(s->diagonal));
    s->sum = arena_block(mail_memory, view_bytes(s->for_cols));
    s->given = arena_block(mail_memory, view_bytes(s->for_cols));
}

grid_memory tl_grid_potrs_memory(member *m, int devices, placed b) {
    arena sizes = {0}, mail_sizes = {0};
    lay_out(&(solver){m, .b = b}, devices, &sizes, &mail_sizes);
    return (grid_memory){sizes.used, mail_sizes.used};
}

static placed at_work(const solver *s, view memory, axis rows, range cols) {
    return (placed){tl_sheet_in(memory, rows, cols), tl_worker_place(s->m)};
}

static placed running_rows(const solver *s, range rows) {
    placed all =
        at_work(s, s->running, tl_own_indices(s->m, ALONG_ROWS, (range){0, s->m->n}), s->group);
    return (placed){tl_sheet_part(all.sheet, rows, s->group), all.device};
}

/* The rows of X that match this rank's columns of the panel. */
static placed matching_rows(const solver *s, range panel) {
    return at_work(s, s->for_cols, tl_own_indices(s->m, ALONG_COLS, panel), s->group);
}

static placed cleared(const solver *s, view memory, range panel) {
    sheet dense =
        tl_sheet_like(s->b.sheet.entries, tl_every_index(panel), tl_every_index(s->group));
    dense.entries.data = memory.data;
    tl_await_view(&s->m->job->graph, memory);
    tl_host_run(&(task){KERNEL_ZERO, .out = dense.entries});
    return tl_in_host_memory(dense);
}

/* This rank's part of L(j+1:, j), where the work is done. */
static view factor_below(const solver *s, range panel) {
    const member *m = s->m;
    view piece = tl_sheet_part(m->a.sheet, (range){panel.end, m->n}, panel).entries;
    if (s->piece.data) {
        view copy = view_block(s->piece, 0, 0, piece.rows, piece.cols);
        tl_load_local(s->m, 0, copy, piece);
        piece = copy;
    }
    piece.conjugate = m->transposed;
    return piece;
}

/* B(j) = T^-1 (B(j) + the sum of all ranks' `partial`). Returns a copy of it in host memory. */
static placed solve_panel(solver *s, range panel, placed partial, bool backward) {
    member *m = s->m;
    graph *g = &m->job->graph;
    placed sum = cleared(s, s->sum, panel), given = cleared(s, s->given, panel);
    tl_copy_shared(m, sum, partial);
    tl_copy_shared(m, given, s->b);
    if (tl_await_view(g, s->sum) && tl_await_view(g, s->given))
        tl_host_run(&(task){KERNEL_ADD, sum.sheet.entries, .in = {given.sheet.entries}});

    placed block = at_work(s, s->diagonal, tl_every_index(panel), panel);
    placed rows = at_work(s, s->block_rows, tl_every_index(panel), s->group);
    int root = tl_gather_diagonal(m, m->a, panel, block, s->diagonal_mail);
    tl_sum(m, sum.sheet.entries, root);
    if (root == tl_own_place(m, WHOLE_GRID)) {
        view l = block.sheet.entries;
        l.conjugate = m->transposed;
        tl_copy_shared(m, rows, sum);
        tl_trsm(m->job, (triangle){tl_held_by(backward ? view_adjoint(l) : l, 0), backward, false},
                tl_held_by(rows.sheet.entries, 0), tl_solve_rows(m->job, range_length(s->group)));
        tl_copy_shared(m, sum, rows);
    }
    tl_broadcast(m, sum.sheet.entries, root);
    tl_copy_shared(m, s->b, sum);
    return sum;
}

static void subtract(const solver *s, view c, view a, view b) {
    tl_product(s->m->job, (product){tl_held_by(c, 0), tl_held_by(a, 0), tl_held_by(b, 0),
                                    .queue = QUEUE_BULK});
}

static void sweep(solver *s) {
    member *m = s->m;
    graph *g = &m->job->graph;
    tl_submit(g, 0, QUEUE_BULK, &(task){KERNEL_ZERO, .out = s->running});
    for (int64_t col = 0; col < m->n; col += m->width) {
        range panel = tl_grid_panel(m, col), below = {panel.end, m->n};
        placed solved = matching_rows(s, panel);
        tl_copy_shared(m, solved, solve_panel(s, panel, running_rows(s, panel), false));
        subtract(s, running_rows(s, below).sheet.entries, factor_below(s, panel),
                 solved.sheet.entries);
    }
    for (int64_t col = round_down(m->n - 1, m->width); col >= 0; col -= m->width) {
        range panel = tl_grid_panel(m, col), below = {panel.end, m->n};
        placed partial = matching_rows(s, panel);
        tl_submit(g, 0, QUEUE_BULK, &(task){KERNEL_ZERO, .out = partial.sheet.entries});
        subtract(s, partial.sheet.entries, view_adjoint(factor_below(s, panel)),
                 running_rows(s, below).sheet.entries);
        tl_copy_shared(m, running_rows(s, panel), solve_panel(s, panel, partial, true));
    }
}

int tl_grid_potrs(member *m, char *mail_memory, placed b) {
    solver s = {m, .b = b};
    lay_out(&s, m->job->graph.devices, &(arena){tl_workspace_at(m->job, 0, m->job->reserved), 0},
            &(arena){mail_memory, 0});
    for (int64_t nrhs = b.sheet.cols.span.end; s.group.end < nrhs;) {
        s.group = (range){s.group.end, min64(nrhs, s.group.end + m->width)};
        sweep(&s);
    }
    return 0;
}
