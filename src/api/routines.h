/* What the routines do once their arguments are checked, for arrays, tile_matrix and grids. */
#pragma once

#include "api/call.h"

int tl_factor(call *c, operand a);
/* Finishes the factor of a matrix in three blocks, given the top one's. The corner is not
 * conjugate. */
int tl_factor_bottom(call *c, operand top, operand corner, operand bottom);
/* Notes whether a bad pivot came from a NaN, and returns `info`. */
int tl_explain_pivot(operand a, int info);
int tl_solve(call *c, operand a, operand b, bool factoring);
int tl_solve_mixed(call *c, operand a, operand b, operand x, int *iter);
/* Takes (b, ldb, x, ldx, iter), and begins the call. */
bool tl_begin_mixed(call *c, operand b_and_x[2], int64_t nrhs, const void *b, int64_t ldb,
                    const void *x, int64_t ldx, const int *iter);
operand tl_take_logdet(call *c, double *logdet);
/* Returns `status`, or copies what a call that waits has found to the result, on any device. */
int tl_deliver_logdet(const call *c, int status, operand result, double *found);
/* Takes `logdet`, and does the rest of the call. */
int tl_finish_logdet(call *c, operand a, double *logdet);

/* Returns the index of the first zero on the diagonal, counted from 1, or 0, or an error. */
int tl_find_zero_pivot(operand a);

typedef enum { ROUTINE_TRTRI, ROUTINE_LAUUM, ROUTINE_POTRI } inverse_routine;
int tl_invert(call *c, operand a, inverse_routine routine, bool unit);
/* Does all of the call that comes after its arguments. */
int tl_finish_inverse(call *c, operand a, inverse_routine routine, bool unit);
