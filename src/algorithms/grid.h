/* The routines on a process grid. Each returns what all the ranks agree on. */
#ifndef TILE_ALGORITHMS_GRID_H
#define TILE_ALGORITHMS_GRID_H

#include "runtime/member.h"

/* What a routine needs on each of a rank's devices, or with none on the host; and for messages. */
typedef struct {
    int64_t spare, mail;
} grid_memory;

/* A sheet of these rows and all of `cols`, in the corner of `memory`. */
static inline sheet tl_sheet_in(view memory, axis rows, range cols) {
    view entries = view_block(memory, 0, 0, tl_axis_length(rows), range_length(cols));
    return (sheet){entries, rows, tl_every_index(cols)};
}

grid_memory tl_grid_potrf_memory(member *m, int devices);
int tl_grid_potrf(member *m, char *mail_memory);

/* B's rows and columns are dealt over the grid as it was given, even for an upper triangle. */
grid_memory tl_grid_potrs_memory(member *m, int devices, placed b);
int tl_grid_potrs(member *m, char *mail_memory, placed b);

#endif
