/* The routines on a process grid, as one algorithm for the driver. See docs/internals/grid.md. */
#pragma once

#include "algorithms/algorithms.h"
#include "distributed/rank.h"

/* potrf, potrs, both, or potri. Takes a grid_rank, and an operand with only its order and place. */
extern const algorithm tl_grid_algorithm;
/* Collective: reduces every rank's status from such a run to one result. */
int tl_grid_result(grid_rank *r, int status);
