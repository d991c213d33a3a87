/* Device memory, from the back end or from the caller's allocator. */
#pragma once

#include "runtime/worker.h"

/* Each fills in the data of a block whose bytes and source are set. The first kind is ready for any
 * queue, and counts as held by the worker. The second is in the order of the caller's `queue`. */
int tl_allocate(worker *w, selection *s, allocation *block);
int tl_allocate_in_order(worker *w, selection *s, void *queue, allocation *block);
void tl_free(worker *w, selection *s, allocation *block);
int tl_free_in_order(worker *w, selection *s, void *queue, allocation *block);
void tl_free_workspace(worker *w, selection *s);
