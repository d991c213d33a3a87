#ifndef TILE_ALGORITHMS_INVERSE_H
#define TILE_ALGORITHMS_INVERSE_H

#include "algorithms/algorithms.h"

/* trtri is the first step, lauum the second, and potri both. */
typedef struct {
    bool invert, unit; /* L = L^-1 */
    bool square;       /* L = L^H L */
} inverse_steps;

/* Takes L and inverse_steps. In a job that waits, L must not be singular. */
extern const algorithm tl_inverse_algorithm;

#endif
