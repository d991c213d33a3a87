#include "models.h"

#include <cblas.h>
#include <stdlib.h>

enum { DIAGONAL, BELOW, BORDER, TIP };

static const double nugget = 0.1, in_time = -0.45, of_tip = 100;

static double *entry(view v, int64_t row, int64_t col) {
    return (void *)view_at(v, row, col);
}

static int64_t support_of(const sparse *a) {
    return a->is_band ? a->kd + 1 : a->nb;
}

static double kernel_at(const sparse *a, int64_t distance) {
    const double r = (double)distance / (double)support_of(a);
    return (a->is_band ? pow(1 - r, 4) * (1 + 4 * r) : exp(-4 * r)) + nugget * !distance;
}

static double value_of(const sparse *a, int array, int64_t row, int64_t col) {
    switch (array) {
    case DIAGONAL:
        return row < col ? 0 : kernel_at(a, row - col);
    case BELOW:
        return in_time * kernel_at(a, llabs(row - col));
    case BORDER:
        return uniform((uint64_t)((a->n - a->m + row) * a->n + col)) / sqrt((double)a->n);
    default:
        return of_tip * (row == col);
    }
}

model model_of(sparse shape) {
    model m = {.shape = shape};
    for (int array = 0; array < SPARSE_ARRAYS; array++) {
        view v = shape.arrays[array];
        if (view_is_empty(v))
            continue;
        v.cols = array >= BORDER ? v.cols : shape.is_band ? 1 : shape.nb;
        v.data = allocate_owned(view_storage(v), 1);
        for (int64_t col = 0; col < v.cols; col++)
            for (int64_t row = 0; row < v.rows; row++)
                *entry(v, row, col) = value_of(&shape, array, row, col);
        m.periods[array] = v;
    }
    return m;
}

void write_row_sums(const model *m, double *sums) {
    const sparse *a = &m->shape;
    const int64_t inner = a->n - a->m, support = support_of(a);
    double *within = allocate(support, sizeof *within); /* the kernel's sum up to each distance */
    for (int64_t d = 1; d < support; d++)
        within[d] = within[d - 1] + kernel_at(a, d);
    for (int64_t i = 0; i < inner; i++) {
        const int64_t before = a->is_band ? min64(i, a->kd) : i % a->nb,
                      after = a->is_band ? min64(inner - 1 - i, a->kd) : a->nb - 1 - before;
        const int neighbours = a->is_band ? 0 : (i >= a->nb) + (i < inner - a->nb);
        sums[i] = (1 + in_time * neighbours) * (within[before] + kernel_at(a, 0) + within[after]);
    }
    for (int64_t row = 0; row < a->m; row++) {
        sums[inner + row] = of_tip;
        for (int64_t col = 0; col < inner; col++) {
            sums[inner + row] += *entry(m->periods[BORDER], row, col);
            sums[col] += *entry(m->periods[BORDER], row, col);
        }
    }
    free(within);
}

double trace_with_model(const model *m, int array, int64_t first, view z) {
    const view period = m->periods[array];
    double sum = 0;
    for (int64_t col = 0; col < z.cols; col++) {
        const int64_t at = (first + col) % period.cols,
                      rows = m->shape.is_band ? min64(z.rows, m->shape.n - first - col) : z.rows;
        sum += 2 * cblas_ddot((int)rows, entry(period, 0, at), 1, entry(z, 0, col), 1);
        if (array == DIAGONAL || array == TIP)
            sum -= *entry(period, at, at) * *entry(z, at, col);
    }
    return sum;
}
