/* Copies between devices: directly, or through the host where two cannot reach each other. */
#pragma once

#include "runtime/staging.h"

/* Copies `from`, on `source`, to each device whose entry in `to` is not empty. Sets
 * `senders` to the device that each gets it from. */
void tl_send(staging *s, graph *g, int source, view from, const view to[], queue_id queue,
             bool peer_copies, int senders[MAX_DEVICES]);
