/* Chooses what carries a grid's messages. */
#pragma once

#include "runtime/messages.h"

/* Collective: sets c->route for a job with this graph. All ranks want the same transport, and all
 * get the same status: an error if the one that they name cannot be had. */
int tl_choose_transport(communicator *c, graph *g, transport wanted);
