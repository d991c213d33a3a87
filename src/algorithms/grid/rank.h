/* One rank's part in a call on a process grid: its local matrices, its devices and its messages. */
#ifndef TILE_ALGORITHMS_GRID_RANK_H
#define TILE_ALGORITHMS_GRID_RANK_H

#include "matrix/local.h"
#include "runtime/messages.h"

typedef struct {
    communicator comm;
    bool factoring, solving;
    int64_t n, nb, tile_size; /* the last is TILE_NB */
    local_matrix a, b; /* B is distributed over the grid as given, even for an upper triangle */
    location place;    /* A's */

    job *job;
    int64_t width; /* of a panel, whatever the blocks are */
    int device;    /* where panels are worked on: the first, or NO_DEVICE for the host */
    view diagonal; /* there */
    /* In host memory. */
    matrix_message diagonal_out, diagonal_in, out, in;
    local_matrix *block_columns; /* lists what the devices hold of A, if it is being factored */
    view info;

    bool agreed;  /* the ranks have told each other whether they could start */
    bool changed; /* they all could, so an array may no longer be as it was given */
    int result;
} grid_rank;

/* The indices in `span` that fall to `place` along the rows or the columns, or to this rank. */
axis tl_indices_of(const grid_rank *r, scope along, int place, range span);
axis tl_own_indices(const grid_rank *r, scope along, range span);
range tl_grid_panel(const grid_rank *r, int64_t col);

/* Workspace in `like`'s type and layout on every device. The view is the first one's. */
view tl_reserve_view(job *j, view like, int64_t rows, int64_t cols);
/* Copies a part of the caller's A to a device's workspace. */
void tl_load_local(grid_rank *r, int device, view to, view from);
/* Gathers a panel's diagonal block from `source` into `block` on one rank, and returns that rank.
 */
int tl_gather_diagonal(grid_rank *r, local_matrix source, range panel, local_matrix *block);

/* potrf.c and potrs.c. The bytes are a job's, on each device or with none on the host. */
int64_t tl_grid_potrf_bytes(grid_rank *r);
int64_t tl_grid_potrs_bytes(grid_rank *r);
int tl_grid_potrf(grid_rank *r); /* returns what all ranks agree on */
void tl_grid_potrs(grid_rank *r);

#endif
