/* Checks a factor against its input in O(n^2), a strip of columns at a time. */
#pragma once

#include "generators.h"

typedef struct {
    /* |x^T (A - L L^H) y| / n for random x and y of entries +-1/sqrt(a(i,i)). Every entry counts.
     */
    double residual;
    /* max |A - L L^H|(i,j) / sqrt(a(i,i) a(j,j)) in units of the unit roundoff, summed in extended
     * precision, over the diagonal and all pairs from a sample of rows. */
    double error;
    double logdet;
    bool right;
    double entrywise; /* as `error`, but relative to (|L| |L^H|)(i,j). LAPACK promises n + 1. */
} verdict;

typedef struct checker checker;

/* Makes a checker for factors of the input's leading block of this order. */
checker *checker_create(const input *in, int64_t order);
void checker_destroy(checker *c);
/* Adds a strip of the factor: some columns from `col` on, from row `col` down. */
void checker_add(checker *c, view strip, int64_t col);
/* Judges the strips added since the last verdict, which must cover the factor. */
verdict checker_verdict(checker *c);

/* An entry's error in units of the roundoff, relative to the sum of its terms' magnitudes. It
 * allows for underflow in those terms, and in a quotient by `divisor`. */
double entrywise_error(element type, long double error, long double magnitudes, double divisor);

/* Checks a whole factor in host memory. */
verdict check_factor(const input *in, view l);

/* The 2-norm of A - L L^H, with rows and columns scaled by 1 / sqrt(a(i,i)), in units of the unit
 * roundoff. It is the power method's estimate, from below. `l` is in host memory. */
double error_norm(const input *in, view l);

/* Whether scaled errors within the tolerance can make the input's leading minor indefinite. */
bool tolerance_explains(const input *in, int64_t order, double tolerance);
