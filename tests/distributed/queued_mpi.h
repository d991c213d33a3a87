/* Stands in for NCCL on simulated devices, whose memory MPI can reach. A step is over only when its
 * messages are, so a rank that leaves one out holds the others up until they close it. */
#pragma once

#include <tile_mpi.h>

typedef struct {
    int64_t openings;
    int refuses_to_open;
} queued_mpi_state;

extern queued_mpi_state queued_mpi;

void use_queued_mpi(tile_grid *grid);
