#ifndef TILE_BLAS_BATCH_H
#define TILE_BLAS_BATCH_H

#include "algorithms/algorithms.h"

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

/* Takes a batch_run. Its operand holds no data: it has the batch's place, and the order of one
 * matrix with as much work. */
extern const algorithm tl_batch_algorithm;

/* The host must be able to read its sizes. */
int64_t tl_order_of_batch(const batch_args *batch);

#endif
