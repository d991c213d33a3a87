/* The checks in the table of operations. Each applies what defines the result to one random
 * vector, and gives the residual in units of the rounding errors that it may hold. */
#ifndef TILE_TESTING_OPERATION_RATIOS_H
#define TILE_TESTING_OPERATION_RATIOS_H

#include "operations.h"

/* LAPACK's |op(A) X - B| / (|A| |X| u) */
double trsm_ratio(const invocation *c, view before);

/* Residuals of products, over the root of their inner length where LAPACK's have all of it. */
double trmm_ratio(const invocation *c, view before);
double syrk_ratio(const invocation *c, view before);
double extend_ratio(const invocation *c, view before);
double update_ratio(const invocation *c, view before);
double downdate_ratio(const invocation *c, view before);

/* The gradient by L is the lower triangle of 2 G L. */
double adjoint_ratio(const invocation *c, view before);
double lansy_ratio(const invocation *c, view before);
/* How many per cent an estimate is from LAPACK's. */
double pocon_ratio(const invocation *c, view before);
/* LAPACK's |P^T A P - L L^H| / (n |A| u), or NaN unless the pivots are a permutation, fall, and
 * end where they should. */
double pstrf_ratio(const invocation *c, view before);
/* Compares with substitution in L, since a residual passes any result if L is ill-conditioned. */
double sygst_ratio(const invocation *c, view before);

#endif
