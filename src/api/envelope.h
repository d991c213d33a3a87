/* What the routines on bands and on blocks do, once their envelopes have been taken. Each function
 * takes the arguments that follow, and does the rest of the call. `name` is the routine's. */
#pragma once

#include "api/call.h"

/* Takes one of an envelope's arrays and its leading dimension, and returns it. All must be in one
 * memory, which the first that has entries chooses. */
view tl_take_envelope_array(call *c, const char *name, const void *data, int64_t ld, view shape,
                            envelope *e);

int tl_finish_envelope_factor(call *c, const char *name, const envelope *a);
int tl_finish_envelope_inverse(call *c, const char *name, const envelope *l);
int tl_finish_envelope_adjoint(call *c, const char *name, const envelope *l, const envelope *g);
int tl_finish_envelope_logdet(call *c, const char *name, const envelope *l, double *logdet);

typedef enum {
    SOLVE_FACTORING, /* A X = B, given A */
    SOLVE_BY_FACTOR, /* the same, given its factor */
    SOLVE_BY_TRIANGLE,
    SOLVE_BY_ADJOINT /* of the triangle that is stored */
} envelope_solve;

int tl_finish_envelope_solve(call *c, const char *name, envelope_solve kind, const envelope *a,
                             const void *b, int64_t ldb, int64_t nrhs);
