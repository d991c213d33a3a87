/* The packing space holds factors that are split as a product needs them. Each plane has:
 *
 *     | the stationary factor's rows | the moving one's, for one bulk queue | and for the other |
 *
 * After the planes come the measures of all rows, the weights of the columns, and any copies. */
#pragma once

#include "blas/emulation/emulation.h"

/* Places the stationary factor's rows, or with a bulk queue's `turn` the moving one's. */
enum { STATIONARY = -1 };
split_rows tl_rows_in_packing(const job *j, int device, view values, view scales, int turn);
/* A column of scales for the rows of both factors, and a column of their sizes. */
view tl_measures_in_packing(const job *j, int device);
/* Places a column of weights for this factor's columns, and a column of their reciprocals. */
view tl_weights_in_packing(const job *j, int device, view values);

/* Places a copy of a square, or with a `turn` of the moving rows that it multiplies. */
view tl_copy_in_packing(const job *j, int device, view values, int turn);

static inline sum_shape tl_sum_in_product(packing_space space, int64_t depth) {
    return (sum_shape){depth, ceil_div(depth, space.depth), 0};
}
