/* Every call into the host's BLAS and LAPACK. Sizes and leading dimensions must fit an int, and
 * the views of one call share a type and a layout. core/task.h gives each kernel's equation. */
#ifndef TILE_HOST_BLAS_H
#define TILE_HOST_BLAS_H

#include "core/view.h"

/* Returns reference LAPACK's info. */
int tl_host_potrf(view a);
void tl_host_trsm(view b, view l);
void tl_host_herk(view c, view a);
void tl_host_gemm(view c, view a, view b);

#endif
