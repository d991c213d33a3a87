#ifndef TILE_BLAS_HEMM_H
#define TILE_BLAS_HEMM_H

#include "blas/blocking.h"

/* c += alpha a b, from the lower triangle of the Hermitian a. It needs tiles. */
void tl_hemm(job *j, matrix c, double alpha, matrix a, matrix b);

#endif
