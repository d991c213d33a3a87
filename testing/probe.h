/* Products and solves of a matrix in host memory with one vector, in O(n^2). The ratios use these.
 */
#pragma once

#include "support.h"

/* How a view's entries are read as a matrix. */
typedef enum { IDENTITY, GENERAL, LOWER, UNIT_LOWER, LOWER_ADJOINT, HERMITIAN } form;

typedef struct {
    view entries;
    form form;
} linear_map;

static inline double magnitude(number x) {
    return x.im == 0 ? fabs(x.re) : hypot(x.re, x.im);
}

static inline number minus(number a, number b) {
    return (number){a.re - b.re, a.im - b.im};
}

static inline number times(number a, number b) {
    return (number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* M x, or if `x` is NULL the sums of magnitudes down each column. The caller frees the result. */
number *apply(linear_map m, const number *x);
/* y = L^-1 y or L^-H y */
void substitute(linear_map l, bool adjoint, number *y);

/* The 1-norm. */
double norm_of(linear_map m);
/* The 1-norm of `m` with its rows and columns scaled. NULL stands for ones. */
double scaled_norm(linear_map m, const double *rows, const double *cols);
