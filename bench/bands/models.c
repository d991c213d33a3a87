#include "models.h"

#include <stdlib.h>

static const double nugget = 0.1, in_time = -0.45, of_tip = 100;

typedef struct {
    const sparse *a;
    double *by_distance;
    double *results; /* one for each column, or NULL if the matrix is being written */
    bool traces;
} pass;

static double entry_of(const pass *p, int64_t row, int64_t col) {
    const sparse *a = p->a;
    const int64_t inner = a->n - a->m;
    if (a->is_band)
        return p->by_distance[row - col];
    if (row >= inner)
        return col >= inner ? of_tip * (row == col)
                            : uniform((uint64_t)(row * a->n + col)) / sqrt((double)a->n);
    return (row / a->nb == col / a->nb ? 1 : in_time) *
           p->by_distance[llabs(row % a->nb - col % a->nb)];
}

static double row_sum(const pass *p, int64_t index) {
    const sparse *a = p->a;
    double sum = 0;
    for (int64_t row = index; row < a->n; row = sparse_next_row(a, row, index))
        sum += entry_of(p, row, index);
    for (int64_t col = index - 1;
         col >= 0 && (index >= a->n - a->m || index < sparse_reach(a, col)); col--)
        sum += entry_of(p, index, col);
    return sum;
}

static void visit_columns(int part, int parts, void *argument) {
    const pass *p = argument;
    const sparse *a = p->a;
    for (int64_t col = a->n * part / parts; col < a->n * (part + 1) / parts; col++) {
        if (p->results && !p->traces) {
            p->results[col] = row_sum(p, col);
            continue;
        }
        for (int64_t row = col; row < a->n; row = sparse_next_row(a, row, col))
            if (p->results)
                p->results[col] +=
                    (row == col ? 1 : 2) * entry_of(p, row, col) * sparse_get(a, row, col).re;
            else
                sparse_set(a, row, col, (number){entry_of(p, row, col), 0});
    }
}

static void run_pass(pass p) {
    const int64_t support = p.a->is_band ? p.a->kd + 1 : p.a->nb;
    p.by_distance = allocate(support, sizeof(double));
    for (int64_t d = 0; d < support; d++) {
        const double r = (double)d / (double)support;
        p.by_distance[d] = (p.a->is_band ? pow(1 - r, 4) * (1 + 4 * r) : exp(-4 * r)) + nugget * !d;
    }
    in_parallel(p.a->n * support, visit_columns, &p);
    free(p.by_distance);
}

void write_model(const sparse *a) {
    run_pass((pass){.a = a});
}

void write_row_sums(const sparse *a, double *sums) {
    run_pass((pass){a, .results = sums});
}

double trace_with_model(const sparse *z) {
    double *terms = allocate(z->n, sizeof *terms), sum = 0;
    run_pass((pass){z, .results = terms, .traces = true});
    for (int64_t col = 0; col < z->n; col++)
        sum += terms[col];
    free(terms);
    return sum;
}
