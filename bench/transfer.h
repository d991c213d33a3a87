/* Buffers in each kind of memory, and copies between them and the host. */
#pragma once

#include "gpu.h"

/* It is kept from one use to the next, since fresh pages cost more than most calls. */
typedef struct {
    char *data;
    int64_t bytes;
} buffer;

/* Returns the data, grown if need be, or NULL if there is no memory for it. */
char *buffer_reserve(buffer *b, place where, int64_t bytes);
void buffer_free(buffer *b, place where);

/* These copy the trapezoid, and may overwrite entries above it too. The second returns whether that
 * changed any bit on the host. */
void send_to(place where, view to, trapezoid from_host);
bool fetch_from(place where, view to_host, trapezoid from);
