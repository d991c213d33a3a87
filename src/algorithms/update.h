#ifndef TILE_ALGORITHMS_UPDATE_H
#define TILE_ALGORITHMS_UPDATE_H

#include "algorithms/algorithms.h"

/* L L^H + X X^H, or with a false bool L L^H - X X^H, as a factor in L. Takes L, which is conjugate
 * if it is an upper triangle, X and that bool. */
extern const algorithm tl_update_algorithm;

#endif
