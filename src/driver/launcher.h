/* Where a launcher such as mpirun or srun has put this process among those of its node. */
#pragma once

typedef struct {
    int rank, ranks;
} node_place;

/* Reads the environment. With no launcher, the process is rank 0 of 1. */
node_place tl_place_from_launcher(void);
