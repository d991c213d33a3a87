/* Which LAPACK a caller would have reached. A program's plug-ins may each have their own. */
#pragma once

#include "interfaces/drop_in/loader.h"
#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    any_function *routine; /* NULL if there is none */
    void *library;
    bool wide; /* its integers have 64 bits */
} lapack;

/* One exported name. Either it fixes the width, or `probe` is dpotrf in the same spelling. */
typedef struct {
    const char *symbol, *probe;
    bool wide;
    _Atomic(struct route *) routes;
} spelling;

/* Finds the LAPACK of the code at `return_address`. The result is never NULL, and stays valid. */
const lapack *tl_resolve_lapack(spelling *name, void *return_address);
