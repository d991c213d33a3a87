/* Calls a routine that works with a factor, and holds its result to the routine's equation. */
#ifndef TILE_TESTS_EQUATIONS_H
#define TILE_TESTS_EQUATIONS_H

#include "dense.h"

typedef struct {
    uint64_t seed; /* draws the entries, the scalars and the letters */
    int64_t n, k;
    array_form first, second; /* of the triangle, and of the other array */
    /* If set, the call is asynchronous, and `info` is pinned. */
    void *queue;
    int *info;
    void (*launch)(void); /* if set, runs before each wait for the queue */
    /* If set, these run just before and after the call. The second says whether to judge it. */
    void (*before)(void);
    bool (*after)(int result);
} scenario;

/* Any type, triangle, layout, padding and memories. */
scenario random_scenario(uint64_t *state, int64_t n, int64_t k);

/* Those with asynchronous forms come first. */
enum {
    TRSM,
    TRMM,
    TRTRS,
    SYRK,
    ADJOINT,
    SYGST,
    EXTEND,
    UPDATE,
    DOWNDATE,
    ASYNC_EQUATIONS,
    PSTRF = ASYNC_EQUATIONS,
    POCON,
    LANSY,
    EQUATIONS
};

/* Checks, and frees. */
void check_equation(int which, scenario s);

/* The array's data and leading dimension, as two arguments. */
#define ARRAY(a) (void *)(a).placed.data, (a).placed.ld

/* t a t^H */
dense congruent(dense t, dense a);
/* The largest |l l^H - a|(i, j) / sqrt(scale(i, i) scale(j, j)), in units of the roundoff. */
double backward_error(element type, dense l, dense a, dense scale);
/* The Hermitian gradient by A, in PyTorch's closed form. */
dense adjoint_of(dense l, dense by_factor);

#endif
