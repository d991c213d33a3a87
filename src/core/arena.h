/* Cuts aligned matrices from one block of memory. With no block it only adds up their sizes. */
#pragma once

#include "core/view.h"

/* Lines of device storage are padded to LINE_STEP elements, and matrices to ALIGNMENT bytes. */
enum { LINE_STEP = 16, ALIGNMENT = 256 };

typedef struct {
    char *block;
    int64_t used;
} arena;

/* Takes `bytes` from the arena. Returns NULL if the arena has no block. */
static inline char *arena_bytes(arena *from, int64_t bytes) {
    char *data = from->block ? from->block + from->used : NULL;
    from->used += round_up(bytes, ALIGNMENT);
    return data;
}

static inline view arena_block(arena *from, int64_t bytes) {
    return view_of_bytes(arena_bytes(from, bytes), bytes);
}

/* Takes a matrix of `like`'s shape, type and layout. */
static inline view arena_matrix(arena *from, view like) {
    view cut = view_over(NULL, like, LINE_STEP);
    cut.data = arena_bytes(from, view_storage(cut));
    return cut;
}
