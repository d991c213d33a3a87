/* Device memory, from the back end or from the caller's allocator. */
#pragma once

#include "runtime/worker.h"

/* Allocate a block whose bytes and source are set. tl_allocate's is ready for any queue, and counts
 * as held by the worker. tl_allocate_in_order's is ready in the order of `queue`. */
int tl_allocate(worker *w, selection *s, allocation *block);
int tl_allocate_in_order(worker *w, selection *s, void *queue, allocation *block);
void tl_free(worker *w, selection *s, allocation *block);
int tl_free_in_order(worker *w, selection *s, void *queue, allocation *block);
void tl_free_workspace(worker *w, selection *s);
