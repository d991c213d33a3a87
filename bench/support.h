/* Plumbing for the benchmark and the tests. */
#ifndef TILE_BENCH_SUPPORT_H
#define TILE_BENCH_SUPPORT_H

#include "core/view.h"

/* Prints the message and exits with status 2. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Zeroed memory, or death. */
void *allocate(int64_t count, size_t size);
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

static inline double unit_roundoff(element type) {
    return element_is_single(type) ? 0x1p-24 : 0x1p-53;
}

typedef struct {
    double re, im;
} number;

static inline number read_number(element type, const void *entry) {
    const float *floats = entry;
    const double *doubles = entry;
    if (element_is_single(type))
        return (number){floats[0], element_is_complex(type) ? floats[1] : 0};
    return (number){doubles[0], element_is_complex(type) ? doubles[1] : 0};
}

static inline void write_number(element type, void *entry, number value) {
    for (int part = 0; part <= element_is_complex(type); part++)
        if (element_is_single(type))
            ((float *)entry)[part] = (float)(part ? value.im : value.re);
        else
            ((double *)entry)[part] = part ? value.im : value.re;
}

static inline number get_entry(view v, int64_t row, int64_t col) {
    return read_number(v.type, view_at(v, row, col));
}

static inline void set_entry(view v, int64_t row, int64_t col, number value) {
    write_number(v.type, view_at(v, row, col), value);
}

#endif
