/* Where factors go that are split as a product needs them. The packing_space has, in each plane:
 *
 *     | the stationary factor's rows | the moving one's, for one bulk queue | and for the other |
 *
 * After the planes come those rows' scales, the weights of the columns, and any copies. */
#pragma once

#include "blas/emulation/emulation.h"

/* Places the stationary factor's rows, or with a bulk queue's `turn` the moving one's. */
enum { STATIONARY = -1 };
split_rows tl_rows_in_packing(const job *j, int device, view values, int turn);
/* A column of weights for this factor's columns, and a column of their reciprocals. */
view tl_weights_in_packing(const job *j, int device, view values);

/* A place for a square, or for the moving rows that it multiplies. */
view tl_copy_in_packing(const job *j, int device, view values, int turn);
