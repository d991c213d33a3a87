/* The right-hand sides of a solve. Their rows are dealt as the factor's are, so the factor stays
 * where it is and only block rows of the solution travel. */
#ifndef TILE_RUNTIME_SIDES_H
#define TILE_RUNTIME_SIDES_H

#include "runtime/tiled.h"

typedef struct {
    home home;
    bool conjugate; /* the factor is stored conjugated, as the view of an upper triangle is */
    int64_t solved; /* the columns that the home holds the solution in */
    bool
        overwritten; /* a device has written to the home, so `solved` is no guide after a failure */

    view group; /* the part of the home that is on the devices now */
    view parts[MAX_DEVICES];
} sides;

/* A step's diagonal block of the factor, and its rows of the sides, on their owner. */
typedef struct {
    int owner;
    view triangle, rows;
} step_operands;

/* Puts the next group of columns on the devices. False when none are left. */
bool tl_load_sides(tiled *a, sides *b);
void tl_store_sides(tiled *a, sides *b);

/* The step that holds `col`: columns of the factor that come at once, and whose rows have one
 * owner. */
range tl_step_at(const tiled *a, int64_t col);
step_operands tl_step_operands(const tiled *a, const slab *l, const sides *b, range step);
/* B(j+1:) -= L(j+1:, j) B(j), for the step j. */
void tl_subtract_downward(tiled *a, const slab *l, const sides *b, range step);
/* B(j) -= L(j+1:, j)^H B(j+1:) */
void tl_subtract_upward(tiled *a, const slab *l, const sides *b, range step);

#endif
