#include "dense.h"

#include <cblas.h>
#include <lapacke.h>

dense zeros(int64_t rows, int64_t cols) {
    return (dense){rows, cols, allocate_owned(rows * cols, sizeof(double complex))};
}

dense dense_from(view v, bool lower) {
    dense m = zeros(v.rows, v.cols);
    for (int64_t col = 0; col < m.cols; col++)
        for (int64_t row = lower ? col : 0; row < m.rows; row++) {
            const number x = get_entry(v, row, col);
            *dense_at(m, row, col) = __builtin_complex(x.re, x.im);
        }
    return m;
}

void dense_store(view v, dense m, bool lower) {
    for (int64_t col = 0; col < m.cols; col++)
        for (int64_t row = lower ? col : 0; row < m.rows; row++) {
            const double complex x = *dense_at(m, row, col);
            set_entry(v, row, col, (number){creal(x), v.conjugate ? -cimag(x) : cimag(x)});
        }
}

dense identity(int64_t n) {
    dense m = zeros(n, n);
    for (int64_t i = 0; i < n; i++)
        *dense_at(m, i, i) = 1;
    return m;
}

dense rounded(dense m, element type) {
    dense copy = zeros(m.rows, m.cols);
    for (int64_t i = 0; i < m.rows * m.cols; i++) {
        scalar s = scalar_from(type, (number){creal(m.entries[i]), cimag(m.entries[i])});
        number x = read_number(type, &s);
        copy.entries[i] = x.re + x.im * I;
    }
    return copy;
}

dense random_dense(uint64_t *seed, element type, int64_t rows, int64_t cols) {
    dense m = zeros(rows, cols);
    write_random(view_packed(m.entries, ELEMENT_Z, rows, cols), ++*seed);
    return rounded(m, type);
}

dense generated(generator kind, element type, int64_t n, uint64_t seed) {
    const view v = view_packed(zeros(n, n).entries, type, n, n);
    input in = input_generated(kind, type, n, seed);
    input_write(&in, v, 0, 0);
    input_free(&in);
    return hermitian_of(dense_from(v, true));
}

dense block_of(dense m, int64_t row, int64_t col, int64_t rows, int64_t cols) {
    dense part = zeros(rows, cols);
    for (int64_t i = 0; i < rows * cols; i++)
        part.entries[i] = *dense_at(m, row + i % rows, col + i / rows);
    return part;
}

dense operated(dense m, char trans) {
    if (trans == 'N')
        return m;
    dense t = zeros(m.cols, m.rows);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        *dense_at(t, i / m.rows, i % m.rows) = trans == 'C' ? conj(m.entries[i]) : m.entries[i];
    return t;
}

dense sum_of(double complex alpha, dense a, double complex beta, dense b) {
    dense c = zeros(a.rows, a.cols);
    for (int64_t i = 0; i < a.rows * a.cols; i++)
        c.entries[i] = alpha * a.entries[i] + (beta == 0 ? 0 : beta * b.entries[i]);
    return c;
}

dense scaled(double complex alpha, dense m) {
    return sum_of(alpha, m, 0, m);
}

dense magnitudes_of(dense m) {
    const dense result = zeros(m.rows, m.cols);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        result.entries[i] = cabs(m.entries[i]);
    return result;
}

dense product_of(dense a, dense b) {
    const double complex one = 1;
    const int m = (int)a.rows, n = (int)b.cols, k = (int)a.cols;
    dense c = zeros(m, n);
    if (b.rows != k)
        die("the shapes in a product do not match");
    if (m && n && k)
        cblas_zgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, &one, a.entries, m,
                    b.entries, k, &one, c.entries, m);
    return c;
}

dense gram_of(dense a) {
    return product_of(a, operated(a, 'C'));
}

dense congruent(dense t, dense a) {
    return product_of(product_of(t, a), operated(t, 'C'));
}

dense lower_of(dense m) {
    dense l = zeros(m.rows, m.cols);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        l.entries[i] = i % m.rows >= i / m.rows ? m.entries[i] : 0;
    return l;
}

dense hermitian_of(dense m) {
    dense h = lower_of(m);
    for (int64_t col = 0; col < m.cols; col++)
        for (int64_t row = col; row < m.rows; row++)
            *dense_at(h, col, row) =
                row == col ? creal(*dense_at(m, row, col)) : conj(*dense_at(m, row, col));
    return h;
}

dense cholesky_of(dense a) {
    dense l = lower_of(a);
    if (LAPACKE_zpotrf_work(LAPACK_COL_MAJOR, 'L', (int)l.rows, l.entries, (int)max64(1, l.rows)))
        die("a reference matrix is not positive definite");
    return l;
}

dense inverse_of(dense lower) {
    dense x = lower_of(lower);
    if (LAPACKE_ztrtri_work(LAPACK_COL_MAJOR, 'L', 'N', (int)x.rows, x.entries,
                            (int)max64(1, x.rows)))
        die("a reference triangle is singular");
    return x;
}

dense inverse_from_factor(dense l) {
    return gram_of(operated(inverse_of(l), 'C'));
}

dense adjoint_of(dense l, dense by_factor) {
    dense inner = product_of(operated(l, 'C'), lower_of(by_factor));
    return congruent(operated(inverse_of(l), 'C'), hermitian_of(scaled(0.5, inner)));
}

double size_of(dense m) {
    double sum = 0;
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        sum += creal(m.entries[i] * conj(m.entries[i]));
    return sqrt(sum);
}

double distance(dense a, dense b) {
    return size_of(sum_of(1, a, -1, b));
}

double backward_error(element type, dense l, dense a, dense scale) {
    dense residual = sum_of(1, gram_of(l), -1, a);
    double largest = 0;
    for (int64_t col = 0; col < a.cols; col++)
        for (int64_t row = col; row < a.rows; row++)
            largest = worse(largest, cabs(*dense_at(residual, row, col)) /
                                         sqrt(creal(*dense_at(scale, row, row))) /
                                         sqrt(creal(*dense_at(scale, col, col))));
    return largest / unit_roundoff(type);
}
