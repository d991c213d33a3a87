/* The program's BLACS and libtile_mpi, found at the first call. libtile_scalapack links to no MPI:
 * preloaded, that would take the place of the program's own. */
#pragma once

#include "core/error.h"
#include "interfaces/mpi/grid.h"

typedef struct {
    /* NULL if the program lacks them. */
    void (*gridinfo)(int context, int *rows, int *cols, int *row, int *col);
    void (*get)(int context, int what, int *value);
    MPI_Comm (*communicator)(int handle);

    /* Empty if tile can serve this program. Otherwise only `gridinfo` may be called. */
    char obstacle[MESSAGE_SIZE];
    __typeof__(tile_grid_create) *grid_create;
    __typeof__(tile_grid_destroy) *grid_destroy;
    __typeof__(tile_last_error) *last_error;
    __typeof__(tile_last_report) *last_report;
    __typeof__(tile_internal_grid_services) *services;
} libraries;

const libraries *tl_libraries(void);
