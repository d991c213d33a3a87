/* The routines that work with a factor, as a table: their operands, peers and checks. */
#ifndef TILE_TESTING_OPERATIONS_H
#define TILE_TESTING_OPERATIONS_H

#include "routines.h"

#include <tile.h>

typedef enum {
    NO_OPERAND,
    /* Triangles of order n. */
    THE_MATRIX,
    THE_FACTOR,
    OTHER_MATRIX,
    /* The rest depend on the width k. */
    LOW_RANK_MATRIX,
    RANDOM_BLOCK,
    CORRECTION, /* an X for which A - X X^H is definite */
    LAST_ROWS,  /* of A, which are written into a copy of the factor */
    OPERANDS
} operand_kind;

typedef enum { NO_BLAS, BLAS_TRSM, BLAS_TRMM, BLAS_SYRK } blas_routine;

typedef struct operation operation;

/* One call. No routine reads more than one array besides the one that it overwrites. */
typedef struct {
    const operation *op;
    int layout;
    char uplo, side, trans; /* the last two are 0 where the routine has none */
    int64_t n, k;
    view in, out; /* a triangle is the lower one of its view */
    tile_matrix *resident;
    double norm;            /* of A, for pocon */
    double value, expected; /* a norm or a reciprocal condition number */
    int *pivots, rank;
    int info;
} invocation;

struct operation {
    const char *name;
    operand_kind reads, writes;
    int (*tile)(invocation *c);
    /* Under PASSING_RATIO if the call was right to turn `before` into `c->out`. In O(n^2 + n k). */
    double (*ratio)(const invocation *c, view before);
    double flops[4]; /* times n^2, n^2 k, n^3 and n k^2 */
    /* The peers. With neither, the routine spares a factorization and is compared with one. */
    int (*lapacke)(invocation *c);
    blas_routine blas;
    bool sided;    /* takes `side` */
    bool resident; /* the factor is a tile_matrix */
    bool pivoted;
    /* Sets `norm` and `expected` before the first call. */
    void (*expect)(invocation *c, view whole);
};

enum { OPERATIONS = 14 };

extern const operation operations[OPERATIONS];

static inline bool has_width(const operation *op) {
    return op->reads >= LOW_RANK_MATRIX || op->writes >= LOW_RANK_MATRIX;
}

static inline bool spares_potrf(const operation *op) {
    return !op->lapacke && !op->blas;
}

/* LAPACKE's routine if there is one, and otherwise OpenBLAS's. */
int run_on_host(invocation *c);
double flops_of_invocation(const invocation *c);

#endif
