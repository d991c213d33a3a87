/* tile's and LAPACKE's potrf for an array of any precision. */
#ifndef TILE_BENCH_ROUTINES_H
#define TILE_BENCH_ROUTINES_H

#include "support.h"

/* The `uplo` under which a view's lower triangle lies in an array of this layout. */
char uplo_of(view a, int layout);
int call_tile(view a, int layout);
/* Without LAPACKE's scan for NaN, so this is OpenBLAS's own time. */
int call_lapacke(view a);

#endif
