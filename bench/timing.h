/* Repeats a call, times it, and checks each of its results. */
#pragma once

#include "result.h"

/* What is measured: how to restore its input, run it, and judge its result. Only `run` is timed. */
typedef struct {
    void *state;
    void (*restore)(void *state, place where);
    void (*run)(void *state, result *r);
    verdict (*judge)(void *state, result *r);
} subject;

/* Times a first call and then the repeats. Without --repeats, their number suits their length. */
void time_calls(subject s, const options *o, result *r);

/* Sets the median, least and most time from those of r->repeats calls, which it sorts. */
void note_times(result *r, double *seconds);

/* A new context with a variant's settings, so that every variant's first call starts cold. */
tile_context *context_for(const char *variant);
