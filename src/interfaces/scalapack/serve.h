/* libtile_scalapack: who serves a call that came by one of ScaLAPACK's names. */
#pragma once

#include "api/grid.h"
#include "interfaces/drop_in/ledger.h"
#include "interfaces/drop_in/loader.h"

/* A submatrix as ScaLAPACK passes one: it starts at (*row, *col), counting from 1. */
typedef struct {
    void *local;
    const int *row, *col, *descriptor;
} submatrix;

typedef struct {
    const char *symbol;
    element type;
    grid_routine routine;
    const char *uplo;
    const int *n, *nrhs; /* potrf and potri have no nrhs and no b */
    submatrix a, b;
    int *info;
} scalapack_call;

/* Serves the call and returns NULL, or else returns ScaLAPACK's own routine, to be called. `*row`
 * is then where its seconds count. */
any_function *tl_serve_scalapack(const scalapack_call *call, ledger_row **row);
