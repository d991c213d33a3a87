/* Times one implementation of one call, and checks each of its results. */
#pragma once

#include "lone_matrix.h"
#include "result.h"
#include "workload.h"

/* One input in one triangle, and what the calls on it share.  */
typedef struct {
    const options *options;
    const input *in;
    char uplo;
    routine_call chosen,
        *placed;       /* the call, and the same with its arrays in the measured memory */
    bool resident;     /* tile gets A as a tile_matrix */
    lone_matrix lone;  /* potrf's array */
    workload workload; /* any other routine's arrays */
    result factorizations[PLACES][MOST_VARIANTS]; /* potrf's, once it has been timed as a peer */
} trial;

trial *trial_create(const options *o, const input *in, char uplo);
void trial_destroy(trial *t);

/* Chooses the call that is measured from now on, by its routine, k, side and trans. */
heading trial_choose(trial *t, routine_call wanted, bool resident);
/* Fills in `r`, whose first three fields say what to run. False if there is no memory for it. */
bool measure(trial *t, result *r);
/* gemm.c: the same for the ceiling, which is the time that a call's operations would take at a
 * large GEMM's rate. No factorization in the same arithmetic outruns that. */
bool measure_gemm(const routine_call *shape, result *r);
