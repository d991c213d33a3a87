/* Unblocked loops on a band in host memory, in any layout. They work where the band is. */
#pragma once

#include "core/envelope.h"

/* Factors the columns from `first` on, and returns LAPACK's info. */
int tl_host_pbtrf(const envelope *a, int64_t first);
/* b = L^-1 b, or L^-H b. With `conjugate`, L is the conjugate of what is stored. */
void tl_host_tbsm(const envelope *l, bool conjugate, bool adjoint, view b);
/* Turns the gradient by L into that by A, in the columns before `end`. With no `gradient`, it
 * replaces those columns of L by the inverse's. The band is at most WIDEST_UNBLOCKED_BAND wide. */
void tl_host_pbtrf_adjoint(const envelope *l, const envelope *gradient, int64_t end);
