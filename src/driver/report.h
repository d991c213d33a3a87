/* The record of this thread's latest call, for tile_last_run() and TILE_VERBOSE. */
#pragma once

#include "driver/context.h"
#include "runtime/job.h"

void tl_report_begin(const char *routine, view a, bool asynchronous);
/* Notes the devices and the plan of a job, and counts the call once on each device. */
void tl_report_job(const job *j);
/* Notes that the host did the work, or the rest of it, and counts the call there. */
void tl_report_host(tile_context *context, host_reason why);
void tl_report_grid(const int places[2]);
void tl_report_transport(transport used, int neighbours);
/* Notes that a positive info means a zero on the diagonal. */
void tl_report_singular(void);
/* Notes that a positive info means a rank below n. */
void tl_report_rank(int rank);
/* Notes that the bad pivot is a NaN. */
void tl_report_nan(void);
/* Adds to this thread's message that an array is spoiled, and returns `status`. */
int tl_data_lost(int status);
bool tl_data_was_lost(void);
/* Returns `result`, after giving a positive info its message. */
int tl_report_end(const settings *s, int result);
