/* Every call into the host's BLAS and LAPACK. Sizes and leading dimensions must fit an int, and
 * the views of one call share a type. core/task.h gives each kernel's equation and layouts. */
#pragma once

#include "core/view.h"

/* Returns reference LAPACK's info. */
int tl_host_potrf(view a);
/* a = a^-1, for a triangle that is not singular. */
void tl_host_trtri(view a, bool unit);
void tl_host_lauum(view a);
/* `work` holds 2 n doubles in both. pstrf returns the rank. */
int tl_host_pstrf(view a, int *piv, double tolerance, double *work);
double tl_host_lanhe(view a, char norm, double *work);

/* LAPACK's estimate of a Hermitian operator's 1-norm. The last three start as zeros. */
typedef struct {
    view x;
    void *work; /* as large as x */
    int *signs; /* one for each row */
    double estimate;
    int kase, state[3];
} estimator;

/* Takes a step, and returns true if x is to be multiplied by the operator before the next. */
bool tl_host_estimate(estimator *e);

/* b = alpha t^-1 b, and b = alpha t b */
void tl_host_solve(view b, number alpha, view t, bool upper, bool unit);
void tl_host_trmm(view b, double alpha, view t, bool upper, bool unit);
/* b = op(t)^-1 b, for a triangle in column-major band storage. */
void tl_host_tbsv(view b, view t, bool upper, bool adjoint);
void tl_host_potrs(view b, view l);
void tl_host_trsm(view b, view l);
/* c = alpha a a^H + beta c */
void tl_host_herk(view c, view a, double alpha, double beta);
/* c = alpha a b^H + beta c */
void tl_host_gemm(view c, view a, view b, double alpha, double beta);
void tl_host_hemm(view c, view a, view b);
