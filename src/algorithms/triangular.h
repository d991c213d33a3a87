/* Operations with a triangle that lies whole on one device. Each halves the triangle until it is
 * one tile, so that nearly all of the work is in large GEMMs. */
#ifndef TILE_ALGORITHMS_TRIANGULAR_H
#define TILE_ALGORITHMS_TRIANGULAR_H

#include "runtime/graph.h"

typedef struct {
    view entries;
    bool upper, unit;
} triangle;

/* Where the work runs. Products use a square and a strip of `spare` for each bulk queue. */
typedef struct {
    graph *graph;
    int device;
    int64_t nb;
    char *spare;
    int64_t spare_bytes;
} worktop;

/* The spare bytes for operands up to `like`'s order. */
int64_t tl_triangular_spare(view like, int64_t nb);

/* b = t^-1 b. It needs no spare. */
void tl_solve_triangle(const worktop *w, triangle t, view b);
/* b = t b, or its negative. */
void tl_multiply_triangle(const worktop *w, triangle t, view b, bool negate);
/* c += a^H a, in the lower triangle. */
void tl_add_gram(const worktop *w, view c, view a);

/* The same for one tile: t = t^-1, and t = t^H t. */
void tl_invert_tile(const worktop *w, triangle t);
void tl_square_tile(const worktop *w, view t);

/* The leading part of a range that is cut in two at a whole tile. */
static inline range tl_first_half(int64_t order, int64_t nb) {
    return (range){0, ceil_div(ceil_div(order, nb), 2) * nb};
}

#endif
