#ifndef TILE_ALGORITHMS_CONDITION_H
#define TILE_ALGORITHMS_CONDITION_H

#include "algorithms/algorithms.h"

typedef struct {
    char norm; /* 'M', 'F', or any other of LAPACK's letters for the 1-norm */
    double value;
} lansy_run;

typedef struct {
    double anorm, rcond;
    bool copies; /* the plan */
} pocon_run;

/* The first takes A and a lansy_run. The second takes L, which is conjugate if it is an upper
 * triangle, and a pocon_run. */
extern const algorithm tl_lansy_algorithm, tl_pocon_algorithm;

#endif
