/* Whether a device repays the copies of a host's band or blocks. The LAPACK drop-in asks too,
 * before it loads the library. `shape` has the order in its rows, and the mean height in its
 * columns. */
#pragma once

#include "core/tuning.h"

typedef struct {
    double on_host, on_device;
} envelope_seconds;

/* Why the host is the sooner, or NULL. */
static inline const char *why_host_is_sooner(envelope_seconds t) {
    return t.on_host < t.on_device ? "the band is too narrow to repay its copies" : NULL;
}

/* The time of one product of two entries, as a multiple of that in real double precision. */
static inline double cost_of_product(element type) {
    return (double)element_size(type) / sizeof(double) * (element_is_complex(type) ? 2 : 1);
}

/* For what takes `passes` times a factorization's flops. */
static inline envelope_seconds seconds_to_factor(view shape, int passes) {
    const double n = (double)shape.rows, height = (double)shape.cols;
    const double bytes = 2 * height * (double)element_size(shape.type);
    return (envelope_seconds){
        n * passes * height * height * cost_of_product(shape.type) / host_core_flops,
        shortest_device_call + n * (passes * front_seconds_for_each_column + bytes / staged_bytes)};
}

/* For both sweeps of a solve. */
static inline envelope_seconds seconds_to_solve(view shape, int64_t nrhs) {
    const double rows = 2 * (double)shape.rows, size = (double)element_size(shape.type);
    const double height = (double)shape.cols,
                 flops = 2 * height * (double)nrhs * cost_of_product(shape.type);
    return (envelope_seconds){rows * (height * size / host_bytes + flops / host_solve_flops),
                              shortest_device_call +
                                  rows * (front_seconds_for_each_solved_row +
                                          (height + (double)nrhs) * size / staged_bytes)};
}
