/* LAPACKE's argument checks, and finding out where an array lives. */
#ifndef TILE_API_ARGUMENTS_H
#define TILE_API_ARGUMENTS_H

#include "core/backend.h"

/* Checks (layout, uplo, n), the first of which is argument number `first`. Sets `shape` to the
 * view, without data, in which that triangle is the lower one. */
int tl_check_shape(element type, int layout, char uplo, int64_t n, int first, view *shape);
/* Checks (a, lda), the first of which is argument number `first`, and adds them to `shape`. */
int tl_check_array(int layout, const void *a, int64_t lda, int first, view *shape);

typedef struct {
    memory_kind kind;
    const backend *backend; /* NULL for pageable memory */
    int ordinal;
} location;

location tl_locate(const void *address);
/* Fails as bad argument number `argument` if a device could not work on the array. */
int tl_locate_array(view a, int argument, location *found);

static inline bool is_on_device(location place) {
    return place.kind == MEMORY_DEVICE || place.kind == MEMORY_MANAGED;
}

/* Copies a lower triangle to or from `device`, a line at a time and with no memory of its own. */
int tl_copy_triangle_now(location device, view to, view from);

#endif
