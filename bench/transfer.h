/* Room in each kind of memory, and copies between them of what lies on or below a diagonal. */
#ifndef TILE_BENCH_TRANSFER_H
#define TILE_BENCH_TRANSFER_H

#include "gpu.h"

/* Kept from one use to the next, since fresh pages cost more than most calls. */
typedef struct {
    char *data;
    int64_t bytes;
} room;

/* A view of `like`'s shape, without data if there is no memory for it. */
view room_for(room *r, place where, view like);
void room_free(room *r, place where);

/* `diagonal` is as in view_lower_part. Entries above it may be overwritten too. */
void send_to(place where, view to, view from_host, int64_t diagonal);
/* Returns whether that changed any bit of `to_host`. */
bool fetch_from(place where, view to_host, view from, int64_t diagonal);

#endif
