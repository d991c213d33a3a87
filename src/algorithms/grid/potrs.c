/* The factor stays where it is. For each panel the ranks sum what they have for its rows, one
 * solves with the diagonal block, and all get the result. B holds the forward sweep's for the
 * backward one. */
#include "algorithms/grid/grid.h"

#include "algorithms/potrs.h"
#include "algorithms/triangular.h"
#include "core/arena.h"
#include "host/kernels.h"

typedef struct {
    grid_rank *r;
    held_matrix b;
    range group; /* the columns of B in hand */
    /* Where the work is done. `running` has this rank's rows: first the sums, then the solution. */
    view running, for_cols, block_rows, diagonal, piece;
    /* In host memory. */
    view diagonal_message[2], sum, given;
} solver;

static void lay_out(solver *s, int devices, arena *memory, arena *message_memory) {
    const grid_rank *r = s->r;
    view a = r->a.local.entries, b = s->b.local.entries;
    int64_t width = r->width, nrhs_at_once = min64(width, s->b.local.cols.span.end);
    s->running = arena_matrix(memory, view_block(b, 0, 0, a.rows, nrhs_at_once));
    s->for_cols = arena_matrix(memory, view_block(b, 0, 0, width, nrhs_at_once));
    s->block_rows = arena_matrix(memory, s->for_cols);
    s->diagonal = arena_matrix(memory, view_block(a, 0, 0, width, width));
    if (devices && r->a.device == TILE_DEVICE_HOST)
        s->piece = arena_matrix(memory, view_block(a, 0, 0, a.rows, min64(width, a.cols)));
    for (int i = 0; i < 2; i++)
        s->diagonal_message[i] = arena_block(message_memory, view_bytes(s->diagonal));
    s->sum = arena_block(message_memory, view_bytes(s->for_cols));
    s->given = arena_block(message_memory, view_bytes(s->for_cols));
}

grid_memory tl_grid_potrs_memory(grid_rank *r, int devices, held_matrix b) {
    arena sizes = {0}, message_sizes = {0};
    lay_out(&(solver){r, .b = b}, devices, &sizes, &message_sizes);
    return (grid_memory){sizes.used, message_sizes.used};
}

static held_matrix at_work(const solver *s, view memory, axis rows, range cols) {
    return (held_matrix){tl_local_in(memory, rows, cols), tl_worker_place(s->r)};
}

static held_matrix running_rows(const solver *s, range rows) {
    held_matrix all =
        at_work(s, s->running, tl_own_indices(s->r, ALONG_ROWS, (range){0, s->r->n}), s->group);
    return (held_matrix){tl_local_part(all.local, rows, s->group), all.device};
}

/* The rows of X that match this rank's columns of the panel. */
static held_matrix matching_rows(const solver *s, range panel) {
    return at_work(s, s->for_cols, tl_own_indices(s->r, ALONG_COLS, panel), s->group);
}

static held_matrix cleared(const solver *s, view memory, range panel) {
    local_matrix dense =
        tl_local_like(s->b.local.entries, tl_every_index(panel), tl_every_index(s->group));
    dense.entries.data = memory.data;
    tl_await_view(&s->r->job->graph, memory);
    tl_host_run(&(task){KERNEL_ZERO, .out = dense.entries});
    return tl_in_host_memory(dense);
}

/* This rank's part of L(j+1:, j), where the work is done. */
static view factor_below(const solver *s, range panel) {
    const grid_rank *r = s->r;
    view piece = tl_local_part(r->a.local, (range){panel.end, r->n}, panel).entries;
    if (s->piece.data) {
        view copy = view_block(s->piece, 0, 0, piece.rows, piece.cols);
        tl_load_local(s->r, 0, copy, piece);
        piece = copy;
    }
    piece.conjugate = r->comm.transposed;
    return piece;
}

/* B(j) = T^-1 (B(j) + the sum of all ranks' `partial`). Returns a copy of it in host memory. */
static held_matrix solve_panel(solver *s, range panel, held_matrix partial, bool backward) {
    grid_rank *r = s->r;
    graph *g = &r->job->graph;
    held_matrix sum = cleared(s, s->sum, panel), given = cleared(s, s->given, panel);
    tl_copy_shared(r, sum, partial);
    tl_copy_shared(r, given, s->b);
    if (tl_await_view(g, s->sum) && tl_await_view(g, s->given))
        tl_host_run(&(task){KERNEL_ADD, sum.local.entries, .in = {given.local.entries}});

    held_matrix block = at_work(s, s->diagonal, tl_every_index(panel), panel);
    held_matrix rows = at_work(s, s->block_rows, tl_every_index(panel), s->group);
    int root = tl_gather_diagonal(r, r->a, panel, block, s->diagonal_message);
    tl_communicate(&r->comm, &r->job->graph,
                   (collective){SUM, WHOLE_GRID, .data.entries = sum.local.entries, .root = root});
    if (root == r->comm.place[WHOLE_GRID]) {
        view l = block.local.entries;
        l.conjugate = r->comm.transposed;
        tl_copy_shared(r, rows, sum);
        tl_trsm(r->job, (triangle){tl_held_by(backward ? view_adjoint(l) : l, 0), backward, false},
                tl_held_by(rows.local.entries, 0), tl_solve_rows(r->job, range_length(s->group)));
        tl_copy_shared(r, sum, rows);
    }
    tl_communicate(
        &r->comm, &r->job->graph,
        (collective){BROADCAST, WHOLE_GRID, .data.entries = sum.local.entries, .root = root});
    tl_copy_shared(r, s->b, sum);
    return sum;
}

static void subtract(const solver *s, view c, view a, view b) {
    tl_product(s->r->job, (product){tl_held_by(c, 0), tl_held_by(a, 0), tl_held_by(b, 0),
                                    .queue = QUEUE_BULK});
}

static void sweep(solver *s) {
    grid_rank *r = s->r;
    graph *g = &r->job->graph;
    tl_submit(g, 0, QUEUE_BULK, &(task){KERNEL_ZERO, .out = s->running});
    for (int64_t col = 0; col < r->n; col += r->width) {
        range panel = tl_grid_panel(r, col), below = {panel.end, r->n};
        held_matrix solved = matching_rows(s, panel);
        tl_copy_shared(r, solved, solve_panel(s, panel, running_rows(s, panel), false));
        subtract(s, running_rows(s, below).local.entries, factor_below(s, panel),
                 solved.local.entries);
    }
    for (int64_t col = round_down(r->n - 1, r->width); col >= 0; col -= r->width) {
        range panel = tl_grid_panel(r, col), below = {panel.end, r->n};
        held_matrix partial = matching_rows(s, panel);
        tl_submit(g, 0, QUEUE_BULK, &(task){KERNEL_ZERO, .out = partial.local.entries});
        subtract(s, partial.local.entries, view_adjoint(factor_below(s, panel)),
                 running_rows(s, below).local.entries);
        tl_copy_shared(r, running_rows(s, panel), solve_panel(s, panel, partial, true));
    }
}

int tl_grid_potrs(grid_rank *r, char *message_memory, held_matrix b) {
    solver s = {r, .b = b};
    lay_out(&s, r->job->graph.devices, &(arena){tl_workspace_at(r->job, 0, r->job->reserved), 0},
            &(arena){message_memory, 0});
    for (int64_t nrhs = b.local.cols.span.end; s.group.end < nrhs;) {
        s.group = (range){s.group.end, min64(nrhs, s.group.end + r->width)};
        sweep(&s);
    }
    return 0;
}
