#pragma once

#include "algorithms/algorithms.h"
#include "distributed/rank.h"

/* potrf, potrs, both, or potri. It takes a grid_rank, and an operand with only the order and the
 * place. */
extern const algorithm tl_grid_algorithm;
/* Collective: reduces every rank's status from such a run to one result. */
int tl_grid_result(grid_rank *r, int status);
