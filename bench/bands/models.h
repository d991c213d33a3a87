/* The matrices of bench_bands, in real double precision. A band is the covariance of even points on
 * a line, by Wendland's compact kernel. Blocks are an autoregression in time of an exponential
 * kernel in space, with a random border. */
#pragma once

#include "sparse.h"

/* Writes the matrix to arrays in host memory. */
void write_model(const sparse *a);
/* The sums of its rows, which are the right-hand side for a solution of all ones. */
void write_row_sums(const sparse *a, double *sums);
/* tr(Z A), which is n if the host arrays `z` hold the selected inverse. */
double trace_with_model(const sparse *z);
