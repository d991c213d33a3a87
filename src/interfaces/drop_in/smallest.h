/* TILE_MIN_N, as the drop-ins read it before they load libtile. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns TILE_MIN_N if that is a number, and otherwise `automatic`. */
int64_t tl_smallest_order(int64_t automatic);

static inline bool tl_smallest_order_is_set(void) {
    return tl_smallest_order(-1) >= 0;
}
