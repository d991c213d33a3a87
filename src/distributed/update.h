/* Products into a rank's part of a lower triangle, whose edge is a staircase of blocks. */
#pragma once

#include "blas/product.h"
#include "distributed/rank.h"

/* The product `how` of `left` and the adjoint of `right`, which hold the rows that match c's rows
 * and its columns. Entries above the diagonal may change too, except in the caller's array. */
void tl_update_lower(const grid_rank *r, local_matrix c, local_matrix left, local_matrix right,
                     product how);
