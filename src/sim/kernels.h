#ifndef TILE_SIM_KERNELS_H
#define TILE_SIM_KERNELS_H

#include "core/task.h"

/* Runs a task on the calling thread. */
void tl_sim_run(const task *work);

#endif
