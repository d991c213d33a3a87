/* libtile_lapack: who serves a call that came by one of LAPACK's names. */
#pragma once

#include "interfaces/drop_in/ledger.h"
#include "interfaces/lapack/contention.h"

typedef struct {
    spelling spelling;
    const char *name; /* such as dpotrf */
    routine routine;
    _Atomic(any_function *) in_libtile;
} entry_point;

typedef struct {
    any_function *own; /* the caller's routine, if that is still to be called */
    ledger_row *row;
    contest contest;
    double started; /* or 0, if it is not timed */
} lapack_call;

/* Serves the call, or passes it on. tl_end_passed_call must then follow the caller's routine. */
lapack_call tl_serve(entry_point *entry, void *return_address, void *const arguments[]);
void tl_end_passed_call(const lapack_call *c);
