/* A few columns in extended precision, to measure errors that double precision would hide. */
#ifndef TILE_TESTS_CONDITIONING_PRECISE_H
#define TILE_TESTS_CONDITIONING_PRECISE_H

#include "dense.h"

/* It lasts until dense_free_all. */
typedef struct {
    int64_t rows, cols;
    long double complex *entries;
} precise;

precise precise_of(dense m);
/* op(m) x, where `trans` is 'N' or 'C'. */
precise precise_product(dense m, char trans, precise x);
/* op(lower)^-1 x */
precise precise_solution(dense lower, char trans, precise x);
precise precise_difference(precise x, precise y);
/* diag(scales)^power x, where `scales` is one column. */
precise precise_scaled(dense scales, int power, precise x);
/* Frobenius's norm. */
double precise_norm(precise x);

#endif
