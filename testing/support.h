/* Small tools: fatal errors, memory, threads and random numbers. */
#pragma once

#include "core/number.h"

#include <math.h>
#include <string.h>

/* Prints the message and exits with status 2. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Zeroed memory, or death. */
void *allocate(int64_t count, size_t size);
/* Owned things need no call of their own to free them. They last until release_all, or until
 * release_since is given a mark from before they were made. Only one thread may have any. */
void *own(void *thing, void (*release)(void *thing));
void *allocate_owned(int64_t count, size_t size);
int ownership_mark(void);
void release_since(int mark);
void release_all(void);

/* Copies the entries (i, j) with j <= i + diagonal between views of one shape in host memory.
 * update_trapezoid also returns whether that changed any bit. */
void copy_trapezoid(view to, view from, int64_t diagonal);
bool update_trapezoid(view to, view from, int64_t diagonal);

/* An option's whole number, or death. */
int64_t parse_number(const char *option, const char *text, int64_t least);
int compare_doubles(const void *a, const void *b);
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

/* The next number from `least` to `most` in the sequence that `state` seeds. */
static inline int64_t draw(uint64_t *state, int64_t least, int64_t most) {
    return least + (int64_t)(scramble((*state)++) % (uint64_t)(most - least + 1));
}

static inline char draw_letter(uint64_t *state, const char *letters) {
    return letters[draw(state, 0, (int64_t)strlen(letters) - 1)];
}

/* Unlike fmax, keeps a NaN. */
static inline double worse(double a, double b) {
    return a > b || isnan(a) ? a : b;
}
