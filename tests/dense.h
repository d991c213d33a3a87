/* Full matrices in double complex, to state a routine's equation in, and arrays made from them. */
#ifndef TILE_TESTS_DENSE_H
#define TILE_TESTS_DENSE_H

#include "harness.h"

#include <complex.h>

typedef struct {
    int64_t rows, cols;
    double complex *entries;
} dense;

/* Every matrix and array lasts until this is called. */
void dense_free_all(void);
/* The same for only those that were made after the mark was taken. */
int dense_mark(void);
void dense_free_since(int mark);

static inline double complex *dense_at(dense m, int64_t row, int64_t col) {
    return &m.entries[row + col * m.rows];
}

dense zeros(int64_t rows, int64_t cols);
dense identity(int64_t n);
/* Entries up to 1 in size, which `type` holds exactly. */
dense random_dense(uint64_t *seed, element type, int64_t rows, int64_t cols);
dense generated(generator kind, element type, int64_t n, uint64_t seed);
dense rounded(dense m, element type);
dense block_of(dense m, int64_t row, int64_t col, int64_t rows, int64_t cols);
/* By BLAS's letter. */
dense operated(dense m, char trans);
dense product_of(dense a, dense b);
/* a a^H */
dense gram_of(dense a);
dense sum_of(double complex alpha, dense a, double complex beta, dense b);
dense lower_of(dense m);
/* From the lower triangle. */
dense hermitian_of(dense m);
dense cholesky_of(dense a);
dense inverse_of(dense lower);
/* Frobenius's. */
double size_of(dense m);
double distance(dense a, dense b);

typedef struct {
    element type;
    int layout;
    char uplo; /* 'L', 'U', or 0 for all entries */
    memory_kind memory;
    int64_t padding;
} array_form;

/* Plain bytes, in any memory. */
void *placed_copy(memory_kind memory, const void *data, size_t bytes);

typedef struct {
    array_form form;
    view given, placed; /* `given` is a copy in pageable memory, with sentinels wherever else */
} array;

/* An upper triangle gets the adjoint of m's lower one, and gives it back. */
array array_of(dense m, array_form form);
/* Fails if a sentinel has changed. A triangle has zeros beside it. */
dense array_read(array a);
bool array_is_unchanged(array a);

#endif
