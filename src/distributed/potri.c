/* The inverse from the factor, in two sweeps whose messages only spread panels out.
 *
 * The first solves X L = I from the last panel back. That is the side on which LAPACK solves, and
 * the one whose residual stays small in X^H X. The second adds up X^H X a row of panels at a time.
 * Panels take two buffers in turn, so one's messages run under the updates of the one before. */
#include "blas/tile.h"
#include "distributed/moves.h"
#include "distributed/share.h"
#include "distributed/update.h"

typedef struct {
    grid_rank *rank;
    share share;
    view columns[2]; /* a panel of X, in this rank's rows */
    view rows[2][2]; /* a row of panels, in the columns that match its rows, and in its columns */
    view own_row, identity;
} inversion;

static void reserve(inversion *v) {
    const grid_rank *r = v->rank;
    const view a = r->a.entries;
    for (int parity = 0; parity < 2; parity++) {
        v->columns[parity] = tl_reserve_view(r->job, a, a.rows, r->width);
        v->rows[parity][ALONG_ROWS] = tl_reserve_view(r->job, a, r->width, a.rows);
        v->rows[parity][ALONG_COLS] = tl_reserve_view(r->job, a, r->width, a.cols);
    }
    v->own_row = tl_reserve_view(r->job, a, tl_own_in_panel(r, ALONG_ROWS), a.cols);
    v->identity = tl_reserve_view(r->job, a, r->width, r->width);
}

int64_t tl_plan_grid_potri(grid_rank *r, int64_t budget) {
    reserve(&(inversion){.rank = r});
    return tl_plan_share(r, budget);
}

static local_matrix adjoint_of(local_matrix m) {
    return (local_matrix){view_adjoint(m.entries), m.cols, m.rows, m.device};
}

/* This rank's entries in the panel's rows, up to column `end`, with zeros above the diagonal. */
static local_matrix collect_row(inversion *v, range panel, int64_t end) {
    const grid_rank *r = v->rank;
    local_matrix row = tl_local_in(v->own_row, r->device, tl_own_indices(r, ALONG_ROWS, panel),
                                   tl_own_indices(r, ALONG_COLS, (range){0, end}));
    tl_submit(&r->job->graph, 0, QUEUE_FACTOR,
              &(task){KERNEL_ZERO, .zero = tl_local_part(row, panel, panel).entries});
    for (range cols = {0}; cols.end < end;) {
        cols = (range){cols.end, min64(end, tl_block_column(r, cols.end).end)};
        tl_copy_common_lower(r->job, row, tl_acquire_part(&v->share, panel, cols), false,
                             QUEUE_FACTOR);
    }
    return row;
}

/* Gives each rank all the panel's rows, in the columns that match its own along one side. */
static move spread_row(const inversion *v, local_matrix row, range panel, scope along) {
    const grid_rank *r = v->rank;
    local_matrix to = tl_local_in(v->rows[panel.begin / r->width % 2][along], r->device,
                                  tl_every_index(panel), tl_own_indices(r, along, row.cols.span));
    const grid_layout wanted = {{ALL_OF_THEM, along == ALONG_ROWS ? LIKE_ROWS : LIKE_COLUMNS}};
    return (move){panel, row.cols.span, LIKE_A, wanted, row, .to = to};
}

/* Applies a product to `cols`, whose entries in the panel's rows start from zero. */
static void update(inversion *v, range rows, range cols, range panel, const local_matrix factors[2],
                   product how) {
    const grid_rank *r = v->rank;
    local_matrix c =
        tl_acquire_part(&v->share, (range){max64(rows.begin, cols.begin), rows.end}, cols);
    const range parts[] = {{rows.begin, panel.begin}, panel, {panel.end, rows.end}};
    for (int i = 0; i < 3; i++) {
        how.overwrite = i == 1;
        tl_update_lower(r, tl_local_part(c, parts[i], cols), factors[0], factors[1], how);
    }
    tl_release_part(&v->share, c, how.alpha > 0 && panel.end == r->n);
}

/* X(k:, k) = X(k:, k) L(k, k)^-1, and X(k:, :k) -= X(k:, k) L(k, :k), with X starting as I. */
static void invert_panel(inversion *v, range panel) {
    grid_rank *r = v->rank;
    job *j = r->job;
    const range rows = {panel.begin, r->n};
    const local_matrix x = tl_panel_in(r, v->columns[panel.begin / r->width % 2],
                                       tl_own_indices(r, ALONG_ROWS, rows), panel);
    const local_matrix row = collect_row(v, panel, panel.begin);
    const local_matrix column = tl_acquire_part(&v->share, rows, panel);
    const move gather[] = {tl_diagonal_to_root(r, column, panel),
                           {rows, panel, LIKE_A, SLICED, column, .to = x},
                           spread_row(v, row, panel, ALONG_COLS)};
    const view l = gather[0].to.entries;
    tl_move(r, gather, 3);
    tl_diagonal_to_all(r, &gather[0]);

    const local_matrix identity = tl_panel_in(r, v->identity, tl_every_index(panel), panel);
    tl_tile_identity(j, 0, QUEUE_FACTOR, identity.entries);
    tl_copy_common(j, x, identity);
    tl_tile_solve_from_right(j, 0, QUEUE_FACTOR, l, false,
                             tl_local_part(x, tl_own_slice(r, rows), panel).entries);
    tl_move(r, &(move){rows, panel, SLICED, BY_GRID_ROWS, x, .to = x}, 1);
    tl_copy_common_lower(j, column, x, false, QUEUE_FACTOR);
    tl_release_part(&v->share, column, false);

    /* The next panel goes first. */
    const local_matrix factors[] = {x, adjoint_of(gather[2].to)};
    for (int64_t end = panel.begin, count = 0; end > 0; count++) {
        range cols = {count ? tl_block_column(r, end - 1).begin : end - r->width, end};
        update(v, rows, cols, panel, factors,
               (product){.alpha = -1, .queue = count ? tl_bulk(count) : QUEUE_FACTOR});
        end = cols.begin;
    }
}

/* A(:k+1, :k+1) += X(k, :k+1)^H X(k, :k+1), with the rows k starting from zero. */
static void square_panel(inversion *v, range panel) {
    grid_rank *r = v->rank;
    const local_matrix row = collect_row(v, panel, panel.end);
    const move spread[] = {spread_row(v, row, panel, ALONG_ROWS),
                           spread_row(v, row, panel, ALONG_COLS)};
    tl_move(r, spread, 2);
    const local_matrix factors[] = {adjoint_of(spread[0].to), adjoint_of(spread[1].to)};
    for (int64_t col = 0, count = 0; col < panel.end; count++) {
        range cols = {col, min64(panel.end, tl_block_column(r, col).end)};
        update(v, (range){0, panel.end}, cols, panel, factors,
               (product){.alpha = 1, .queue = tl_bulk(count)});
        col = cols.end;
    }
}

/* Collective: whether the ranks go on to another panel. */
static bool all_are_well(grid_rank *r) {
    if (tl_count_votes(&r->comm))
        return false;
    tl_vote(&r->comm, r->job->graph.status);
    return true;
}

void tl_grid_potri(grid_rank *r) {
    inversion v = {.rank = r};
    reserve(&v);
    v.share = tl_open_share(r);
    bool going = true;
    for (int64_t col = round_down(r->n - 1, r->width); col >= 0 && (going = all_are_well(r));
         col -= r->width)
        invert_panel(&v, tl_grid_panel(r, col));
    tl_close_share(&v.share);
    v.share.real_diagonal = true;
    for (int64_t col = 0; going && col < r->n && (going = all_are_well(r)); col += r->width)
        square_panel(&v, tl_grid_panel(r, col));
    tl_count_votes(&r->comm);
    tl_close_share(&v.share);
}
