/* An entry of any precision in host memory, as a pair of doubles. */
#pragma once

#include "core/view.h"

#include <math.h>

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

/* a b. A real b scales the parts separately, so that an infinite part makes no NaN. */
static inline number number_times(number a, number b) {
    if (b.im == 0)
        return (number){a.re * b.re, a.im * b.re};
    return (number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* Turns `pivot` onto the real axis, and returns the factor of magnitude 1 that does so. */
static inline number take_phase(number *pivot) {
    const double size = pivot->im == 0 ? 0 : hypot(pivot->re, pivot->im);
    if (size == 0 || isinf(size))
        return (number){1, 0};
    const number turn = {pivot->re / size, -pivot->im / size};
    *pivot = (number){size, 0};
    return turn;
}

/* A number in the precision that BLAS takes it in. */
typedef union {
    _Alignas(16) double doubles[2];
    float floats[2];
} scalar;

static inline scalar scalar_from(element type, number value) {
    scalar s = {{0}};
    write_number(type, &s, value);
    return s;
}

static inline number get_entry(view v, int64_t row, int64_t col) {
    number stored = read_number(v.type, view_at(v, row, col));
    return (number){stored.re, v.conjugate ? -stored.im : stored.im};
}

/* An entry of values diag(weights), where there may be no weights. */
static inline number weighted_entry(view values, view weights, int64_t row, int64_t col) {
    return number_times(get_entry(values, row, col),
                        (number){weights.data ? view_real(weights, col, 0) : 1, 0});
}

static inline void set_entry(view v, int64_t row, int64_t col, number value) {
    write_number(v.type, view_at(v, row, col), value);
}
