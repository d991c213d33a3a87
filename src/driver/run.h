/* Runs one job from its plan to its end. */
#pragma once

#include "driver/driver.h"

/* Opens the devices, finds a plan that fits, runs it and cleans up. Returns the status. Once a job
 * that waits has ended, no device touches any of its memory. */
int tl_run_on_devices(const call *c, const request *asked, device_set t, selection *current,
                      job *j);
/* Runs the request on the host, resuming where `j` stopped if it has a plan and some progress. */
int tl_run_on_host(const call *c, const request *r, job *j);
/* stream_sets.c: calls tl_run_on_devices for an asynchronous call, in its queue's order. */
int tl_run_in_order(call *c, const request *r);
