/* Times one implementation on one input, and checks each of its results. */
#ifndef TILE_BENCH_MEASURE_H
#define TILE_BENCH_MEASURE_H

#include "check.h"
#include "options.h"
#include "workload.h"

#include <tile.h>

enum { TILE = PEERS, COUNTED = TILE_COUNT_BYTES_HELD_AT_MOST + 1, MOST_DEVICES = 16 };

/* One input in one triangle, and the arrays that all implementations share. */
typedef struct {
    const options *options;
    const input *in;
    arguments shape;
    workload workload; /* of a routine other than potrf, which has the rest */
    char *arrays[PLACES];
    char *strip; /* pinned, for passing a device array through the host */
    checker *checker;
    int expected_info;
} trial;

typedef struct {
    int implementation; /* a peer, or TILE */
    place where;
    const char *variant;

    double seconds, first_seconds, cpu_seconds; /* medians, but for the first call */
    int repeats, info, iter;
    verdict verdict; /* beyond potrf, its residual is LAPACK's ratio */
    char ran[1024];

    /* tile alone: the first call's extra memory and its counters for each device. */
    int64_t host_bytes, counts[COUNTED][MOST_DEVICES];
    int devices;
} result;

/* A mixed solve counts as the posv that it replaces. */
double flops_of(const arguments *shape);

trial trial_create(const options *o, const input *in, routine r, bool upper, int64_t nrhs);
void trial_destroy(trial *t);
/* Fills in `r`, whose first three fields say what to run. False if there is no memory for it. */
bool measure(trial *t, result *r);

/* gemm.c: the time that potrf's operations would take at the rate of a large GEMM. */
bool measure_gemm(const trial *t, result *r);

#endif
