#include "ratios.h"

#include "probe.h"

#include <math.h>
#include <stdlib.h>

/* The largest |(whole - left right) v| over the probes v, each divided by |right v| if `relative`,
 * and otherwise by |v|. */
static double residual(matrix whole, matrix left, matrix right, thoroughness how, bool relative) {
    int64_t cols = right.entries.cols, rows = right.entries.rows;
    number *v = allocate(cols, sizeof *v);
    double largest = 0;
    for (int64_t probe = 0; probe < (how == ONE_PROBE ? min64(1, cols) : cols); probe++) {
        for (int64_t i = 0; i < cols; i++)
            v[i].re = how == ONE_PROBE ? copysign(1, uniform((uint64_t)i)) : i == probe;
        number *expected = apply(whole, v), *half = apply(right, v), *found = apply(left, half);
        double difference = 0, scale = relative ? 0 : how == ONE_PROBE ? (double)cols : 1;
        for (int64_t i = 0; i < rows; i++) {
            difference +=
                size_of((number){expected[i].re - found[i].re, expected[i].im - found[i].im});
            scale += relative ? size_of(half[i]) : 0;
        }
        largest = worse(largest, difference == 0 ? 0 : difference / scale);
        free(expected);
        free(half);
        free(found);
    }
    free(v);
    return largest;
}

static double in_units(double residual_norm, matrix first, double divisor) {
    return residual_norm == 0
               ? 0
               : residual_norm / norm_of(first) / divisor / unit_roundoff(first.entries.type);
}

static double product_ratio(view whole, matrix left, matrix right, thoroughness how) {
    matrix hermitian = {whole, HERMITIAN};
    return in_units(residual(hermitian, left, right, how, false), hermitian, (double)whole.rows);
}

static double identity_ratio(matrix left, matrix right, thoroughness how) {
    return in_units(residual((matrix){left.entries, IDENTITY}, left, right, how, false), left,
                    (double)left.entries.rows * norm_of(right));
}

double factor_ratio(view a, view l, thoroughness how) {
    return product_ratio(a, (matrix){l, LOWER}, (matrix){l, LOWER_ADJOINT}, how);
}

double square_ratio(view l, view p, thoroughness how) {
    return product_ratio(p, (matrix){l, LOWER_ADJOINT}, (matrix){l, LOWER}, how);
}

double solve_ratio(view a, view b, view x, thoroughness how) {
    matrix hermitian = {a, HERMITIAN};
    const matrix sides = {b, GENERAL}, solution = {x, GENERAL};
    double ratio = in_units(residual(sides, hermitian, solution, how, true), hermitian, 1);
    /* Short columns may cancel in the probe by chance, so LAPACK's own ratio has the last word. */
    if (how == ONE_PROBE && !(ratio < PASSING_RATIO))
        ratio = in_units(residual(sides, hermitian, solution, EVERY_COLUMN, true), hermitian, 1);
    return ratio;
}

/* Compares X, which is L^-1 or (L L^H)^-1, with substitution along one probe. The bound grows
 * only with L's condition number, taken with each row of L scaled to a sum of 1, and random
 * signs cancel all but 1 / sqrt(n) of that. */
static double forward_ratio(matrix l, matrix x) {
    int64_t n = l.entries.rows;
    bool hermitian = x.form == HERMITIAN;
    number *row_sums = apply((matrix){l.entries, LOWER_ADJOINT}, NULL), *y = allocate(n, sizeof *y);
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
        difference += scale * size_of(minus(found[i], y[i]));
        length += scale * size_of(y[i]);
    }
    free(row_sums);
    free(y);
    free(scales);
    free(found);
    double bound = (condition / sqrt((double)n) + (double)n) * unit_roundoff(l.entries.type);
    return difference == 0 ? 0 : difference / length / bound;
}

static double unless_far(double ratio, matrix l, matrix x) {
    double forward = forward_ratio(l, x);
    return forward < PASSING_RATIO ? ratio : worse(ratio, forward);
}

double triangle_inverse_ratio(view l, view x, bool unit, thoroughness how) {
    matrix triangle = {l, unit ? UNIT_LOWER : LOWER}, inverse = {x, triangle.form};
    return unless_far(identity_ratio(inverse, triangle, how), triangle, inverse);
}

double inverse_ratio(view a, view l, view x, thoroughness how) {
    matrix inverse = {x, HERMITIAN};
    return unless_far(identity_ratio((matrix){a, HERMITIAN}, inverse, how), (matrix){l, LOWER},
                      inverse);
}
