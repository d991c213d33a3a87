/* Moves a whole array between its home and the devices, outside any plan of windows. Rows are dealt
 * to `parts` as the tiling says. With `lower`, the home's other triangle is left alone. */
#ifndef TILE_RUNTIME_TRANSFER_H
#define TILE_RUNTIME_TRANSFER_H

#include "runtime/tiled.h"

/* The tiling that leaves all rows with the first device. */
static inline tiling tl_undealt(view shape) {
    return (tiling){shape, max64(1, shape.rows), max64(1, shape.rows), 1};
}

/* All of an array, to one device. */
void tl_send_to(tiled *a, int device, view to, home from);
void tl_scatter(tiled *a, const tiling *t, const view parts[], home from, bool lower);
/* Returns how many columns were written. A host array's are written whole or not at all, and are
 * there on return. A device array's follow the tasks, and `lower` is not for those. */
int64_t tl_gather(tiled *a, const tiling *t, const view parts[], home to, bool lower);

#endif
