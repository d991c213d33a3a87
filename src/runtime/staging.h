/* Copies that pass through small pinned buffers: to and from pageable memory, and between devices
 * that cannot reach each other. */
#ifndef TILE_RUNTIME_STAGING_H
#define TILE_RUNTIME_STAGING_H

#include "host/copy.h"
#include "runtime/graph.h"

/* Pinned where that is allowed, else pageable: slower, and still right. */
typedef struct {
    char *data;
    bool pinned;
    const backend *backend;
} host_buffer;

/* Starts as all zeros, and takes what it needs on first use. */
typedef struct {
    host_buffer slots, relays, words;
    unsigned next_slot, next_relay[QUEUE_COUNT];
    copier *copier;
} staging;

void tl_staging_release(staging *s);

/* Gives the buffer its memory if it has none. True if all is well. */
bool tl_host_buffer_ready(host_buffer *buffer, graph *g, int64_t bytes);

/* Both move the entries (i, j) with j <= i + diagonal, and touch no others of the host's. */
void tl_upload(staging *s, graph *g, int device, view to, view from, int64_t diagonal);
/* Waits for the copy. Returns how many rows, from the top, it wrote: all, unless a device failed. */
int64_t tl_download(staging *s, graph *g, int device, view to, view from, int64_t diagonal);

/* Copies `from`, on `source`, to each device whose entry in `to` is not empty. */
void tl_send(staging *s, graph *g, int source, view from, const view to[], queue_id queue,
             bool peer_copies);

#endif
