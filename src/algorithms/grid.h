/* The routines on a process grid. Each returns what all the ranks agree on. */
#ifndef TILE_ALGORITHMS_GRID_H
#define TILE_ALGORITHMS_GRID_H

#include "runtime/member.h"

/* What a routine needs on each of a rank's devices, or with none on the host; and for messages. */
typedef struct {
    int64_t spare, mail;
} grid_memory;

grid_memory tl_grid_potrf_memory(member *m, int devices);
int tl_grid_potrf(member *m, char *mail_memory);

/* B's rows and columns are dealt over the grid as it was given, even for an upper triangle. */
grid_memory tl_grid_potrs_memory(member *m, int devices, placed b);
int tl_grid_potrs(member *m, char *mail_memory, placed b);

#endif
