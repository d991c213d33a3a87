/* potrs on a grid. The factor stays where it is. For each panel the ranks sum what they have for
 * its rows, one solves with the diagonal block, and all get the result. B holds the forward sweep's
 * result for the backward one. */
#include "blas/blocking.h"
#include "distributed/moves.h"
#include "host/kernels.h"

typedef struct {
    grid_rank *rank;
    /* Where the work is done. `running` has this rank's rows: first the sums, then the solution. */
    view running, for_cols, block_rows, piece;
    range group; /* the columns of B in hand */
} solver;

static solver lay_out(grid_rank *r) {
    job *j = r->job;
    view a = r->a.entries, b = r->b.entries;
    int64_t nrhs = min64(r->width, r->b.cols.span.end);
    solver s = {r, .running = tl_reserve_view(j, b, a.rows, nrhs)};
    s.for_cols = tl_reserve_view(j, b, r->width, nrhs);
    s.block_rows = tl_reserve_view(j, b, r->width, nrhs);
    if (j->plan.devices && r->a.device == NO_DEVICE)
        s.piece = tl_reserve_view(j, a, a.rows, min64(r->width, a.cols));
    return s;
}

int64_t tl_plan_grid_potrs(grid_rank *r) {
    lay_out(r);
    return r->job->reserved;
}

static local_matrix cleared(const solver *s, view memory, range panel) {
    local_matrix dense =
        tl_local_like(s->rank->b.entries, tl_every_index(panel), tl_every_index(s->group));
    dense.entries.data = memory.data;
    tl_await_view(&s->rank->job->graph, memory);
    tl_host_run(&(task){KERNEL_ZERO, .zero = dense.entries});
    return dense;
}

/* Brings a part of the factor to where the work is done. It lasts until the next call. */
static local_matrix on_device(const solver *s, range rows, range cols) {
    local_matrix given = tl_local_part(s->rank->a, rows, cols);
    if (given.device == s->rank->device)
        return given;
    local_matrix copy = tl_local_in(s->piece, 0, given.rows, given.cols);
    tl_load_local(s->rank, 0, copy.entries, given.entries);
    return copy;
}

/* B(j) = T^-1 (B(j) + the sum of all ranks' `partial`). Returns a copy of it in host memory. */
static local_matrix solve_panel(solver *s, range panel, local_matrix partial, bool backward) {
    grid_rank *r = s->rank;
    job *j = r->job;
    local_matrix sum = cleared(s, r->sums[0], panel), given = cleared(s, r->sums[1], panel);
    tl_copy_common(j, sum, partial);
    tl_copy_common(j, given, r->b);
    if (tl_await_view(&j->graph, sum.entries) && tl_await_view(&j->graph, given.entries))
        tl_host_run(&(task){KERNEL_ADD, .add = {sum.entries, given.entries, .alpha = ONE}});

    const move gather = tl_diagonal_to_root(r, on_device(s, panel, panel), panel);
    const int root = gather.root;
    tl_move(r, &gather, 1);
    tl_communicate(&r->comm, (message){SUM, sum.entries, .peer = root});
    if (root == r->comm.place[WHOLE_GRID]) {
        local_matrix rows = tl_panel_in(r, s->block_rows, sum.rows, s->group);
        view l = gather.to.entries;
        l.conjugate = r->comm.transposed;
        tl_copy_common(j, rows, sum);
        tl_trsm(j, LEFT, ONE, backward ? tl_adjoint(tl_held_by(l, 0)) : tl_held_by(l, 0),
                tl_held_by(rows.entries, 0));
        tl_copy_common(j, sum, rows);
    }
    tl_communicate(&r->comm, (message){BROADCAST, sum.entries, .peer = root});
    tl_copy_common(j, r->b, sum);
    return sum;
}

/* c -= L x or L^H x, with this rank's part of L(j+1:, j). */
static void subtract(const solver *s, view c, range panel, view x, bool backward) {
    grid_rank *r = s->rank;
    view l = on_device(s, (range){panel.end, r->n}, panel).entries;
    l.conjugate = r->comm.transposed;
    tl_product(r->job, (product){tl_held_by(c, 0), tl_held_by(backward ? view_adjoint(l) : l, 0),
                                 tl_held_by(x, 0), -1, .queue = QUEUE_BULK});
}

static void sweep(solver *s, bool backward) {
    grid_rank *r = s->rank;
    local_matrix running = tl_panel_in(r, s->running, r->a.rows, s->group);
    for (int64_t col = 0, last = round_down(r->n - 1, r->width); col <= last; col += r->width) {
        range panel = tl_grid_panel(r, backward ? last - col : col);
        local_matrix rows = tl_local_part(running, panel, s->group);
        view below = tl_local_part(running, (range){panel.end, r->n}, s->group).entries;
        /* The rows of X that match this rank's columns of the panel. */
        local_matrix matching =
            tl_panel_in(r, s->for_cols, tl_own_indices(r, ALONG_COLS, panel), s->group);
        if (backward) {
            tl_launch(r->job, 0, &(task){KERNEL_ZERO, .zero = matching.entries});
            subtract(s, matching.entries, panel, below, true);
            tl_copy_common(r->job, rows, solve_panel(s, panel, matching, true));
        } else {
            tl_copy_common(r->job, matching, solve_panel(s, panel, rows, false));
            subtract(s, below, panel, matching.entries, false);
        }
    }
}

void tl_grid_potrs(grid_rank *r) {
    solver s = lay_out(r);
    for (int64_t nrhs = r->b.cols.span.end; s.group.end < nrhs;) {
        s.group = (range){s.group.end, min64(nrhs, s.group.end + r->width)};
        tl_launch(r->job, 0, &(task){KERNEL_ZERO, .zero = s.running});
        sweep(&s, false);
        sweep(&s, true);
    }
}
