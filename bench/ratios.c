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
    const number *x; /* NULL for the sums of magnitudes down each column */
    wide *y;
    int64_t length;
    pthread_mutex_t lock;
} application;

static double size_of(number x) {
    return x.im == 0 ? fabs(x.re) : hypot(x.re, x.im);
}

static void add_entry(const application *job, wide *y, int64_t row, int64_t col, number entry) {
    if (!job->x) {
        y[col].re += size_of(entry);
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
static number *apply(matrix m, const number *x) {
    int64_t length = x ? m.entries.rows : m.entries.cols;
    number *result = allocate(length, sizeof *result);
    if (m.form == IDENTITY && x)
        return memcpy(result, x, (size_t)length * sizeof *x);
    application job = {m, x, allocate(length, sizeof(wide)), length, PTHREAD_MUTEX_INITIALIZER};
    in_parallel(m.entries.rows * m.entries.cols, apply_lines, &job);
    for (int64_t i = 0; i < length; i++)
        result[i] = (number){(double)job.y[i].re, (double)job.y[i].im};
    free(job.y);
    return result;
}

static double norm_of(matrix m) {
    number *sums = apply(m, NULL);
    double largest = 0;
    for (int64_t col = 0; col < m.entries.cols; col++)
        largest = worse(largest, sums[col].re);
    free(sums);
    return largest;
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

double triangle_inverse_ratio(view l, view x, bool unit, thoroughness how) {
    form f = unit ? UNIT_LOWER : LOWER;
    return identity_ratio((matrix){x, f}, (matrix){l, f}, how);
}

double inverse_ratio(view a, view x, thoroughness how) {
    return identity_ratio((matrix){a, HERMITIAN}, (matrix){x, HERMITIAN}, how);
}
