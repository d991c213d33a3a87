/* A rank's share of a generated matrix, and the check of its factor. */
#pragma once

#include "generators.h"

typedef struct {
    input in;
    int64_t nb;
    int places[2], place[2];
    view local;
    /* For the check: a vector of random signs, its product with A, and A's norm. */
    double *probe, *expected, norm;
} share;

/* All ranks of MPI_COMM_WORLD make and check their shares together. */
share share_create(generator kind, int64_t n, int64_t nb, const int places[2], const int place[2]);
void share_destroy(share *s);
/* Writes A's lower triangle. */
void share_write(share *s);
/* The first local row that is on or below the diagonal in this local column. */
int64_t share_first_row(const share *s, int64_t col);
/* |(A - L L^T) v| / (n |A| |v| u), which is LAPACK's ratio with one probe v. */
double share_factor_ratio(const share *s);
