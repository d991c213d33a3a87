/* Copies between devices: directly, or through the host where two cannot reach each other. */
#pragma once

#include "runtime/staging.h"

enum { PATTERN_BYTES = 32, PEER_CHECK_BYTES = (1 + 2 * MAX_DEVICES) * PATTERN_BYTES };

/* Finds the routes that are not known yet. Some machines report a link and then lose its data, so
 * each device first reads a pattern from each other: by a copy, and if the workspaces are `mapped`
 * by a kernel too. It overwrites their first PEER_CHECK_BYTES. */
void tl_check_peers(staging *s, graph *g, char *const workspaces[], bool mapped);
/* Whether the device's kernels may read the mapped memory of all the others. */
bool tl_may_gather(const graph *g, int device);

/* Copies `from`, on `source`, to each device whose entry in `to` is not empty. Sets
 * `senders` to the device that each gets it from. */
void tl_send(staging *s, graph *g, int source, view from, const view to[], queue_id queue,
             int senders[MAX_DEVICES]);
