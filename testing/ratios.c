#include "ratios.h"

#include "residuals.h"

#include <math.h>
#include <stdlib.h>

/* The largest |(whole - left right) v| over the probes v, each divided by |right v| if `relative`,
 * and otherwise by |v|. */
static double residual(linear_map whole, linear_map left, linear_map right, thoroughness how,
                       bool relative) {
    int64_t cols = right.entries.cols, rows = right.entries.rows;
    number *v = random_vector(cols);
    double largest = 0;
    for (int64_t probe = 0; probe < (how == ONE_PROBE ? min64(1, cols) : cols); probe++) {
        for (int64_t i = 0; how == EVERY_COLUMN && i < cols; i++)
            v[i].re = i == probe;
        number *expected = apply(whole, v), *half = apply(right, v), *found = apply(left, half);
        double difference = 0, scale = relative ? 0 : length_of(v, cols);
        for (int64_t i = 0; i < rows; i++) {
            difference +=
                magnitude((number){expected[i].re - found[i].re, expected[i].im - found[i].im});
            scale += relative ? magnitude(half[i]) : 0;
        }
        largest = worse(largest, difference == 0 ? 0 : difference / scale);
        free(expected);
        free(half);
        free(found);
    }
    free(v);
    return largest;
}

static double in_units(double residual_norm, linear_map first, double divisor) {
    return residual_norm == 0
               ? 0
               : residual_norm / norm_of(first) / divisor / unit_roundoff(first.entries.type);
}

static double product_ratio(view whole, linear_map left, linear_map right, thoroughness how) {
    linear_map hermitian = {whole, HERMITIAN};
    return in_units(residual(hermitian, left, right, how, false), hermitian, (double)whole.rows);
}

static double identity_ratio(linear_map left, linear_map right, thoroughness how) {
    return in_units(residual((linear_map){left.entries, IDENTITY}, left, right, how, false), left,
                    (double)left.entries.rows * norm_of(right));
}

double factor_ratio(view a, view l, thoroughness how) {
    return product_ratio(a, (linear_map){l, LOWER}, (linear_map){l, LOWER_ADJOINT}, how);
}

double square_ratio(view l, view p, thoroughness how) {
    return product_ratio(p, (linear_map){l, LOWER_ADJOINT}, (linear_map){l, LOWER}, how);
}

double solve_ratio(view a, view b, view x, thoroughness how) {
    linear_map hermitian = {a, HERMITIAN};
    const linear_map rhs = {b, GENERAL}, solution = {x, GENERAL};
    double ratio = in_units(residual(rhs, hermitian, solution, how, true), hermitian, 1);
    /* Short columns may cancel in the probe by chance, so LAPACK's own ratio has the last word. */
    if (how == ONE_PROBE && !(ratio < PASSING_RATIO))
        ratio = in_units(residual(rhs, hermitian, solution, EVERY_COLUMN, true), hermitian, 1);
    return ratio;
}

/* Compares X, which is L^-1 or (L L^H)^-1, with substitution along one probe. The bound grows
 * only with L's condition number, taken with each row of L scaled to a sum of 1, and random
 * signs cancel all but 1 / sqrt(n) of that. */
static double forward_ratio(linear_map l, linear_map x) {
    int64_t n = l.entries.rows;
    bool hermitian = x.form == HERMITIAN;
    number *row_sums = apply((linear_map){l.entries, LOWER_ADJOINT}, NULL),
           *y = allocate(n, sizeof *y);
    double *scales = allocate(2 * n, sizeof *scales), *inverses = scales + n, difference = 0;
    for (int64_t i = 0; i < n; i++) {
        scales[i] = l.form == UNIT_LOWER ? 1 : row_sums[i].re;
        inverses[i] = 1 / scales[i];
        y[i].re = copysign(scales[i], uniform((uint64_t)i));
    }
    number *found = apply(x, y);
    substitute(l, false, y);
    if (hermitian)
        substitute(l, true, y);
    double size = scaled_norm(x, hermitian ? scales : NULL, scales);
    double condition = scaled_norm(l, inverses, NULL) * (hermitian ? sqrt(size) : size);
    double length = size; /* in case the probe misses X's large part */
    for (int64_t i = 0; i < n; i++) {
        double scale = hermitian ? scales[i] : 1;
        difference += scale * magnitude(minus(found[i], y[i]));
        length += scale * magnitude(y[i]);
    }
    free(row_sums);
    free(y);
    free(scales);
    free(found);
    double bound = (condition / sqrt((double)n) + (double)n) * unit_roundoff(l.entries.type);
    return difference == 0 ? 0 : difference / length / bound;
}

static double unless_far(double ratio, linear_map l, linear_map x) {
    double forward = forward_ratio(l, x);
    return forward < PASSING_RATIO ? ratio : worse(ratio, forward);
}

double triangle_inverse_ratio(view l, view x, bool unit, thoroughness how) {
    linear_map triangle = {l, unit ? UNIT_LOWER : LOWER}, inverse = {x, triangle.form};
    return unless_far(identity_ratio(inverse, triangle, how), triangle, inverse);
}

double inverse_ratio(view a, view l, view x, thoroughness how) {
    linear_map inverse = {x, HERMITIAN};
    return unless_far(identity_ratio((linear_map){a, HERMITIAN}, inverse, how),
                      (linear_map){l, LOWER}, inverse);
}
