/* The arithmetic of ROW_SCALES, shared by the CUDA kernel and the simulated device. */
#pragma once

#include "core/pairs.h"
#include "core/task.h"

typedef struct {
    /* Sums of squares at three scales, so that one of them neither overflows nor underflows. */
    double shrunk, plain, grown;
    double magnitudes, least; /* their sum, and the least that is not 0 */
} row_sums;

EVERYWHERE row_sums no_row_sums(void) {
    const row_sums none = {0, 0, 0, 0, INFINITY};
    return none;
}

EVERYWHERE void add_to_row_sums(row_sums *sums, double x, scale_kind measure) {
    x = measure == SCALE_AS_WEIGHT && !isfinite(x) ? 0 : fabs(x);
    sums->shrunk = fma(x * 0x1p-600, x * 0x1p-600, sums->shrunk);
    sums->plain = fma(x, x, sums->plain);
    sums->grown = fma(x * 0x1p600, x * 0x1p600, sums->grown);
    sums->magnitudes += x;
    sums->least = x > 0 && x < sums->least ? x : sums->least;
}

EVERYWHERE row_sums joined_row_sums(row_sums a, row_sums b) {
    const row_sums both = {a.shrunk + b.shrunk, a.plain + b.plain, a.grown + b.grown,
                           a.magnitudes + b.magnitudes, fmin(a.least, b.least)};
    return both;
}

typedef struct {
    double scale, size;
} row_measures;

EVERYWHERE row_measures measures_of(row_sums sums, scale_kind measure, double factor) {
    const double norm = sums.plain < 0x1p-900   ? sqrt(sums.grown) * 0x1p-600
                        : sums.plain < 0x1p1000 ? sqrt(sums.plain)
                                                : sqrt(sums.shrunk) * 0x1p600;
    const bool root = measure == SCALE_OF_ROOT;
    row_measures found = {residue_scale((root ? sqrt(norm) : norm) * factor),
                          root ? sqrt(norm) : sums.magnitudes};
    if (measure == SCALE_AS_WEIGHT)
        found.scale = fmin(found.scale, 0x1p1022);
    if (measure == SCALE_FOR_PAIRS && is_too_wide_for_pairs(norm, sums.least))
        found.scale = INFINITY;
    return found;
}
