/* Cholesky over MPI, on ScaLAPACK's 2D block-cyclic layout. See docs/guides/clusters.md. */
#ifndef TILE_MPI_H
#define TILE_MPI_H

#include <mpi.h>
#include <tile.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The ranks of a communicator, as a process grid. All of them make each call on it together. */
typedef struct tile_grid tile_grid;

/* Makes a grid of `rows` x `cols`, which must be all of `comm`'s ranks, with this one at (row,
 * col). Rank (0, 0) has the first block. MPI must be running. Every rank gets 0, or an error. */
TILE_API int tile_grid_create(tile_grid **grid, MPI_Comm comm, int rows, int cols, int row,
                              int col);
/* Frees the grid. All of its ranks call it. NULL is ignored. */
TILE_API void tile_grid_destroy(tile_grid *grid);

/* Returns how many of n indices, dealt in blocks of nb to `places`, fall to `place`, as ScaLAPACK's
 * numroc does, or -i for bad argument i. */
TILE_API int64_t tile_local_count(int64_t n, int64_t nb, int place, int places);

/* tile_pdpotrf and the other routines. Local arrays may be in host or device memory. All ranks
 * make each call together, and get the same result. */
#include "tile/grid_routines.h"

#ifdef __cplusplus
}
#endif

#endif
