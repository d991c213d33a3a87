#ifndef TILE_API_BATCH_H
#define TILE_API_BATCH_H

#include "api/dispatch.h"

/* Runs a checked batch, whose matrices are at `place`. */
int tl_run_batch(call *c, task batch, location place, location of_info);

#endif
