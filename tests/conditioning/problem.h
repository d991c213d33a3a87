/* An ill-conditioned matrix, and the inputs that each routine gets from it. */
#ifndef TILE_TESTS_CONDITIONING_PROBLEM_H
#define TILE_TESTS_CONDITIONING_PROBLEM_H

#include "dense.h"

/* A Gaussian kernel with a nugget of 2 n u. The last has rows of very different scales too. */
typedef enum { ON_SORTED_POINTS, ON_UNSORTED_POINTS, WITH_GRADED_ROWS, HARD_KINDS } hard_kind;

typedef struct {
    hard_kind kind;
    array_form form; /* of the triangles that tile gets */
    int64_t n;
    int64_t count; /* if not 0, tile gets a batch of so many copies */
    dense scales;  /* of the rows, as one column */
    dense a, l;    /* the matrix, and LAPACK's factor of it */
    dense b;       /* right-hand sides, with the rows' scales */
    dense other;   /* a random Hermitian matrix */
} hard_problem;

hard_problem hard_problem_of(hard_kind kind, array_form form, int64_t n, int64_t nrhs);

/* L^-1, which potri gives to lauum. */
dense inverse_factor(const hard_problem *p);
/* L^-1 B */
dense whitened(const hard_problem *p);
/* The gradient by L of a Gaussian process's negative log-likelihood, at B's first column. */
dense gradient_by_factor(const hard_problem *p);
/* The matrix that sygst reduces, with the scales that A gives it. */
dense pencil_of(const hard_problem *p, int itype);
/* Two columns X for which A - X X^H is positive definite too. */
dense change_of(const hard_problem *p);

#endif
