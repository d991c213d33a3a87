/* Gathers the diagonal of a matrix on a grid. */
#pragma once

#include "distributed/rank.h"

/* Gives every rank all of A's diagonal: its entries, or if they are complex their magnitudes. All
 * ranks get the same status. After 0 the caller frees the values. */
int tl_gather_diagonal(grid_rank *r, double **values);
