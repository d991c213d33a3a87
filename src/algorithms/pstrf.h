#ifndef TILE_ALGORITHMS_PSTRF_H
#define TILE_ALGORITHMS_PSTRF_H

#include "algorithms/algorithms.h"

typedef struct {
    double tolerance;
    int *piv; /* in host memory */
    int rank;
} pstrf_run;

/* P^T A P = L L^H. Takes A, which one device must hold, and a pstrf_run. */
extern const algorithm tl_pstrf_algorithm;

#endif
