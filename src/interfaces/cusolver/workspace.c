#include "interfaces/cusolver/workspace.h"

#include "core/arena.h"

/* Only a faster arithmetic takes more than this. It must leave the program most of what is free. */
enum { MODEST_BYTES = 64 << 20, FREE_SHARE = 4 };

static _Thread_local const solver_request *lender;

void tl_lend_workspace(const solver_request *r) {
    lender = r;
}

/* The most to take, if the program has yet to allocate `expected` bytes. */
static size_t spare_bytes(size_t expected) {
    size_t available = 0, total = 0;
    const CUstreamCaptureMode mode = tl_relax_capture();
    tl_driver()->cuMemGetInfo(&available, &total);
    tl_restore_capture(mode);
    return available > expected ? (available - expected) / FREE_SHARE : 0;
}

/* A pool outlives a reset of its GPU, and so passes to the next context there. */
void tl_create_pool(gpu *g) {
    for (const gpu *other = tl_first_gpu(); other && !g->pool; other = other->next)
        g->pool = other->device == g->device ? other->pool : NULL;
    const CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE, g->device}};
    if (!g->pool && !tl_driver()->cuMemPoolCreate(&g->pool, &properties))
        tl_driver()->cuMemPoolSetAttribute(g->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                                           &(cuuint64_t){MODEST_BYTES});
}

/* A graph with memory of its own cannot be cloned or nested, so a capture gets none. */
static void *from_pool(const gpu *g, size_t bytes, CUstream stream) {
    CUdeviceptr address = 0;
    if (!g->pool || tl_is_captured(stream) || (bytes > MODEST_BYTES && bytes > spare_bytes(0)) ||
        tl_driver()->cuMemAllocFromPoolAsync(&address, bytes, g->pool, stream))
        return NULL;
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

void *tl_take_workspace(size_t bytes, int ordinal, void *stream, void *user) {
    (void)ordinal;
    if (!tl_takes_workspace(lender))
        return from_pool(user, bytes, stream);
    const size_t skipped = -(uintptr_t)lender->work % ALIGNMENT;
    return lender->work && (int64_t)(skipped + bytes) <= lender->work_bytes
               ? (char *)lender->work + skipped
               : NULL;
}

void tl_return_workspace(void *address, size_t bytes, int ordinal, void *stream, void *user) {
    (void)bytes, (void)ordinal, (void)user;
    if (!tl_takes_workspace(lender))
        tl_driver()->cuMemFreeAsync((CUdeviceptr)address, stream);
}

/* Programs often ask before they allocate the matrix. */
size_t tl_workspace_to_ask(const solver_request *r, size_t most, CUstream stream) {
    size_t bytes = most -= ALIGNMENT;
    int status = tl_size_request(r, &bytes, stream);
    if (!status && bytes > MODEST_BYTES) {
        const size_t spare =
            spare_bytes((size_t)(r->n * r->lda * element_size((element)tl_precision_of(r))));
        if (bytes > spare) {
            most = bytes = spare > MODEST_BYTES ? spare : MODEST_BYTES;
            status = tl_size_request(r, &bytes, stream);
        }
    }
    return status || !bytes || bytes > most ? 0 : bytes + ALIGNMENT;
}
