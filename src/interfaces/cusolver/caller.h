/* Which cuSOLVER a caller would have reached. A program's plug-ins may each have their own. */
#pragma once

#include "interfaces/drop_in/loader.h"

#include <cusolverDn.h>

typedef struct {
    any_function *routine;
    __typeof__(cusolverDnGetStream) *get_stream;
} cusolver;

/* One exported name. */
typedef struct {
    const char *symbol;
    _Atomic(struct solver_route *) routes;
    _Atomic unsigned calls;
} solver_entry;

/* Finds the cuSOLVER of the code at `return_address`. With none it says so, and returns NULL. */
const cusolver *tl_resolve_cusolver(solver_entry *entry, void *return_address);
