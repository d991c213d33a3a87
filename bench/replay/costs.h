/* What tasks and calls cost. */
#pragma once

#include "core/backend.h"

/* A kernel does its work at `rate` on each multiprocessor that it gets, but no step of its chain
 * takes less than `latency`. Work is in flops, or for a copy in bytes. */
typedef struct {
    const char *name;
    double rate, latency;
    double launch; /* the host's seconds */
} kernel_cost;

typedef enum {
    COST_GEMM,
    COST_POTRF,
    COST_TRSM,
    COST_SOLVE,
    COST_GATHER,
    COST_COPY,
    COSTS
} cost_id;

extern const kernel_cost measured_costs[COSTS];
/* The host's seconds for the library's own work on a task, and for a call on an event. */
extern const double seconds_for_task, seconds_for_event;

typedef struct {
    cost_id kind;
    double amount;
    double width; /* the most multiprocessors that it can use */
    double chain; /* its steps that follow each other, each of which takes the latency */
} demand_of_task;

demand_of_task demand_of(const task *t);
/* Times one task of each kind on GPU 0, and prints a table like measured_costs. */
void measure_costs(void);
