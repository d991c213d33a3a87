#ifndef TILE_ALGORITHMS_SYGST_H
#define TILE_ALGORITHMS_SYGST_H

#include "algorithms/algorithms.h"

typedef struct {
    bool solving; /* A = L^-1 A L^-H, and otherwise L^H A L */
    bool copies;  /* the plan */
} sygst_run;

/* Takes A, L and a sygst_run. */
extern const algorithm tl_sygst_algorithm;

#endif
