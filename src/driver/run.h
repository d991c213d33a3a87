#pragma once

#include "driver/driver.h"

/* Opens the devices, finds a plan that fits, runs it and cleans up. Returns the status. Once a job
 * that waits has ended, no device touches any of its memory. */
int tl_run_on_devices(const call *c, const request *asked, device_set t, selection *current,
                      job *j);
/* If `j` has a plan and something done, from there on. */
int tl_run_on_host(const call *c, const request *r, job *j);
/* stream_sets.c: the first function, in the order of the call's queue. */
int tl_run_in_order(call *c, const request *r);
