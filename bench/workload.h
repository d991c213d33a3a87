/* The arrays of one call to any routine but potrf, whose benchmark keeps no copy of its input. */
#ifndef TILE_BENCH_WORKLOAD_H
#define TILE_BENCH_WORKLOAD_H

#include "generators.h"
#include "gpu.h"

typedef struct {
    view matrix;     /* A, even where the routine is given its factor */
    arguments given; /* in host memory, and never changed */
    arguments copies[PLACES];
    char *a_on_device; /* to restore from, if there is room */
} workload;

/* `shape` has all but the data. Returns the factorization's info if the routine needs a factor. */
int workload_create(workload *w, const input *in, arguments shape);
void workload_destroy(workload *w);

/* NULL if there is no room. */
arguments *workload_in(workload *w, place where);
/* Puts back what the routine overwrites. */
void workload_restore(workload *w, place where);
double workload_ratio(workload *w, place where);

#endif
