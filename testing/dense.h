/* Full matrices in double complex, to state a routine's equation in. Each function returns a new
 * matrix, which is owned as support.h describes. */
#pragma once

#include "generators.h"

#include <complex.h>

typedef struct {
    int64_t rows, cols;
    double complex *entries;
} dense;

static inline double complex *dense_at(dense m, int64_t row, int64_t col) {
    return &m.entries[row + col * m.rows];
}

/* From and to a view in host memory: all of it, or only its lower triangle. */
dense dense_from(view v, bool lower);
void dense_store(view v, dense m, bool lower);

dense zeros(int64_t rows, int64_t cols);
dense identity(int64_t n);
/* Entries up to 1 in size, which `type` holds exactly. */
dense random_dense(uint64_t *seed, element type, int64_t rows, int64_t cols);
dense generated(generator kind, element type, int64_t n, uint64_t seed);

dense rounded(dense m, element type);
dense block_of(dense m, int64_t row, int64_t col, int64_t rows, int64_t cols);
/* m, m^T or m^H, by BLAS's letter. */
dense operated(dense m, char trans);
dense scaled(double complex alpha, dense m);
/* alpha a + beta b. If beta is 0, b is not read. */
dense sum_of(double complex alpha, dense a, double complex beta, dense b);
dense magnitudes_of(dense m);
dense product_of(dense a, dense b);
/* a a^H */
dense gram_of(dense a);
/* t a t^H */
dense congruent(dense t, dense a);
dense lower_of(dense m);
/* The Hermitian matrix that has m's lower triangle. */
dense hermitian_of(dense m);
dense cholesky_of(dense a);
dense inverse_of(dense lower);
/* (l l^H)^-1 */
dense inverse_from_factor(dense l);
/* The Hermitian gradient by A, given that by its factor, in PyTorch's closed form. */
dense adjoint_of(dense l, dense by_factor);

/* In Frobenius's norm. */
double size_of(dense m);
double distance(dense a, dense b);
/* The largest |l l^H - a|(i, j) / sqrt(scale(i, i) scale(j, j)), in units of the roundoff. */
double backward_error(element type, dense l, dense a, dense scale);
