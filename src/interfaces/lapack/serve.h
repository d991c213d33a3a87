/* libtile_lapack: who serves a call that came by one of LAPACK's names. */
#pragma once

#include "interfaces/lapack/request.h"

typedef struct {
    spelling spelling;
    const char *name; /* such as dpotrf */
    routine routine;
    _Atomic(any_function *) in_libtile;
} entry_point;

/* Serves the call and returns NULL, or else returns the caller's own routine, to be called. */
any_function *tl_serve(entry_point *entry, void *return_address, void *const arguments[]);
