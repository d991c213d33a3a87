/* Runs a POTRF_BATCH or POTRS_BATCH task whose operands are the caller's, in an untiled job. */
#ifndef TILE_RUNTIME_BATCH_H
#define TILE_RUNTIME_BATCH_H

#include "runtime/tiled.h"

/* Which of a device batch's lists and infos lie where a kernel cannot reach them. */
typedef struct {
    bool lists[2], info;
} unreachable;

/* For matrices on the job's one device. The first function gives the job's `spare`. */
int64_t tl_device_batch_spare(const task *batch, unreachable apart);
void tl_run_device_batch(tiled *a, const task *batch, unreachable apart);

/* For matrices in host memory, which go through the devices `chunk` at a time. */
int64_t tl_batch_chunk(const task *batch, int64_t bytes);
int64_t tl_host_batch_spare(const task *batch, int64_t chunk);
/* Returns how many matrices hold their results. The others are untouched. */
int64_t tl_run_host_batch(tiled *a, const task *batch, int64_t chunk);

#endif
