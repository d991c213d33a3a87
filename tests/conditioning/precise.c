#include "precise.h"

typedef long double complex wide;

static precise zeros_like(int64_t rows, int64_t cols) {
    const int64_t widening = sizeof(wide) / sizeof(double complex);
    return (precise){rows, cols, (void *)zeros(widening * rows, cols).entries};
}

/* Without the checks for NaN that make C's own product slow. */
static wide times(double complex a, wide b) {
    return __builtin_complex(creal(a) * creall(b) - cimag(a) * cimagl(b),
                             creal(a) * cimagl(b) + cimag(a) * creall(b));
}

static double complex entry_of(dense m, char trans, int64_t row, int64_t col) {
    return trans == 'N' ? *dense_at(m, row, col) : conj(*dense_at(m, col, row));
}

precise precise_of(dense m) {
    precise x = zeros_like(m.rows, m.cols);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        x.entries[i] = m.entries[i];
    return x;
}

precise precise_product(dense m, char trans, precise x) {
    precise y = zeros_like(trans == 'N' ? m.rows : m.cols, x.cols);
    for (int64_t i = 0; i < y.rows * y.cols; i++) {
        const wide *column = x.entries + i / y.rows * x.rows;
        const int64_t row = i % y.rows;
        wide sum = 0;
        for (int64_t k = 0; k < x.rows; k++)
            sum += times(entry_of(m, trans, row, k), column[k]);
        y.entries[i] = sum;
    }
    return y;
}

precise precise_solution(dense lower, char trans, precise x) {
    const int64_t n = x.rows;
    precise y = zeros_like(n, x.cols);
    for (int64_t col = 0; col < x.cols; col++)
        for (int64_t step = 0; step < n; step++) {
            const int64_t row = trans == 'N' ? step : n - 1 - step;
            const range solved = trans == 'N' ? (range){0, row} : (range){row + 1, n};
            wide sum = x.entries[row + col * n];
            for (int64_t k = solved.begin; k < solved.end; k++)
                sum -= times(entry_of(lower, trans, row, k), y.entries[k + col * n]);
            y.entries[row + col * n] = sum / entry_of(lower, trans, row, row);
        }
    return y;
}

precise precise_difference(precise x, precise y) {
    precise difference = zeros_like(x.rows, x.cols);
    for (int64_t i = 0; i < x.rows * x.cols; i++)
        difference.entries[i] = x.entries[i] - y.entries[i];
    return difference;
}

precise precise_scaled(dense scales, int power, precise x) {
    precise y = zeros_like(x.rows, x.cols);
    for (int64_t i = 0; i < x.rows * x.cols; i++)
        y.entries[i] = x.entries[i] * pow(creal(scales.entries[i % x.rows]), power);
    return y;
}

double precise_norm(precise x) {
    long double sum = 0;
    for (int64_t i = 0; i < x.rows * x.cols; i++)
        sum += creall(x.entries[i] * conjl(x.entries[i]));
    return (double)sqrtl(sum);
}
