#ifndef TILE_API_PRECISIONS_H
#define TILE_API_PRECISIONS_H

#include "core/view.h"

#include <tile.h>

typedef float scalar_s;
typedef double scalar_d;
typedef float real_s, real_c;
typedef double real_d, real_z;
typedef tile_complex_float scalar_c;
typedef tile_complex_double scalar_z;

#define IN_EACH_PRECISION(define)                                                                  \
    define(s, ELEMENT_S) define(d, ELEMENT_D) define(c, ELEMENT_C) define(z, ELEMENT_Z)
/* For routines whose complex forms have another name. */
#define IN_EACH_KIND(define, symmetric, hermitian)                                                 \
    define(s##symmetric, s, ELEMENT_S) define(d##symmetric, d, ELEMENT_D)                          \
        define(c##hermitian, c, ELEMENT_C) define(z##hermitian, z, ELEMENT_Z)

#endif
