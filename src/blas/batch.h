/* Runs a batch where it is if a device holds it, and otherwise in chunks through the devices. */
#pragma once

#include "blas/blas.h"

/* A batch's arrays of 8 bytes for each matrix: two of pointers, the orders, and two of leading
 * dimensions. Those that it lacks are NULL. */
enum { BATCH_LISTS = 5 };
const void *tl_batch_list(const batch_args *batch, int which);

typedef struct {
    batch_args batch; /* on the caller's matrices */
    /* Which of a device batch's lists and infos lie where a kernel cannot reach them. */
    bool list_apart[BATCH_LISTS], info_apart;
    bool lists_on_host; /* all that are apart */
    bool pinned[2];     /* whether a host operand is one piece of pinned memory, with no gaps */

    /* The plan. Matrices above the `largest` order are too large to stage, and are not done. */
    int64_t largest, chunk_bytes;
} batch_run;

/* Plan and run a batch whose matrices are at `place`. The plan returns the workspace's bytes. */
int64_t tl_plan_batch(job *j, batch_run *run, location place, int64_t budget);
void tl_batch(job *j, const batch_run *run, location place);

/* The order of one matrix with as much work. This and the next need the sizes in host memory. */
int64_t tl_order_of_batch(const batch_args *batch);
/* The order above which a device's matrices are done sooner one by one, or -1 if all are. */
int64_t tl_largest_in_batch(const batch_args *batch);
