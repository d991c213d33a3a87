/* Every call into the host's BLAS and LAPACK. Sizes and leading dimensions must fit an int, and
 * the views of one call share a type. core/task.h gives each kernel's equation and layouts. */
#ifndef TILE_HOST_BLAS_H
#define TILE_HOST_BLAS_H

#include "core/task.h"

/* Returns reference LAPACK's info. */
int tl_host_potrf(view a);
/* The triangle must not be singular. */
void tl_host_trtri(view a, bool unit);
void tl_host_lauum(view a);
void tl_host_solve(view b, view t, bool upper, bool unit);
void tl_host_potrs(view b, view l);
void tl_host_trsm(view b, view l);
/* SOLVE or TRMM. */
void tl_host_triangular(const task *work);
/* c = alpha a a^H + beta c */
void tl_host_herk(view c, view a, double alpha, double beta);
/* c = alpha a b^H + beta c */
void tl_host_gemm(view c, view a, view b, double alpha, double beta);
void tl_host_hemm(view c, view a, view b);

#endif
