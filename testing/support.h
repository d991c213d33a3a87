/* Plumbing for the benchmark and the tests. */
#ifndef TILE_TESTING_SUPPORT_H
#define TILE_TESTING_SUPPORT_H

#include "core/number.h"

#include <math.h>

/* Prints the message and exits with status 2. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Zeroed memory, or death. */
void *allocate(int64_t count, size_t size);
/* An option's whole number, or death. */
int64_t parse_number(const char *option, const char *text, int64_t least);
/* Sorts the values. */
double median(double *values, int count);
double physical_memory(void);

/* Runs body(part, parts, argument) on each core, or on one if there are few `operations`. The
 * threads end with the call, so none is left spinning while something is timed. */
void in_parallel(int64_t operations, void (*body)(int part, int parts, void *), void *argument);

/* SplitMix64's mixing function. */
static inline uint64_t scramble(uint64_t x) {
    x += UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

/* From -1 to 1, and fixed by `key`. */
static inline double uniform(uint64_t key) {
    return (double)(int64_t)scramble(key) * 0x1p-63;
}

/* Unlike fmax, keeps a NaN. */
static inline double worse(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

static inline double unit_roundoff(element type) {
    return element_is_single(type) ? 0x1p-24 : 0x1p-53;
}

#endif
