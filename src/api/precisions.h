/* Each public routine is one line that passes its arguments on, with the type of their entries. */
#ifndef TILE_API_PRECISIONS_H
#define TILE_API_PRECISIONS_H

#include "api/routines.h"

typedef float scalar_s;
typedef double scalar_d;
typedef tile_complex_float scalar_c;
typedef tile_complex_double scalar_z;

#define IN_EACH_PRECISION(define)                                                                  \
    define(s, ELEMENT_S) define(d, ELEMENT_D) define(c, ELEMENT_C) define(z, ELEMENT_Z)

static inline batch_argument listed(const void *list, int64_t ld) {
    return (batch_argument){list, ld, 0, true};
}

static inline batch_argument strided(const void *first, int64_t ld, int64_t stride) {
    return (batch_argument){first, ld, stride, false};
}

#endif
