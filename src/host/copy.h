/* Copies within host memory, on several threads: one alone cannot keep PCIe busy. */
#pragma once

#include "core/batch.h"

typedef struct copier copier;

/* Starts a pool of copying threads, or returns NULL if there is no memory for it. */
copier *tl_copier_create(void);
void tl_copier_destroy(copier *c);
/* Sets whether idle threads poll for a moment before they sleep. */
void tl_copier_set_eager(copier *c, bool eager);

/* Copies the entries (i, j) with j <= i + diagonal, on this thread alone if `c` is NULL. */
void tl_host_copy(copier *c, view to, view from, int64_t diagonal);
/* Copies those entries from `in` to `out`, for each matrix of a batch. */
void tl_host_copy_batch(copier *c, const batch_args *copy, int64_t diagonal);
