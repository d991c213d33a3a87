/* libtile's allocator. It gives out the caller's workspace, or for a routine that takes none,
 * memory from a small pool. */
#pragma once

#include "interfaces/cusolver/gpu.h"
#include "interfaces/cusolver/request.h"

/* Makes this request the one that the thread's allocations are for. */
void tl_lend_workspace(const solver_request *r);
/* The allocator, whose `user` is a gpu. */
void *tl_take_workspace(size_t bytes, int ordinal, void *stream, void *user);
void tl_return_workspace(void *address, size_t bytes, int ordinal, void *stream, void *user);
void tl_create_pool(gpu *g);

/* The bytes to ask of the caller for a request, or 0 if tile cannot tell. */
size_t tl_workspace_to_ask(const solver_request *r, size_t most, CUstream stream);
