/* tile_grid, and what the files of libtile_mpi share. */
#pragma once

#include "api/grid.h"

#include <tile_mpi.h>

struct tile_grid {
    grid_link link; /* first, so that its functions find the rest */
    MPI_Comm comm;  /* of our own, so that no message can meet one of the caller's */
};

int tl_run_on_grid(tile_grid *on, grid_request asked);

/* Turns MPI's code into 0, or into TILE_ERROR_COMMUNICATION with MPI's message. */
int tl_mpi_check(int code);
int tl_mpi_start(grid_link *link, const message *m, message_handle *handle);
int tl_mpi_test(message_handle *handle, bool *done);
/* Whether MPI says that it is CUDA-aware. */
bool tl_mpi_reaches_gpus(void);

/* NCCL as a transport. In a build without NCCL's header, its `introduce` fails and says so. */
extern const queued_transport tl_nccl;
