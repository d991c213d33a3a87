/* cusolverMg's factorization, the peer on several GPUs. */
#pragma once

#include "support.h"

/* Factors the lower triangle of `a`, in host memory and double precision, on so many GPUs from 0
 * on. Returns the least seconds that a run took, copies apart, or NaN if it cannot run. */
double time_cusolver_mg(view a, view factor, int gpus, int runs);
