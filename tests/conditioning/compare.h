/* Runs a routine on an ill-conditioned problem, and holds its errors to those of a peer. */
#ifndef TILE_TESTS_CONDITIONING_COMPARE_H
#define TILE_TESTS_CONDITIONING_COMPARE_H

#include "problem.h"

/* Those that have batched forms come first. */
typedef enum {
    HARD_POTRF,
    HARD_POTRS,
    HARD_POTRI,
    HARD_TRSM,
    HARD_LOGDET,
    HARD_BATCHED_ROUTINES,
    HARD_POSV = HARD_BATCHED_ROUTINES,
    HARD_MIXED,
    HARD_TRTRI,
    HARD_LAUUM,
    HARD_TRMM,
    HARD_SYRK,
    HARD_ADJOINT,
    HARD_SYGST_1,
    HARD_SYGST_2,
    HARD_EXTEND,
    HARD_UPDATE,
    HARD_DOWNDATE,
    HARD_PSTRF,
    HARD_POCON,
    HARD_ROUTINES
} hard_routine;

/* calls.c. The peer is LAPACK or BLAS. For the adjoint it is the formula with two solves, and for a
 * change to a factor it is a new factorization. */
dense result_of(hard_routine which, const hard_problem *p, bool by_tile);
/* errors.c. Whether the errors of tile's result are within ten times the peer's. If they are not,
 * it prints them. */
bool is_as_exact_as_peer(hard_routine which, const hard_problem *p, dense result);

#endif
