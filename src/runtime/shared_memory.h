/* Pinned memory that the processes of a node can all map. It is an anonymous file, opened through
 * its maker's entry in /proc: that leaves no name behind after a crash, does not count against a
 * container's small /dev/shm, and unlike an MPI window is freed without waiting for other ranks. */
#pragma once

#include "runtime/graph.h"

/* How another process finds a block. All zeros names none. */
typedef struct {
    int64_t process, file, token, bytes;
} shared_name;

/* A mapping of such memory. It starts as all zeros. */
typedef struct {
    char *data;
    shared_name name;
    bool own;
    const backend *backend;
} shared_block;

/* Create a block, and map another process's. Each keeps the block that is there if it serves, and
 * leaves none if the system or the device refuses, which is no error. */
void tl_make_shared(shared_block *block, graph *g, int64_t bytes);
void tl_map_shared(shared_block *block, graph *g, shared_name name);
void tl_release_shared(shared_block *block);
