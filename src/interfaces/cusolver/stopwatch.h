/* Times calls on the GPU for tile-run, with a pair of events that is read once it has passed. */
#pragma once

#include "interfaces/cusolver/gpu.h"
#include "interfaces/drop_in/ledger.h"

typedef struct stopwatch stopwatch;

/* Starts to time what follows in `stream`, whose seconds are to count `weight` times. Returns NULL
 * if it cannot, as in a capture. */
stopwatch *tl_start_stopwatch(gpu *g, CUstream stream, int weight);
/* Has the seconds added to `row` later. Either may be NULL. */
void tl_stop_stopwatch(stopwatch *watch, CUstream stream, ledger_row *row);
/* Reads those that have finished, on every GPU. */
void tl_read_stopwatches(void);
