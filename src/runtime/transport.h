#pragma once

#include "runtime/messages.h"

/* Sets c->route to what all ranks agree on, for a job with this graph. All want the same, and all
 * get the same status: an error if the transport that they name cannot be had. */
int tl_choose_transport(communicator *c, graph *g, transport wanted);
