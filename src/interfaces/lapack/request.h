/* One call's arguments: read as LAPACK takes them, and given to libtile as it does. */
#pragma once

#include "core/view.h"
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
    PFTRI
} routine;

enum { MOST_ARRAYS = 3 };

typedef struct {
    routine routine;
    bool single, is_complex, wide;
    char uplo, trans, diag;
    int64_t itype, n, nrhs, leading[MOST_ARRAYS];
    double scalar; /* pocon's norm, or pstrf's tolerance */
    void *arrays[MOST_ARRAYS], *rcond, *pivots, *rank, *iter, *info;
    int bad; /* the first bad argument, or 0 */
} request;

/* Reads and checks the arguments. `precision` is the first letter of the routine's name. */
request tl_request_read(routine which, char precision, bool wide, void *const arguments[]);
/* Whether LAPACK's routine has an `info` that means that it gave no result. */
bool tl_request_can_fail(const request *r);

/* Calls libtile's `function` and returns its result. Unless negative, it goes to the caller too. */
int tl_request_run(const request *r, any_function *function);
/* Gives the caller the results of a call that had a bad argument, or that nobody could run. */
void tl_request_fail(const request *r);
