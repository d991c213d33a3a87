#ifndef TILE_ALGORITHMS_POTRF_H
#define TILE_ALGORITHMS_POTRF_H

#include "runtime/tiled.h"

/* Sums of products are subtracted in pieces that double from this length. */
enum { FIRST_SUM = 512 };

/* A = L L^H. LAPACK's info is left in a->info, or for an asynchronous job on the device. */
void tl_potrf(tiled *a);

/* Finishes on the host what the devices left at `done`, which may be nothing at all. Returns
 * LAPACK's info, or TILE_ERROR_MEMORY. */
int tl_potrf_on_host(view a, frontier done);

#endif
