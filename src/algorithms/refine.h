/* Solves in double precision with a factor in single, by iterative refinement. */
#ifndef TILE_ALGORITHMS_REFINE_H
#define TILE_ALGORITHMS_REFINE_H

#include "algorithms/potrf.h"

/* LAPACK's values of `iter` when it falls back to a full factorization. */
enum { MOST_REFINEMENTS = 30, NOT_TRIED = -1, LOW_FACTOR_FAILED = -3, NOT_CONVERGED = -31 };

typedef struct {
    int iter; /* X is written only if this is not negative */
    /* The plan. */
    bool copies_a, low_on_host;
    potrf_plan factorization;
} refinement_run;

/* Takes A, which is conjugate if it is an upper triangle, B, X and a refinement_run. It writes
 * neither A nor B, and cannot be resumed. */
extern const algorithm tl_refine_algorithm;

#endif
