#ifndef TILE_API_PRECISIONS_H
#define TILE_API_PRECISIONS_H

#include "core/view.h"

#include <tile.h>

typedef float scalar_s;
typedef double scalar_d;
typedef tile_complex_float scalar_c;
typedef tile_complex_double scalar_z;

#define IN_EACH_PRECISION(define)                                                                  \
    define(s, ELEMENT_S) define(d, ELEMENT_D) define(c, ELEMENT_C) define(z, ELEMENT_Z)

#endif
