#include "probe.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Sums are kept in extended precision, so that their own rounding does not count. */
typedef struct {
    long double re, im;
} wide;

typedef struct {
    linear_map m;
    const number *x;       /* NULL for the sums of magnitudes down each column */
    const double *weights; /* of the rows in those sums, or NULL */
    wide *y;
    int64_t length;
    pthread_mutex_t lock;
} application;

static void add_entry(const application *job, wide *y, int64_t row, int64_t col, number entry) {
    if (!job->x) {
        y[col].re += magnitude(entry) * (job->weights ? job->weights[row] : 1);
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

static number *apply_weighted(linear_map m, const number *x, const double *weights) {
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

number *apply(linear_map m, const number *x) {
    return apply_weighted(m, x, NULL);
}

double scaled_norm(linear_map m, const double *rows, const double *cols) {
    number *sums = apply_weighted(m, NULL, rows);
    double largest = 0;
    for (int64_t col = 0; col < m.entries.cols; col++)
        largest = worse(largest, sums[col].re * (cols ? cols[col] : 1));
    free(sums);
    return largest;
}

double norm_of(linear_map m) {
    return scaled_norm(m, NULL, NULL);
}

static number divided(number a, number b) {
    double size = magnitude(b);
    number turned = times(a, (number){b.re / size, -b.im / size});
    return (number){turned.re / size, turned.im / size};
}

/* Reads L in the order of its storage. */
void substitute(linear_map l, bool adjoint, number *y) {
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
