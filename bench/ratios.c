#include "ratios.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* What is made of a view's entries. */
typedef enum { IDENTITY, GENERAL, LOWER, UNIT_LOWER, LOWER_ADJOINT, HERMITIAN } form;

typedef struct {
    view entries;
    form form;
} matrix;

/* Sums are kept in extended precision, so that their own rounding does not count. */
typedef struct {
    long double re, im;
} wide;

typedef struct {
    matrix m;
    const number *x;       /* NULL for the sums of magnitudes down each column */
    const double *weights; /* of the rows in those sums, or NULL */
    wide *y;
    int64_t length;
    pthread_mutex_t lock;
} application;

static double size_of(number x) {
    return x.im == 0 ? fabs(x.re) : hypot(x.re, x.im);
}

static void add_entry(const application *job, wide *y, int64_t row, int64_t col, number entry) {
    if (!job->x) {
        y[col].re += size_of(entry) * (job->weights ? job->weights[row] : 1);
        return;
    }
    if (job->x[col].re == 0 && job->x[col].im == 0 && isfinite(entry.re + entry.im))
        return;
    y[row].re += entry.re * job->x[col].re - entry.im * job->x[col].im;
    if (element_is_complex(job->m.entries.type))
        y[row].im += entry.re * job->x[col].im + entry.im * job->x[col].re;
}

static void apply_entry(const application *job, wide *y, int64_t row, int64_t col) {
    form f = job->m.form;
    number entry =
        f == UNIT_LOWER && row == col ? (number){1, 0} : get_entry(job->m.entries, row, col);
    if (f == HERMITIAN && row == col)
        entry.im = 0;
    if (f != LOWER_ADJOINT)
        add_entry(job, y, row, col, entry);
    if (f == LOWER_ADJOINT || (f == HERMITIAN && row != col))
        add_entry(job, y, col, row, (number){entry.re, -entry.im});
}

static void apply_lines(int part, int parts, void *argument) {
    application *job = argument;
    view v = job->m.entries;
    wide *y = allocate(job->length, sizeof *y);
    for (int64_t line = part; line < view_lines(v); line += parts) {
        range along = view_lower_part(v, line, job->m.form == GENERAL ? v.cols : 0);
        for (int64_t at = along.begin; at < along.end; at++)
            apply_entry(job, y, v.row_major ? line : at, v.row_major ? at : line);
    }
    pthread_mutex_lock(&job->lock);
    for (int64_t i = 0; i < job->length; i++)
        job->y[i] = (wide){job->y[i].re + y[i].re, job->y[i].im + y[i].im};
    pthread_mutex_unlock(&job->lock);
    free(y);
}

/* The caller frees the result. */
static number *apply_weighted(matrix m, const number *x, const double *weights) {
    int64_t length = x ? m.entries.rows : m.entries.cols;
    number *result = allocate(length, sizeof *result);
    if (m.form == IDENTITY && x)
        return memcpy(result, x, (size_t)length * sizeof *x);
    application job = {
        m, x, weights, allocate(length, sizeof(wide)), length, PTHREAD_MUTEX_INITIALIZER};
    in_parallel(m.entries.rows * m.entries.cols, apply_lines, &job);
    for (int64_t i = 0; i < length; i++)
        result[i] = (number){(double)job.y[i].re, (double)job.y[i].im};
    free(job.y);
    return result;
}

static number *apply(matrix m, const number *x) {
    return apply_weighted(m, x, NULL);
}

/* Of `m` with its rows and columns scaled. NULL stands for ones. */
static double scaled_norm(matrix m, const double *rows, const double *cols) {
    number *sums = apply_weighted(m, NULL, rows);
    double largest = 0;
    for (int64_t col = 0; col < m.entries.cols; col++)
        largest = worse(largest, sums[col].re * (cols ? cols[col] : 1));
    free(sums);
    return largest;
}

static double norm_of(matrix m) {
    return scaled_norm(m, NULL, NULL);
}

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
    return in_units(residual((matrix){b, GENERAL}, hermitian, (matrix){x, GENERAL}, how, true),
                    hermitian, 1);
}

static number minus(number a, number b) {
    return (number){a.re - b.re, a.im - b.im};
}

static number times(number a, number b) {
    return (number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static number divided(number a, number b) {
    double size = size_of(b);
    number turned = times(a, (number){b.re / size, -b.im / size});
    return (number){turned.re / size, turned.im / size};
}

/* y = L^-1 y or L^-H y, reading L in the order of its storage. */
static void substitute(matrix l, bool adjoint, number *y) {
    view v = l.entries;
    bool by_rows = v.row_major != adjoint;
    double sign = adjoint ? -1 : 1;
    for (int64_t step = 0; step < v.rows; step++) {
        int64_t line = adjoint ? v.rows - 1 - step : step;
        number pivot = l.form == UNIT_LOWER ? (number){1, 0} : get_entry(v, line, line);
        pivot.im *= sign;
        if (!by_rows)
            y[line] = divided(y[line], pivot);
        range along = v.row_major ? (range){0, line} : (range){line + 1, v.rows};
        for (int64_t at = along.begin; at < along.end; at++) {
            number entry = v.row_major ? get_entry(v, line, at) : get_entry(v, at, line);
            entry.im *= sign;
            if (by_rows)
                y[line] = minus(y[line], times(entry, y[at]));
            else
                y[at] = minus(y[at], times(entry, y[line]));
        }
        if (by_rows)
            y[line] = divided(y[line], pivot);
    }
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
