#ifndef TILE_ALGORITHMS_ADJOINT_H
#define TILE_ALGORITHMS_ADJOINT_H

#include "algorithms/algorithms.h"

/* Turns the gradient by L into the Hermitian gradient by A. Takes L, G and a bool to plan in. */
extern const algorithm tl_adjoint_algorithm;

#endif
