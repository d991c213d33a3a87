/* Residuals of matrix equations, taken along one random vector in O(n^2), and given in units of the
 * rounding errors that they may hold. */
#pragma once

#include "probe.h"

/* The caller frees these. The second has the signs of x's first column, which a random vector is
 * nearly orthogonal to. */
number *random_vector(int64_t length);
number *vector_along(view x);
/* The 1-norm. */
double length_of(const number *v, int64_t length);
/* residual / (scale u) */
double quotient(double residual, double scale, element type);

/* sign * left * right, as one term of a sum that should vanish. `left` may be left out. */
typedef struct {
    double sign;
    linear_map right, left;
    double size; /* set to |left| |right v| */
} term;

static inline linear_map general(view v) {
    return (linear_map){v, GENERAL};
}

static inline term gram(double sign, view x) {
    return (term){sign, general(view_adjoint(x)), .left = general(x)};
}

static inline term factored(double sign, view l) {
    return (term){sign, {l, LOWER_ADJOINT}, .left = {l, LOWER}};
}

/* The sum's residual along v, which is freed. It is taken over the root of the products' inner
 * length, where LAPACK's ratios have all of it. */
double sum_ratio(term *terms, int count, number *v, int64_t inner);
/* LAPACK's |T X - B| / (|T| |X| u) */
double substitution_ratio(linear_map triangle, view x, view b);
/* L L^H does not tell the signs of L's columns, so a factor's check needs this too. */
bool has_positive_diagonal(view l);
