#ifndef TILE_MPI_GRID_H
#define TILE_MPI_GRID_H

#include "api/grid.h"

#include <tile_mpi.h>

struct tile_grid {
    grid_link link;
    /* Communicators of our own, so that no message can meet one of the caller's. */
    MPI_Comm scopes[WHOLE_GRID + 1];
    MPI_Request request;
};

/* 0, or TILE_ERROR_COMMUNICATION with MPI's message. */
int tl_mpi_check(int code);
/* Fills in the link's functions. */
void tl_lend_collectives(tile_grid *grid);

#endif
