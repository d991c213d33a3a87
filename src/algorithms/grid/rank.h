/* One rank's part in a call on a process grid: its share of the matrix, its devices, and its
 * messages. Messages pass through host memory. A rank whose device has failed still takes part in
 * every collective, so none waits for ever, until all agree to stop. */
#ifndef TILE_ALGORITHMS_GRID_RANK_H
#define TILE_ALGORITHMS_GRID_RANK_H

#include "matrix/copy.h"
#include "matrix/local.h"
#include "runtime/messages.h"

/* A local matrix, and the device that holds it or TILE_DEVICE_HOST. */
typedef struct {
    local_matrix local;
    int device;
} held_matrix;

/* The pieces of one side of a collective, packed in rank order. */
typedef struct {
    message packed;
    local_matrix *pieces;
    int count;
} matrix_message;

typedef struct {
    communicator comm;
    int64_t n, nb, width; /* panels are this wide, whatever the blocks are */
    held_matrix a;        /* the caller's array */
    location place;       /* where that is */

    job *job;
    matrix_message out, in;
} grid_rank;

/* The indices in `span` that fall to `place` along the rows or the columns, or to this rank. */
axis tl_indices_of(const grid_rank *r, scope along, int place, range span);
axis tl_own_indices(const grid_rank *r, scope along, range span);

static inline range tl_grid_panel(const grid_rank *r, int64_t col) {
    int64_t begin = round_down(col, r->width);
    return (range){begin, min64(r->n, begin + r->width)};
}

/* Where the work on panels is done: the first device, or the host. */
static inline int tl_worker_place(const grid_rank *r) {
    return r->job->graph.devices ? 0 : TILE_DEVICE_HOST;
}

static inline held_matrix tl_in_host_memory(local_matrix s) {
    return (held_matrix){s, TILE_DEVICE_HOST};
}

/* Copies a part of the caller's array to a device's workspace. */
void tl_load_local(grid_rank *r, int device, view to, view from);
/* Copies the entries that the two share: at once between host arrays, and otherwise as tasks. */
void tl_copy_shared(grid_rank *r, held_matrix to, held_matrix from);
/* The same for those on or below the diagonal, in a panel's own rows and columns. */
void tl_copy_shared_triangle(grid_rank *r, held_matrix to, held_matrix from, range panel);

/* False if there is no memory for the two message. */
bool tl_rank_open(grid_rank *r);
void tl_rank_close(grid_rank *r);

/* Starts an empty message in `memory`, once no task is using that. */
void tl_message_start(grid_rank *r, matrix_message *msg, view memory);
/* Adds the next rank's piece. */
local_matrix tl_message_add(const grid_rank *r, matrix_message *msg, axis rows, axis cols);

/* Gathers a panel's diagonal block from `source` into `block` on the rank whose turn it is, and
 * returns that rank. `buffers` are host memory of the block's size. */
int tl_gather_diagonal(grid_rank *r, held_matrix source, range panel, held_matrix block,
                       const view buffers[2]);

#endif
