/* libtile_cusolver: who serves a call that came by one of cuSOLVER's names. */
#pragma once

#include "interfaces/cusolver/caller.h"
#include "interfaces/cusolver/request.h"
#include "interfaces/cusolver/stopwatch.h"

typedef struct {
    any_function *own; /* cuSOLVER's routine, if that is still to be called */
    cusolverStatus_t status;
    cudaStream_t stream;
    stopwatch *watch;
    ledger_row *row;
} solver_call;

/* Enqueues the call's work or passes it on. Either way, tl_end_solver_call comes after the work. */
solver_call tl_serve_solver(solver_entry *entry, void *return_address, const solver_request *r);
void tl_end_solver_call(const solver_call *c);

/* The bytes of workspace that tile would like for a request, up to `most`, or 0. */
size_t tl_solver_workspace(const cusolver *own, const solver_request *r, size_t most);
