/* Cuts aligned matrices from one block of memory. With no block it only adds up their sizes. */
#ifndef TILE_CORE_CARVER_H
#define TILE_CORE_CARVER_H

#include "core/view.h"

/* Lines of device storage are padded to LINE_STEP elements, and matrices to ALIGNMENT bytes. */
enum { LINE_STEP = 16, ALIGNMENT = 256 };

typedef struct {
    char *block;
    int64_t used;
} carver;

static inline char *carve_bytes(carver *c, int64_t bytes) {
    char *data = c->block ? c->block + c->used : NULL;
    c->used += round_up(bytes, ALIGNMENT);
    return data;
}

static inline view carve_block(carver *c, int64_t bytes) {
    return view_of_bytes(carve_bytes(c, bytes), bytes);
}

/* A matrix of `like`'s shape, type and layout. */
static inline view carve(carver *c, view like) {
    view carved = view_over(NULL, like, LINE_STEP);
    carved.data = carve_bytes(c, view_storage(carved));
    return carved;
}

#endif
