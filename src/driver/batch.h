/* Runs a batch whose arguments are checked: as one job, or a matrix at a time. */
#ifndef TILE_DRIVER_BATCH_H
#define TILE_DRIVER_BATCH_H

#include "api/call.h"

/* `seen` has the batch's mixed sizes where the host can read them, if it can. */
int tl_run_batch(call *c, batch_args batch, mixed_sizes seen, location place);

#endif
