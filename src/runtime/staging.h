/* Copies that pass through small pinned buffers: to and from pageable memory. */
#pragma once

#include "host/copy.h"
#include "runtime/shared_memory.h"

/* Host memory for copies. It is pinned where that is allowed, and otherwise only slower. */
typedef struct {
    char *data;
    int64_t bytes;
    bool pinned;
    const backend *backend;
} host_buffer;

/* The staging buffers in each direction. */
enum { SLOTS = 3 };

/* A buffer for copies between devices is this share of a slot. */
enum { RELAYS_PER_SLOT = 4 };

enum { MOST_NEIGHBOURS = 31 };

/* A context's host buffers. It starts as all zeros, and allocates each on first use. */
typedef struct {
    host_buffer slots, relays[MAX_DEVICES], patterns, words, lists, messages;
    shared_block outbox, outboxes_of_others[MOST_NEIGHBOURS];
    unsigned next_upload, next_download, next_relay[MAX_DEVICES][QUEUE_COUNT];
    copier *copier;
} staging;

void tl_staging_release(staging *s);

/* Allocates the buffer anew if it is too small. Returns false if the graph has failed. */
bool tl_host_buffer_ready(host_buffer *buffer, graph *g, int64_t bytes);

/* The most columns that may be staged or sent at once. */
int64_t tl_widest_copy(const backend *b, element type);
/* The height of the equal pieces, of at most `bytes`, that a view is cut into. */
int64_t tl_rows_in_piece(view v, int64_t bytes);
/* How many rows of `v` to stage next. */
int64_t tl_slot_rows(const graph *g, view v);

/* Copies host memory to the next slot, and returns that for devices to read. What is staged in or
 * out must fit one slot. It is the entries (i, j) with j <= i + diagonal, and no others of the
 * host's. */
view tl_stage_in(staging *s, graph *g, view from, int64_t diagonal);
/* Waits for the next slot and returns it, for a caller that fills it unless the graph has failed.
 */
char *tl_upload_slot(staging *s, graph *g);
bool tl_upload_would_wait(staging *s, graph *g);

typedef struct {
    ticket first, arrival; /* its copies */
    view to, slot;
    int64_t diagonal;
    bool pinned; /* then devices may be reading `to` themselves */
} download;

/* Returns the slot for the next download. At most SLOTS may be under way, and they end in order. */
view tl_download_slot(staging *s, graph *g, view like);
/* Writes all of `to` and returns true, or none of it if a device has failed. */
bool tl_download_finish(staging *s, graph *g, const download *d);

/* Returns a slot for a caller that fills or empties it itself, or NULL after a failure. The first
 * SLOTS are those of tl_stage_in, and the rest those of tl_download_slot. */
char *tl_slot(staging *s, graph *g, int64_t slot);
