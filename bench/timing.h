/* Repeats a call, times it, and checks each of its results. */
#ifndef TILE_BENCH_TIMING_H
#define TILE_BENCH_TIMING_H

#include "result.h"

/* Only `run` is timed. */
typedef struct {
    void *state;
    void (*restore)(void *state, place where);
    void (*run)(void *state, result *r);
    verdict (*judge)(void *state, result *r);
} subject;

/* A first call and the repeats, or if none are asked for a number that suits their length. */
void time_calls(subject s, const options *o, result *r);

/* Sets the median, least and most time from those of r->repeats calls, which it sorts. */
void note_times(result *r, double *seconds);

/* A context of its own, so that every variant's first call starts cold. */
tile_context *context_for(const char *variant);

#endif
