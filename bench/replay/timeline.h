/* Runs queued tasks against a clock. A device's multiprocessors go to its urgent tasks first, and
 * then to the others in the order that they started. Transfers share the links at both ends. */
#pragma once

#include "costs.h"

typedef struct {
    double bandwidth, latency; /* into or out of one device: bytes a second, and seconds */
} link_model;

typedef struct {
    int device, multiprocessors;
    bool urgent;
} lane;

/* Both count from 1. Task 0 has always ended. */
typedef int64_t task_id;
typedef int queue_number;

void timeline_start(link_model given);
queue_number timeline_queue(lane where);
/* Makes the queue's next task wait for `other`. */
void timeline_wait(queue_number queue, task_id other);
/* `remote` has the bytes that it reads from each other device. */
void timeline_submit(queue_number queue, double when, demand_of_task work,
                     const double remote[MAX_DEVICES]);
task_id timeline_last(queue_number queue);
/* Runs until the task has ended, but not past `limit`. Returns when it ended, or else infinity. */
double timeline_run(task_id t, double limit);
