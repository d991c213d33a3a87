/* One row of the benchmark. */
#pragma once

#include "factor_check.h"
#include "options.h"

#include <tile.h>

enum { TILE = PEERS, COUNTED = TILE_COUNT_BYTES_HELD_AT_MOST + 1, MOST_DEVICES = 16 };

typedef struct {
    int implementation; /* a peer, or TILE */
    place where;
    const char *variant;

    double flops;
    double seconds, first_seconds, cpu_seconds; /* medians, but for the first call */
    double least_seconds, most_seconds;         /* of the calls that the median is of */
    int repeats, info, iter, rank;
    verdict verdict;   /* beyond potrf, its residual is LAPACK's ratio */
    double error_norm; /* with --norm */
    char ran[1024];

    /* tile alone: the first call's extra memory and its counters for each device. */
    int64_t host_bytes, counts[COUNTED][MOST_DEVICES];
    int devices;
} result;

/* What the rows of one table share. */
typedef struct {
    const options *options;
    const input *in;
    const routine_call *routine_call;
    const char *routine; /* as --routine has it */
    bool factors;        /* it is potrf, whose verdict has a scaled error and a log-determinant */
} heading;
