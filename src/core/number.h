/* An entry of any precision in host memory, as a pair of doubles. */
#ifndef TILE_CORE_NUMBER_H
#define TILE_CORE_NUMBER_H

#include "core/view.h"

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
    number stored = read_number(v.type, view_at(v, row, col));
    return (number){stored.re, v.conjugate ? -stored.im : stored.im};
}

static inline void set_entry(view v, int64_t row, int64_t col, number value) {
    write_number(v.type, view_at(v, row, col), value);
}

#endif
