/* Solves in double precision with a factor in single, by iterative refinement. */
#ifndef TILE_ALGORITHMS_REFINE_H
#define TILE_ALGORITHMS_REFINE_H

#include "runtime/tiled.h"

/* LAPACK's values of `iter` when it falls back to a full factorization. */
enum { MOST_REFINEMENTS = 30, NOT_TRIED = -1, LOW_FACTOR_FAILED = -3, NOT_CONVERGED = -31 };

typedef struct {
    home a, b, x;  /* a's array is conjugate if it is an upper triangle */
    view diagonal; /* of A, in host memory */
} linear_system;

/* The shape of the single-precision factor and of its right-hand sides, for a team of this size. */
view tl_low_shape(view like, const linear_system *s, int devices);
/* The job's `spare`. */
int64_t tl_refinement_spare(const linear_system *s, int devices);

/* Runs on the job's first device but for the factor, which is dealt; or, in a job of all zeros that
 * has a spare, on the host. Returns `iter`, and has written X only if that is not negative. */
int tl_refine(tiled *low, const linear_system *s, int devices);

#endif
