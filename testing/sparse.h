/* A band, or a block-tridiagonal matrix with a border, as a caller stores it, and the calls on it.
 * The addresses follow the manual, and share no code with the library's. */
#pragma once

#include "routines.h"

enum { SPARSE_ARRAYS = 4 };

typedef struct {
    element type;
    int layout;
    char uplo;
    bool is_band;
    int64_t n, kd;         /* the order in either case, and a band's width */
    int64_t blocks, nb, m; /* of the others */
    view arrays[SPARSE_ARRAYS];
} sparse;

/* Sets the arrays' shapes, and the order of a matrix of blocks. They have no data yet. */
sparse sparse_shaped(sparse s, int64_t padding);
/* The end of the rows that a column reaches. The last s->m rows reach every column as well. */
int64_t sparse_reach(const sparse *s, int64_t col);
/* The row after `row` in that column, or the order if there is none. */
int64_t sparse_next_row(const sparse *s, int64_t row, int64_t col);
/* An entry of the lower triangle, in host memory. An upper triangle stores its conjugate. */
number sparse_get(const sparse *s, int64_t row, int64_t col);
void sparse_set(const sparse *s, int64_t row, int64_t col, number value);

typedef enum {
    SPARSE_FACTOR,
    SPARSE_SOLVE,
    SPARSE_FACTOR_AND_SOLVE,
    SPARSE_TRSM,
    SPARSE_INVERT,
    SPARSE_ADJOINT,
    SPARSE_LOGDET,
    SPARSE_ROUTINES
} sparse_routine;

typedef struct {
    sparse_routine routine;
    sparse a, gradient;
    view b;
    char trans;
    double *logdet;
    bool async;
    void *stream;
    int *info;
} sparse_call;

int run_sparse(const sparse_call *c);
/* LAPACKE's pbtrf, pbtrs or pbsv. */
int run_sparse_peer(const sparse_call *c);
