/* One rank's part in a call on a process grid: its local matrices, its devices and its messages. */
#pragma once

#include "matrix/local.h"
#include "runtime/exchange.h"

typedef struct {
    communicator comm;
    bool factoring, solving, inverting;
    int64_t n, nb, tile_size; /* the last is TILE_NB */
    local_matrix a, b; /* B is distributed over the grid as given, even for an upper triangle */
    location place;    /* A's */
    const double *diagonal_of_a; /* all of it, if any rank may emulate */

    job *job;
    int64_t width; /* of a panel, whatever the blocks are. All ranks have the same. */
    int device;    /* where panels are worked on: the first, or NO_DEVICE for the host */
    view diagonal; /* room for a diagonal block, there */
    channel channel;

    /* The plan, which is each rank's own. */
    int64_t depth;    /* the columns of L that update the trailing matrix at once */
    int64_t streamed; /* the columns before this one do not stay on the devices */

    /* In host memory. */
    transfer *transfers;
    local_matrix *pieces; /* one for each transfer */
    local_matrix *block_columns;
    view infos, sums[2];

    bool agreed;  /* the ranks have told each other whether they could start */
    bool changed; /* they all could, so an array may no longer be as it was given */
    int result;
} grid_rank;

/* The indices in `span` that fall to this rank, along the rows or the columns. */
axis tl_own_indices(const grid_rank *r, scope along, range span);
/* The most indices of one panel that fall to this rank. */
int64_t tl_own_in_panel(const grid_rank *r, scope along);
range tl_grid_panel(const grid_rank *r, int64_t col);
/* A local matrix of these rows and all of a panel's columns, in the corner of `memory`. */
local_matrix tl_panel_in(const grid_rank *r, view memory, axis rows, range panel);

/* Reserves a matrix in `like`'s type and layout on every device, and returns the first one's. */
view tl_reserve_view(job *j, view like, int64_t rows, int64_t cols);
/* Copies a part of the caller's A to a device's workspace. */
void tl_load_local(grid_rank *r, int device, view to, view from);

/* The routines. Each plan returns a job's bytes, on each device or with none on the host. */
int64_t tl_plan_grid_potrf(grid_rank *r, int64_t budget);
int64_t tl_plan_grid_potrs(grid_rank *r);
int64_t tl_plan_grid_potri(grid_rank *r, int64_t budget);
int tl_grid_potrf(grid_rank *r); /* returns the first bad pivot that this rank found, or 0 */
void tl_grid_potrs(grid_rank *r);
void tl_grid_potri(grid_rank *r);
