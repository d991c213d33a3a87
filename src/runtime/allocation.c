#include "runtime/allocation.h"

#include "core/arena.h"
#include "core/error.h"

#include <inttypes.h>

static void give_to_caller(const worker *w, void *queue, const allocation *block) {
    block->source.release(block->data, (size_t)block->bytes, w->ordinal, queue, block->source.user);
}

static int take_from_caller(const worker *w, void *queue, allocation *block) {
    block->data =
        block->source.allocate((size_t)block->bytes, w->ordinal, queue, block->source.user);
    if (!block->data)
        return tl_fail(TILE_ERROR_MEMORY, "the allocator refused %" PRId64 " bytes of memory",
                       block->bytes);
    if ((uintptr_t)block->data % ALIGNMENT == 0)
        return 0;
    give_to_caller(w, queue, block);
    block->data = NULL;
    return tl_fail(TILE_ERROR_CALLBACK, "the allocator gave an address that is no multiple of %d",
                   ALIGNMENT);
}

int tl_allocate(worker *w, selection *s, allocation *block) {
    const backend *b = w->backend;
    void *address = NULL;
    int status = tl_select(s, b, w->ordinal);
    if (!status && block->source.allocate) {
        /* Pools call the default stream NULL. The block's last user may still be running there. */
        status = take_from_caller(w, NULL, block);
        if (!status && b->default_queue)
            b->queue_drain(b->default_queue);
    } else if (!status && block->pooled) {
        status = tl_allocate_in_order(w, s, w->queues[QUEUE_FACTOR], block);
        b->queue_drain(w->queues[QUEUE_FACTOR]);
    } else if (!status) {
        status = block->mapped ? b->allocate_mapped(block->bytes, &address)
                               : b->allocate(MEMORY_DEVICE, block->bytes, &address);
        block->data = status ? NULL : address;
    }
    if (status)
        return status;
    tl_count(w, TILE_COUNT_BYTES_HELD, block->bytes);
    _Atomic int64_t *most = &w->counts->of[TILE_COUNT_BYTES_HELD_AT_MOST];
    *most = max64(*most, w->counts->of[TILE_COUNT_BYTES_HELD]);
    return 0;
}

int tl_allocate_in_order(worker *w, selection *s, void *queue, allocation *block) {
    void *address = NULL;
    int status = tl_select(s, w->backend, w->ordinal);
    if (status || block->source.allocate)
        return status ? status : take_from_caller(w, queue, block);
    status = w->backend->allocate_in_order(w->library, queue, block->bytes, &address);
    block->data = status ? NULL : address;
    return status;
}

void tl_free(worker *w, selection *s, allocation *block) {
    if (!block->data)
        return;
    tl_select(s, w->backend, w->ordinal);
    if (block->source.release)
        give_to_caller(w, NULL, block);
    else if (block->pooled)
        w->backend->release_in_order(w->queues[QUEUE_FACTOR], block->data);
    else if (block->mapped)
        w->backend->release_mapped(block->data);
    else
        w->backend->release(MEMORY_DEVICE, block->data);
    if (block->pooled)
        w->backend->queue_drain(w->queues[QUEUE_FACTOR]);
    tl_count(w, TILE_COUNT_BYTES_HELD, -block->bytes);
    *block = (allocation){0};
}

int tl_free_in_order(worker *w, selection *s, void *queue, allocation *block) {
    if (!block->data)
        return 0;
    tl_select(s, w->backend, w->ordinal);
    if (!block->source.release)
        return w->backend->release_in_order(queue, block->data);
    give_to_caller(w, queue, block);
    return 0;
}

void tl_free_workspace(worker *w, selection *s) {
    if (w->workspace.data)
        w->counts->workspace_bytes = 0;
    tl_free(w, s, &w->workspace);
}
