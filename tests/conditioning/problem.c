#include "problem.h"

#include <stdlib.h>

static dense with_scaled_rows(dense scales, dense m) {
    dense scaled = zeros(m.rows, m.cols);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        scaled.entries[i] = m.entries[i] * creal(scales.entries[i % m.rows]);
    return scaled;
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

hard_problem hard_problem_of(hard_kind kind, array_form form, int64_t n, int64_t nrhs) {
    const element type = form.type;
    const int widest_power = kind != WITH_GRADED_ROWS ? 0 : element_is_single(type) ? 16 : 100;
    const double nugget = 2 * (double)n * unit_roundoff(type);
    uint64_t seed = (uint64_t)n;
    hard_problem p = {kind, form, n, .scales = zeros(n, 1), .a = zeros(n, n)};
    double *x = allocate(n, sizeof *x);
    for (int64_t i = 0; i < n; i++) {
        x[i] = (double)draw(&seed, 0, 1 << 30) / (1 << 30);
        p.scales.entries[i] = ldexp(1, (int)draw(&seed, -widest_power, widest_power));
    }
    if (kind == ON_SORTED_POINTS)
        qsort(x, (size_t)n, sizeof *x, by_size);
    for (int64_t i = 0; i < n * n; i++) {
        const double apart = x[i % n] - x[i / n], turn = element_is_complex(type) ? 5 * apart : 0;
        p.a.entries[i] = (cexp(-30 * apart * apart + turn * I) + (i % n == i / n ? nugget : 0)) *
                         p.scales.entries[i % n] * p.scales.entries[i / n];
    }
    free(x);
    p.a = rounded(p.a, type);
    array factor =
        array_of(p.a, (array_form){type, TILE_COL_MAJOR, 'L', .memory = MEMORY_PAGEABLE});
    assert_int_equal(call_lapacke(factor.placed), 0);
    p.l = array_read(factor);
    /* Samples of that covariance, whose solves cancel most, and then columns of noise. */
    dense noise = random_dense(&seed, type, n, nrhs);
    p.b = rounded(product_of(p.l, noise), type);
    for (int64_t i = n * (nrhs - nrhs / 2); i < n * nrhs; i++)
        p.b.entries[i] = noise.entries[i] * p.scales.entries[i % n];
    p.other = hermitian_of(random_dense(&seed, type, n, n));
    return p;
}

dense inverse_factor(const hard_problem *p) {
    return rounded(inverse_of(p->l), p->form.type);
}

dense whitened(const hard_problem *p) {
    return rounded(product_of(inverse_of(p->l), p->b), p->form.type);
}

dense gradient_by_factor(const hard_problem *p) {
    dense w = block_of(whitened(p), 0, 0, p->n, 1);
    dense alpha = product_of(operated(inverse_of(p->l), 'C'), w);
    dense g = product_of(sum_of(-1, alpha, 0, alpha), operated(w, 'C'));
    for (int64_t i = 0; i < p->n; i++)
        *dense_at(g, i, i) += 1 / *dense_at(p->l, i, i);
    return rounded(lower_of(g), p->form.type);
}

dense pencil_of(const hard_problem *p, int itype) {
    dense scales = zeros(p->n, 1);
    for (int64_t i = 0; i < p->n; i++)
        scales.entries[i] = itype == 1 ? p->scales.entries[i] : 1 / p->scales.entries[i];
    return with_scaled_rows(scales, operated(with_scaled_rows(scales, p->other), 'C'));
}

dense change_of(const hard_problem *p) {
    dense z = block_of(p->other, 0, 0, p->n, 2);
    return rounded(product_of(p->l, sum_of(0.7 / size_of(z), z, 0, z)), p->form.type);
}
