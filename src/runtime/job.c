#include "runtime/job.h"

#include "core/arena.h"
#include "core/error.h"
#include "core/tuning.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

int64_t tl_reserve(job *j, int64_t bytes) {
    int64_t offset = j->reserved;
    j->reserved += round_up(bytes, ALIGNMENT);
    return offset;
}

char *tl_workspace_at(const job *j, int device, int64_t offset) {
    return j->workspace[device] ? j->workspace[device] + offset : NULL;
}

int64_t tl_buffer(const job *j, int index) {
    return j->reserved + index * j->plan.transient.buffer;
}

int64_t tl_tile_buffer(const job *j, queue_id queue) {
    return tl_buffer(j, BUFFERS) + (int64_t)queue % BULK_QUEUES * j->plan.transient.tile;
}

int64_t tl_transient_bytes(transient t) {
    return BUFFERS * t.buffer + BULK_QUEUES * t.tile + t.window;
}

void tl_plan_scratch(job *j, int64_t n, int64_t width, int64_t budget) {
    /* Our kernels need two counters for each 32 rows. The quickest solve wants a copy of the
     * right-hand sides, in groups of 8, and cuBLAS takes what it is given. */
    int64_t rhs_bytes = min64(round_up(width, 8), LARGEST_SCRATCH) * element_size(ELEMENT_Z);
    int64_t least = n / 4 + 64,
            wanted = min64(LARGEST_SCRATCH, max64(RELAY_SCRATCH, n * max64(n, rhs_bytes)));
    int64_t bytes = round_up(max64(least, min64(wanted, budget / SCRATCH_SHARE)), ALIGNMENT);
    for (int q = 0; q < COMPUTE_QUEUES; q++)
        j->plan.scratch[q] = j->plan.devices ? bytes : 0;
    tl_restart_workspace(j);
}

void tl_restart_workspace(job *j) {
    j->reserved = 0;
    for (int q = 0; q < COMPUTE_QUEUES; q++) {
        int64_t offset = tl_reserve(j, j->plan.scratch[q]);
        for (int d = 0; d < j->graph.devices; d++)
            j->graph.scratch[d][q] = (scratch){tl_workspace_at(j, d, offset), j->plan.scratch[q]};
    }
    tl_reserve(j, j->plan.arithmetic.packing.bytes + j->plan.arithmetic.guard_bytes);
}

int64_t tl_packing_offset(const job *j) {
    int64_t offset = 0;
    for (int q = 0; q < COMPUTE_QUEUES; q++)
        offset += j->plan.scratch[q];
    return offset;
}

/* The blocks form a list: each starts with a link to the one before. */
void *tl_host_workspace(job *j, int64_t bytes) {
    int64_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : ALIGNMENT;
    size_t size = (size_t)round_up(ALIGNMENT + bytes, alignment);
    void **block = aligned_alloc((size_t)alignment, size);
    if (!block) {
        tl_graph_check(
            &j->graph,
            tl_fail(TILE_ERROR_MEMORY, "no host memory for %" PRId64 " bytes of workspace", bytes));
        return NULL;
    }
    if (alignment == HUGE_PAGE)
        madvise(block, size, MADV_HUGEPAGE); /* page faults would cost a few percent */
    *block = j->host_blocks;
    j->host_blocks = block;
    return (char *)block + ALIGNMENT;
}

void tl_free_host_workspace(job *j) {
    for (void **block; (block = j->host_blocks); free(block))
        j->host_blocks = *block;
}
