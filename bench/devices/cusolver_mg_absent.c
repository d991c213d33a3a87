/* Stands for cusolverMg in a build without it. */
#include "cusolver_mg.h"

double time_cusolver_mg(view a, view factor, int gpus, int runs) {
    (void)a, (void)factor, (void)gpus, (void)runs;
    return NAN;
}
