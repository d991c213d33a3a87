/* The gemm peer, which is a ceiling: no factorization in the same arithmetic outruns a large matrix
 * product. */
#pragma once

#include "result.h"

/* The time that a call's operations would take at a large GEMM's rate. False if there is no room.
 */
bool measure_gemm(const routine_call *shape, result *r);
