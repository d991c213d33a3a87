#ifndef TILE_ALGORITHMS_POTRF_H
#define TILE_ALGORITHMS_POTRF_H

#include "runtime/tiled.h"

/* A = L L^H. LAPACK's info is left in a->info, or for an asynchronous job on the device. */
void tl_potrf(tiled *a);

/* Finishes on the host what the devices left at `done`, which may be nothing at all. Returns
 * LAPACK's info, or TILE_ERROR_MEMORY. */
int tl_potrf_on_host(view a, frontier done);

#endif
