#pragma once

#include "generators.h"

/* The 2-norm of A - L L^H, with rows and columns scaled by 1 / sqrt(a(i,i)), in units of the unit
 * roundoff. It is the power method's estimate, from below. `l` is in host memory. */
double error_norm(const input *in, view l);
