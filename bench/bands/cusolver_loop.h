#pragma once

#include "sparse.h"

/* Factors lower, column-major blocks on the GPU by cuSOLVER's and cuBLAS's calls in a loop, and
 * waits. Its first call makes the handles and buffers. */
void factor_by_cusolver_loop(const sparse *a);
