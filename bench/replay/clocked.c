#include "clocked.h"

#include "core/card.h"
#include "host/kernels.h"
#include "sim/device.h"
#include "support.h"

#include <stdlib.h>
#include <sys/mman.h>

const backend *real_sim_backend(void) __asm__("__real_tl_sim_backend");
const backend *clocked_backend(void) __asm__("__wrap_tl_sim_backend");

/* Copies up to this size are really made, so that the check of each pair of devices passes. */
enum { MOST_BLOCKS = 128, LARGEST_REAL_COPY = 2048 };

static struct block {
    char *data;
    int64_t bytes;
    memory_kind kind;
    int ordinal;
} blocks[MOST_BLOCKS];

static clock_reading host;

void clocked_start(link_model links) {
    host = (clock_reading){0};
    timeline_start(links);
}

clock_reading clocked_read(void) {
    return host;
}

static void spend(double seconds) {
    host.seconds += seconds;
    host.submitting += seconds;
}

static void describe(int ordinal, card *description) {
    (void)ordinal;
    *description = tl_h100;
}

static int memory(size_t *available, size_t *total) {
    *available = *total = (size_t)tl_h100.memory;
    return 0;
}

static struct block *block_with(const void *address) {
    for (struct block *b = blocks; b < blocks + MOST_BLOCKS; b++)
        if (address ? (uintptr_t)address - (uintptr_t)b->data < (uintptr_t)b->bytes : !b->data)
            return b;
    return NULL;
}

static memory_kind locate(const void *address, int *ordinal) {
    const struct block *b = address ? block_with(address) : NULL;
    if (b)
        *ordinal = b->ordinal;
    return b ? b->kind : MEMORY_PAGEABLE;
}

/* Pages that are never touched take no memory. */
static int allocate_block(memory_kind kind, int64_t bytes, void **address) {
    struct block *b = block_with(NULL);
    *address = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!b || *address == MAP_FAILED)
        die("no addresses are left for a device's memory");
    *b = (struct block){*address, bytes, kind, tl_sim_current()};
    return 0;
}

static int allocate_mapped(int64_t bytes, void **address) {
    return allocate_block(MEMORY_DEVICE, bytes, address);
}

static void release_mapped(void *address) {
    struct block *b = block_with(address);
    munmap(b->data, (size_t)b->bytes);
    *b = (struct block){0};
}

static void release(memory_kind kind, void *address) {
    (void)kind;
    release_mapped(address);
}

/* A queue is its number, and an event is the task that it follows. */
static int create_number(int64_t value, void **handle) {
    *(int64_t *)(*handle = allocate(1, sizeof value)) = value;
    return 0;
}

static queue_number number_of(const void *queue) {
    return (queue_number) * (const int64_t *)queue;
}

/* A card's partitions are devices of their own, which share its memory. */
static int queue_create(const queue_style *style, bool urgent, void **queue) {
    const int own = (int)range_length(style->partition);
    const lane where =
        own ? (lane){(int)style->partition.begin / PARTITION_STEP % MAX_DEVICES, own, urgent}
            : (lane){tl_sim_current(), tl_h100.multiprocessors, urgent};
    return create_number(timeline_queue(where), queue);
}

/* The library reads only a diagonal so, to look for zeros. It finds none. */
static int copy_now(view to, view from) {
    (void)from;
    for (int64_t line = 0; line < view_lines(to); line++)
        memset(to.data + line * view_pitch(to), 1, (size_t)view_line_bytes(to));
    spend(measured_costs[COST_COPY].launch + measured_costs[COST_COPY].latency);
    return 0;
}

static int launch(void *library, void *queue, const task *work, scratch space) {
    (void)library, (void)space;
    const footprint uses = tl_footprint(work);
    const demand_of_task needs = demand_of(work);
    const bool moves = work->kernel == KERNEL_COPY || work->kernel == KERNEL_GATHER;
    double remote[MAX_DEVICES] = {0};
    int ordinal = 0;
    for (int i = 0; i < (work->kernel == KERNEL_GATHER ? MOST_READ : moves); i++)
        if (!view_is_empty(uses.read[i]) && locate(uses.read[i].data, &ordinal) == MEMORY_DEVICE &&
            ordinal != tl_sim_current())
            remote[ordinal] += (double)view_bytes(uses.read[i]);
    if (moves && needs.amount <= LARGEST_REAL_COPY)
        tl_host_run(work);
    spend(seconds_for_task + measured_costs[needs.kind].launch);
    host.tasks++;
    timeline_submit(number_of(queue), host.seconds, needs, remote);
    return 0;
}

static void await(task_id t) {
    host.seconds = fmax(host.seconds, timeline_run(t, INFINITY));
}

static void queue_drain(void *queue) {
    await(timeline_last(number_of(queue)));
}

static int queue_lend(void *queue, void **handle) {
    *handle = queue;
    return 0;
}

static int event_create(int flags, void **event) {
    (void)flags;
    return create_number(0, event);
}

static int event_record(void *event, void *queue) {
    spend(seconds_for_event);
    *(task_id *)event = timeline_last(number_of(queue));
    return 0;
}

static int event_wait(void *event, void *queue) {
    spend(seconds_for_event);
    timeline_wait(number_of(queue), *(task_id *)event);
    return 0;
}

static int event_query(void *event, bool *done) {
    spend(seconds_for_event);
    *done = timeline_run(*(task_id *)event, host.seconds) <= host.seconds;
    return 0;
}

static int event_synchronize(void *event) {
    await(*(task_id *)event);
    return 0;
}

const backend *clocked_backend(void) {
    static backend table;
    table = *real_sim_backend();
    table.slot_bytes = 16 << 20;
    table.describe = describe;
    table.locate = locate;
    table.memory = memory;
    table.allocate = allocate_block;
    table.release = release;
    table.allocate_mapped = allocate_mapped;
    table.release_mapped = release_mapped;
    table.copy_now = copy_now;
    table.launch = launch;
    table.queue_create = queue_create;
    table.queue_drain = queue_drain;
    table.queue_destroy = table.event_destroy = free;
    table.queue_lend = queue_lend;
    table.event_create = event_create;
    table.event_record = event_record;
    table.event_wait = event_wait;
    table.event_query = event_query;
    table.event_synchronize = event_synchronize;
    return &table;
}
