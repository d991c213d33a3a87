/* Simulated devices: their own memory, a thread for each queue, and OpenBLAS kernels. They let the
 * algorithms and the runtime be tested without a GPU. */
#include "core/backend.h"
#include "core/arena.h"
#include "core/error.h"
#include "host/kernels.h"
#include "sim/device.h"
#include "sim/queue.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static const int64_t capacity = INT64_C(2) << 30;

/* Sits in front of each allocation, so that an address can be traced to its device. */
typedef struct block {
    struct block *next;
    int64_t bytes;
    memory_kind kind;
    int ordinal;
} block;

static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;
static block *_Atomic blocks;

static int list(int ordinals[MAX_DEVICES]) {
    for (int i = 0; i < MAX_DEVICES; i++)
        ordinals[i] = i;
    return MAX_DEVICES;
}

static int name_of(int ordinal, char *name, size_t size) {
    snprintf(name, size, "simulated device %d", ordinal);
    return 0;
}

static memory_kind locate(const void *address, int *ordinal) {
    memory_kind kind = MEMORY_PAGEABLE;
    if (!blocks)
        return kind;
    pthread_mutex_lock(&blocks_lock);
    for (const block *b = blocks; b; b = b->next)
        if ((uintptr_t)address - ((uintptr_t)b + ALIGNMENT) < (uintptr_t)b->bytes) {
            kind = b->kind;
            *ordinal = b->ordinal;
        }
    pthread_mutex_unlock(&blocks_lock);
    return kind;
}

static bool reach(int peer) {
    (void)peer;
    return true;
}

static int64_t bytes_free_on(int ordinal) {
    int64_t bytes = capacity;
    pthread_mutex_lock(&blocks_lock);
    for (const block *b = blocks; b; b = b->next)
        if (b->kind == MEMORY_DEVICE && b->ordinal == ordinal)
            bytes -= b->bytes;
    pthread_mutex_unlock(&blocks_lock);
    return max64(bytes, 0);
}

static void describe(int ordinal, card *description) {
    (void)ordinal;
    description->memory = description->available = capacity;
}

static void measure_available(int ordinal, int64_t *bytes) {
    *bytes = bytes_free_on(ordinal);
}

static int memory(size_t *available, size_t *total) {
    *available = (size_t)bytes_free_on(tl_sim_current());
    *total = (size_t)capacity;
    return 0;
}

static int allocate(memory_kind kind, int64_t bytes, void **address) {
    block *b = NULL;
    if (kind != MEMORY_DEVICE || bytes <= bytes_free_on(tl_sim_current()))
        b = aligned_alloc(ALIGNMENT, (size_t)round_up(ALIGNMENT + bytes, ALIGNMENT));
    if (!b)
        return tl_fail(TILE_ERROR_MEMORY, "simulated device %d is out of memory", tl_sim_current());
    pthread_mutex_lock(&blocks_lock);
    *b = (block){blocks, bytes, kind, tl_sim_current()};
    blocks = b;
    pthread_mutex_unlock(&blocks_lock);
    *address = (char *)b + ALIGNMENT;
    return 0;
}

static void release_block(void *address) {
    block *released = (void *)((char *)address - ALIGNMENT);
    pthread_mutex_lock(&blocks_lock);
    if (blocks == released)
        blocks = released->next;
    for (block *b = blocks; b; b = b->next)
        if (b->next == released)
            b->next = released->next;
    pthread_mutex_unlock(&blocks_lock);
    free(released);
}

static void release(memory_kind kind, void *address) {
    (void)kind;
    tl_sim_current();
    release_block(address);
}

static int allocate_mapped(int64_t bytes, void **address) {
    return allocate(MEMORY_DEVICE, bytes, address);
}

static void release_mapped(void *address) {
    release(MEMORY_DEVICE, address);
}

static int pin(void *address, int64_t bytes) {
    (void)address, (void)bytes;
    tl_sim_current();
    return 0;
}

static void unpin(void *address) {
    (void)address;
    tl_sim_current();
}

static int allocate_in_order(void *library, void *queue, int64_t bytes, void **address) {
    (void)library, (void)queue;
    return allocate(MEMORY_DEVICE, bytes, address);
}

static int release_in_order(void *queue, void *address) {
    return tl_sim_call(queue, release_block, address);
}

static void limit_pool(void *library, int64_t bytes) {
    (void)library, (void)bytes; /* nothing stays */
}

static int copy_now(view to, view from) {
    tl_sim_current();
    tl_host_run(&(task){KERNEL_COPY, .copy = {.to = to, .from = from}});
    return 0;
}

static int library_open(int multiprocessors, void **library) {
    (void)multiprocessors;
    tl_sim_current();
    *library = malloc(1);
    return *library ? 0 : tl_fail(TILE_ERROR_MEMORY, "no host memory for a simulated device");
}

static bool queue_captured(void *queue) {
    (void)queue;
    tl_sim_current();
    return false;
}

/* The caller's code writes simulated memory directly, so the queue must be idle. */
static int queue_lend(void *queue, void **handle) {
    tl_sim_queue_drain(queue);
    *handle = NULL;
    return 0;
}

const backend *tl_sim_backend(void) {
    static const backend table = {
        .prefix = "sim",
        .slot_bytes = 1 << 20,
        .list = list,
        .name = name_of,
        .describe = describe,
        .measure_available = measure_available,
        .locate = locate,
        .selected = tl_sim_selected,
        .select = tl_sim_select,
        .reach = reach,
        .memory = memory,
        .allocate = allocate,
        .release = release,
        .allocate_mapped = allocate_mapped,
        .release_mapped = release_mapped,
        .pin = pin,
        .unpin = unpin,
        .allocate_in_order = allocate_in_order,
        .release_in_order = release_in_order,
        .limit_pool = limit_pool,
        .copy_now = copy_now,
        .library_open = library_open,
        .library_close = free,
        .launch = tl_sim_launch,
        .queue_create = tl_sim_queue_create,
        .queue_drain = tl_sim_queue_drain,
        .queue_destroy = tl_sim_queue_destroy,
        .queue_captured = queue_captured,
        .queue_lend = queue_lend,
        .event_create = tl_sim_event_create,
        .event_destroy = tl_sim_event_destroy,
        .event_record = tl_sim_event_record,
        .event_wait = tl_sim_event_wait,
        .event_query = tl_sim_event_query,
        .event_synchronize = tl_sim_event_synchronize,
        .event_elapsed = tl_sim_event_elapsed,
    };
    return &table;
}
