#ifndef TILE_DISTRIBUTED_GRID_H
#define TILE_DISTRIBUTED_GRID_H

#include "algorithms/algorithms.h"
#include "distributed/rank.h"

/* potrf, potrs, both, or potri. It takes a grid_rank, and an operand with only the order and the
 * place. */
extern const algorithm tl_grid_algorithm;
/* Follows each run of that, which ended with `status` here. Returns what all ranks agree on. */
int tl_grid_result(grid_rank *r, int status);

#endif
