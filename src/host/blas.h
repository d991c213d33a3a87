/* Every call into the host's BLAS and LAPACK. Sizes and leading dimensions must fit an int, and
 * the views of one call share a type. core/task.h gives each kernel's equation and layouts. */
#ifndef TILE_HOST_BLAS_H
#define TILE_HOST_BLAS_H

#include "core/view.h"

/* Returns reference LAPACK's info. */
int tl_host_potrf(view a);
/* The triangle must not be singular. */
void tl_host_trtri(view a, bool unit);
void tl_host_lauum(view a);
void tl_host_solve(view b, view t, bool upper, bool unit);
void tl_host_potrs(view b, view l);
void tl_host_trsm(view b, view l);
void tl_host_herk(view c, view a);
/* c = alpha a b^H + beta c, where alpha and beta are -1, 0 or 1. */
void tl_host_gemm(view c, view a, view b, int alpha, int beta);
void tl_host_hemm(view c, view a, view b);

#endif
