/* One call's arguments: read as LAPACK takes them, and given to libtile as it does. */
#pragma once

#include "core/envelope_costs.h"
#include "interfaces/lapack/caller.h"

typedef enum {
    POTRF,
    POTRS,
    POSV,
    TRTRI,
    LAUUM,
    POTRI,
    MIXED,
    MIXED_COMPLEX,
    TRTRS,
    POCON,
    PSTRF,
    SYGST,
    PFTRF,
    PFTRS,
    PFTRI,
    PBTRF,
    PBTRS,
    PBSV,
    ROUTINES
} routine;

enum { MOST_ARRAYS = 3 };

typedef struct {
    routine routine;
    bool single, is_complex, wide;
    char uplo, trans, diag;
    int64_t itype, n, kd, nrhs, leading[MOST_ARRAYS];
    double scalar; /* pocon's norm, or pstrf's tolerance */
    void *arrays[MOST_ARRAYS], *rcond, *pivots, *rank, *iter, *info;
    int bad; /* the first bad argument, or 0 */
} request;

/* Reads and checks the arguments. `precision` is the first letter of the routine's name. */
request tl_request_read(routine which, char precision, bool wide, void *const arguments[]);
static inline bool is_banded(const request *r) {
    return r->routine >= PBTRF;
}

/* Estimates a call on a band. */
static inline envelope_seconds tl_request_seconds(const request *r) {
    const element type = (element)(2 * r->is_complex + !r->single);
    const view shape = view_packed(NULL, type, r->n, min64(r->kd, r->n - 1) + 1);
    return r->routine == PBTRS ? seconds_to_solve(shape, r->nrhs) : seconds_to_factor(shape, 1);
}

/* Whether LAPACK's routine has an `info` that means that it gave no result. */
bool tl_request_can_fail(const request *r);

/* Calls libtile's `function` and returns its result. Unless negative, it goes to the caller too. */
int tl_request_run(const request *r, any_function *function);
/* Gives the caller the results of a call that had a bad argument, or that nobody could run. */
void tl_request_fail(const request *r);
