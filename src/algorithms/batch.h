#ifndef TILE_ALGORITHMS_BATCH_H
#define TILE_ALGORITHMS_BATCH_H

#include "algorithms/algorithm.h"

typedef struct {
    task batch; /* POTRF_BATCH or POTRS_BATCH, on the caller's matrices */
    /* Which of a device batch's lists and infos lie where a kernel cannot reach them. */
    bool list_apart[2], info_apart;
    /* How many of a host batch's matrices go through a device at once. If none fit, none is done.
     */
    int64_t chunk;
} batch_run;

/* Takes a batch_run. Its operand holds no data: it has the batch's place, and the order of one
 * matrix with as much work. */
extern const algorithm tl_batch_algorithm;

int64_t tl_order_of_batch(const task *batch);

#endif
