/* One call's timeline, added to a Chrome/Perfetto file. Functions ignore a NULL trace. */
#pragma once

#include "core/view.h"

typedef struct trace trace;

/* Starts a trace, or returns NULL if `path` is empty. */
trace *tl_trace_start(const char *path);
/* Names a row. `device` is a worker's label, or TILE_DEVICE_HOST. */
void tl_trace_row(trace *t, int device, const char *device_name, int row, const char *row_name);
/* Adds a span to a row. Times are those of seconds_now(). */
void tl_trace_span(trace *t, int device, int row, const char *name, const int64_t shape[3],
                   double begin, double end);
/* Writes the file and frees the trace. */
void tl_trace_finish(trace *t);
