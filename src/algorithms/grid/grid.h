/* The routines on a process grid. Each returns what all the ranks agree on. */
#ifndef TILE_ALGORITHMS_GRID_GRID_H
#define TILE_ALGORITHMS_GRID_GRID_H

#include "algorithms/algorithm.h"
#include "algorithms/grid/rank.h"

typedef struct {
    grid_rank *rank;
    held_matrix b;
    bool factoring, solving;
    int64_t nb; /* TILE_NB */

    int64_t message_bytes;
    bool agreed;  /* the ranks have told each other whether they could start */
    bool changed; /* they all could */
    int result;
} grid_run;

/* potrf, potrs or both. It takes a grid_run, and an operand that has only the order and the place.
 */
extern const algorithm tl_grid_algorithm;
/* Follows every run of that, which ended with `status` on this rank. */
int tl_grid_result(grid_run *run, int status);

/* What a routine needs on each of a rank's devices, or with none on the host; and for messages. */
typedef struct {
    int64_t workspace, messages;
} grid_memory;

/* A local matrix of these rows and all of `cols`, in the corner of `memory`. */
static inline local_matrix tl_local_in(view memory, axis rows, range cols) {
    view entries = view_block(memory, 0, 0, tl_axis_length(rows), range_length(cols));
    return (local_matrix){entries, rows, tl_every_index(cols)};
}

grid_memory tl_grid_potrf_memory(grid_rank *r, int devices);
int tl_grid_potrf(grid_rank *r, char *message_memory);

/* B's rows and columns are dealt over the grid as it was given, even for an upper triangle. */
grid_memory tl_grid_potrs_memory(grid_rank *r, int devices, held_matrix b);
int tl_grid_potrs(grid_rank *r, char *message_memory, held_matrix b);

#endif
