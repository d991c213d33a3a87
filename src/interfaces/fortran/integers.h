/* Converts between Fortran's integers, of 32 or 64 bits, and those that the C routines take. */
#pragma once

#include "core/view.h"

#include <limits.h>
#include <tile.h>

/* The arrays that stand in for one call's arguments. It starts as all zeros. */
typedef struct {
    int used, status;
    struct {
        int64_t *wide, count;
        int64_t *results; /* the caller's, if the routine writes the array */
    } arrays[3];
} converted_arrays;

/* Gives a place for `count` ints, which stands in for the caller's 64-bit results. */
int *tl_narrow_results(converted_arrays *c, int64_t *results, int64_t count);
/* Gives a copy of `count` sizes, which may be on a device, in 64 bits. */
const int64_t *tl_widen_sizes(converted_arrays *c, const int *sizes, int64_t count);
/* Copies the results back unless `result` is an error, frees the arrays, and returns the result. */
int tl_finish_arrays(converted_arrays *c, int result);

static inline int tl_nearest_int(int64_t value) {
    return (int)min64(max64(value, INT_MIN), INT_MAX);
}

/* Converts a result to Fortran's info. Fortran lacks one argument, so later ones count one lower.
 */
static inline int tl_info_without(int argument, int result) {
    return result <= -argument && result > TILE_ERROR_SETTING ? result + 1 : result;
}

/* The same for a routine, whose first argument is `layout`. */
static inline int tl_fortran_info(int result) {
    return tl_info_without(1, result);
}
