/* The matrices of bench_bands, in real double precision. A band is the covariance of even points on
 * a line, by Wendland's compact kernel. Blocks are an autoregression in time of an exponential
 * kernel in space, with a random border. */
#pragma once

#include "sparse.h"

/* Each array of a matrix repeats a few columns: one for a band, and a block's for blocks. The
 * border and the tip do not repeat, and are there in whole. These periods are owned host memory. */
typedef struct {
    sparse shape;
    view periods[SPARSE_ARRAYS];
} model;

/* The shape is a column-major lower triangle with no padding. */
model model_of(sparse shape);
/* The sums of its rows, which are the right-hand side for a solution of all ones. */
void write_row_sums(const model *m, double *sums);
/* The terms of tr(Z A) that come from `z`, the columns from `first` on of one of Z's arrays. All
 * the terms add up to n if Z is the selected inverse, in arrays that held the model. */
double trace_with_model(const model *m, int array, int64_t first, view z);
