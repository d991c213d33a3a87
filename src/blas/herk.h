#ifndef TILE_BLAS_HERK_H
#define TILE_BLAS_HERK_H

#include "blas/blocking.h"

typedef struct {
    double alpha, beta;
    bool copies; /* the plan */
} herk_run;

/* C = alpha A A^H + beta C. Takes C, A and a herk_run. */
extern const algorithm tl_herk_algorithm;

/* c += alpha a b^H, in the lower triangle, whose diagonal is left real. */
void tl_gemmt(job *j, matrix c, double alpha, matrix a, matrix b);

#endif
