/* A view that knows which rows and columns of a distributed matrix it holds. All packing and
 * unpacking is one operation: copying the entries that two local matrices have in common. */
#ifndef TILE_MATRIX_LOCAL_H
#define TILE_MATRIX_LOCAL_H

#include "core/view.h"

/* The indices in `span` whose block of `nb` is place[k] modulo places[k], for both k. */
typedef struct {
    range span;
    int64_t nb;
    int places[2], place[2];
} axis;

typedef struct {
    view entries;
    axis rows, cols;
} local_matrix;

static inline axis tl_every_index(range span) {
    return (axis){span, INT32_MAX, {1, 1}, {0, 0}};
}

static inline axis tl_cyclic_indices(range span, int64_t nb, int place, int places) {
    return (axis){span, nb, {places, 1}, {place, 0}};
}

/* The indices of `a` that also fall to `b`'s place. */
static inline axis tl_shared_indices(axis a, axis b) {
    a.places[1] = b.places[0];
    a.place[1] = b.place[0];
    return a;
}

int64_t tl_axis_length(axis a);
/* A local matrix with no data yet, in `like`'s type and layout and with no padding. */
local_matrix tl_local_like(view like, axis rows, axis cols);
/* The part that lies in these rows and columns of the whole matrix. */
local_matrix tl_local_part(local_matrix s, range rows, range cols);

/* Indices that lie together in both of two axes. */
typedef struct {
    int64_t end, length, at[2];
} shared_run;

/* Starts with `local matrices` set and the rest zero. */
typedef struct {
    local_matrix pieces[2];
    shared_run rows, cols;
    view blocks[2];
} pairing;

/* Sets `blocks` to the next rectangle that the local matrices share. False when there is none. */
bool tl_next_pair(pairing *p);

#endif
