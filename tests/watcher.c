#include "watcher.h"

#include "core/error.h"
#include "core/residues.h"
#include "happens_before.h"
#include "host/copy.h"
#include "sim/device.h"
#include "sim/queue.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Small enough that a panel of a test matrix moves in several pieces. */
enum { SLOT_BYTES = 16 << 10, MOST_BLOCKS = 64 };

const backend *real_sim_backend(void) __asm__("__real_tl_sim_backend");
const backend *watched_sim_backend(void) __asm__("__wrap_tl_sim_backend");
void real_host_copy(copier *c, view to, view from, int64_t diagonal) __asm__("__real_tl_host_copy");
void watched_host_copy(copier *c, view to, view from,
                       int64_t diagonal) __asm__("__wrap_tl_host_copy");

/* A queue, or an event with the clock of its latest record. */
typedef struct {
    void *inner;
    int ordinal;
    vector_clock clock;
} watched;

static const backend *sim;
static mischief plan;
static observations seen;
static watched queues[MOST_QUEUES];
static view blocks[MOST_BLOCKS];
static vector_clock host;
static int64_t live;
static bool selection_used;
static _Thread_local bool is_caller;

void watch(mischief new_plan) {
    plan = new_plan;
    seen = (observations){0};
    selection_used = is_caller = true;
}

observations observed(void) {
    return seen;
}

int64_t unfinished_accesses(void) {
    return forget_accesses(&host);
}

int64_t live_objects(void) {
    return live;
}

static bool is_dead(void) {
    return plan.fail_at && plan.failure == FAIL_SILENTLY && seen.calls >= plan.fail_at;
}

/* Counts a call that can fail. Only one that is not `asynchronous` notices a silent death. */
static int trouble(bool asynchronous) {
    seen.calls++;
    bool due = plan.failure == FAIL_ONCE ? seen.calls == plan.fail_at : seen.calls >= plan.fail_at;
    if (!plan.fail_at || !due || (asynchronous && is_dead()))
        return 0;
    return tl_fail(TILE_ERROR_DEVICE, "injected failure");
}

static int current(void) {
    selection_used = true;
    return tl_sim_current();
}

static int select_device(int ordinal) {
    int status = trouble(false);
    seen.selections++;
    seen.idle_selections += !selection_used;
    int before = NO_DEVICE;
    sim->selected(&before);
    seen.idle_selections += ordinal == before;
    selection_used = false;
    return status ? status : sim->select(ordinal);
}

static int selected(int *ordinal) {
    int status = trouble(false);
    return status ? status : sim->selected(ordinal);
}

static bool reach(int peer) {
    return peer == current() || !plan.no_peers;
}

static int memory(size_t *available, size_t *total) {
    int status = trouble(false);
    current();
    return status ? status : sim->memory(available, total);
}

static view *block_at(const void *address) {
    for (view *block = blocks; block < blocks + MOST_BLOCKS; block++)
        if (block->data == address)
            return block;
    die("an unknown block, or more than %d", MOST_BLOCKS);
}

static int allocate_block(memory_kind kind, int64_t bytes, void **address) {
    int status = trouble(false);
    current();
    if (kind == MEMORY_PINNED ? plan.refuse_pinning
                              : plan.largest_allocation && bytes > plan.largest_allocation)
        return tl_fail(TILE_ERROR_MEMORY, "injected refusal");
    if (status || (status = sim->allocate(kind, bytes, address)))
        return status;
    memset(*address, 0xff, (size_t)bytes); /* NaN, should anything read it unwritten */
    *block_at(NULL) = view_of_bytes(*address, bytes);
    live++;
    return 0;
}

static access_range all_of(view v, bool writes) {
    return (access_range){v, v.cols, writes};
}

static void retire_block(void *address, const vector_clock *now) {
    view *block = block_at(address);
    seen.races += races_with(all_of(*block, true), now);
    block->data = NULL;
    live--;
    current();
}

static void release(memory_kind kind, void *address) {
    retire_block(address, &host);
    sim->release(kind, address);
}

static int pin(void *address, int64_t bytes) {
    int status =
        plan.refuse_pinning ? tl_fail(TILE_ERROR_MEMORY, "injected refusal") : trouble(false);
    current();
    if (status)
        return status;
    *block_at(NULL) = view_of_bytes(address, bytes);
    live++;
    return 0;
}

static void unpin(void *address) {
    retire_block(address, &host);
}

static int allocate_in_order(void *library, void *queue, int64_t bytes, void **address) {
    (void)library, (void)queue;
    return allocate_block(MEMORY_DEVICE, bytes, address);
}

static int release_in_order(void *queue, void *address) {
    watched *q = queue;
    clock_merge(&q->clock, &host);
    retire_block(address, &q->clock);
    return sim->release_in_order(q->inner, address);
}

static int library_open(void **library) {
    int status = trouble(false);
    current();
    live += !status;
    return status ? status : sim->library_open(library);
}

static void library_close(void *library) {
    current();
    live--;
    sim->library_close(library);
}

static void note(watched *q, view v, bool writes, int planes, int64_t plane) {
    for (int i = 0; i < planes && !view_is_empty(v); i++, v.data += plane) {
        int id = (int)(q - queues);
        seen.races += races_with(all_of(v, writes), &q->clock);
        record_access(all_of(v, writes), id, q->clock.of[id]);
    }
}

/* A task's footprint shows only the first plane of its residues, and this adds the others. */
static void note_residues(watched *q, const split_rows *rows, bool writes, int moduli,
                          int64_t panel) {
    note(q, rows->residues, writes, moduli * planes_of_modulus(rows->values.type) + (panel > 0),
         rows->plane);
}

static void check_reach(const task *work, view v) {
    int ordinal = 0;
    if (view_is_empty(v) || sim->locate(v.data, &ordinal) != MEMORY_DEVICE || ordinal == current())
        return;
    seen.peer_copies++;
    seen.violations += work->kernel != KERNEL_COPY || plan.no_peers;
}

static void nap(void *microseconds) {
    usleep(*(const unsigned *)microseconds);
}

static int launch(void *library, void *queue, const task *work, scratch space) {
    static unsigned naps[] = {20, 100, 1000};
    watched *q = queue;
    int status = trouble(true);
    if (status || is_dead())
        return status;
    seen.launches++;
    seen.violations += q->ordinal != current();
    clock_merge(&q->clock, &host);
    q->clock.of[q - queues]++;
    const footprint uses = tl_footprint(work);
    for (int i = 0; i < MOST_WRITTEN + MOST_READ; i++) {
        const view v = i < MOST_WRITTEN ? uses.written[i] : uses.read[i - MOST_WRITTEN];
        note(q, v, i < MOST_WRITTEN, 1, 0);
        check_reach(work, v);
    }
    note(q, view_of_bytes(space.data, space.bytes), true, 1, 0);
    if (work->kernel == KERNEL_SPLIT)
        note_residues(q, &work->split.a, true, work->split.moduli, work->split.panel);
    for (int side = 0; side < 2 && work->kernel == KERNEL_EMULATE; side++)
        note_residues(q, side ? &work->emulate.b : &work->emulate.a, false, work->emulate.moduli,
                      work->emulate.panel);
    uint64_t luck = plan.delay_seed ? scramble(plan.delay_seed++) % 24 : 24;
    if (luck < 3)
        tl_sim_call(q->inner, nap, &naps[luck]);
    return sim->launch(library, q->inner, work, space);
}

void watched_host_copy(copier *c, view to, view from, int64_t diagonal) {
    if (is_caller)
        seen.races += races_with((access_range){to, diagonal, true}, &host) +
                      races_with((access_range){from, diagonal, false}, &host);
    real_host_copy(c, to, from, diagonal);
}

static int queue_create(const queue_style *style, bool urgent, void **queue) {
    watched *q = queues;
    while (q->inner)
        if (++q == queues + MOST_QUEUES)
            die("more than %d queues", MOST_QUEUES);
    q->ordinal = current();
    int status = trouble(false);
    if (status || (status = sim->queue_create(style, urgent, &q->inner)))
        return status;
    *queue = q;
    live++;
    return 0;
}

static void learn(const watched *ended) {
    clock_merge(&host, &ended->clock);
    forget_accesses(&host);
}

static void queue_drain(void *queue) {
    seen.host_waits++;
    current();
    sim->queue_drain(((watched *)queue)->inner);
    learn(queue);
}

static void queue_destroy(void *queue) {
    watched *q = queue;
    sim->queue_destroy(q->inner);
    q->inner = NULL;
    live--;
}

static int queue_lend(void *queue, void **handle) {
    int status = trouble(false);
    queue_drain(queue);
    *handle = NULL;
    return status;
}

static int event_create(int flags, void **event) {
    int status = trouble(false);
    if (status)
        return status;
    watched *e = *event = allocate(1, sizeof *e);
    e->ordinal = current();
    live++;
    return sim->event_create(flags, &e->inner);
}

static void event_destroy(void *event) {
    sim->event_destroy(((watched *)event)->inner);
    free(event);
    live--;
}

static int event_record(void *event, void *queue) {
    watched *e = event, *q = queue;
    int status = trouble(true);
    if (status)
        return status;
    seen.violations += e->ordinal != q->ordinal || q->ordinal != current();
    e->clock = q->clock;
    return sim->event_record(e->inner, q->inner);
}

static int event_wait(void *event, void *queue) {
    watched *e = event, *q = queue;
    int status = trouble(true);
    if (status)
        return status;
    /* An omitted wait is kept from the clocks alone, so that the run itself stays sound. */
    if (++seen.waits != plan.omit_wait)
        clock_merge(&q->clock, &e->clock);
    return sim->event_wait(e->inner, q->inner);
}

/* "Not yet" unless tasks are delayed at random, which keeps the sequence of calls the same. */
static int event_query(void *event, bool *done) {
    int status = trouble(false);
    *done = false;
    if (!status && plan.delay_seed)
        status = sim->event_query(((watched *)event)->inner, done);
    if (*done)
        learn(event);
    return status;
}

static int event_synchronize(void *event) {
    int status = trouble(false);
    seen.host_waits++;
    if (status)
        return status;
    learn(event);
    return sim->event_synchronize(((watched *)event)->inner);
}

static int event_elapsed(void *from, void *to, double *seconds) {
    int status = trouble(false);
    return status ? status
                  : sim->event_elapsed(((watched *)from)->inner, ((watched *)to)->inner, seconds);
}

const backend *watched_sim_backend(void) {
    static backend table;
    if (sim)
        return &table;
    sim = real_sim_backend();
    table = *sim;
    table.slot_bytes = SLOT_BYTES;
    table.selected = selected;
    table.select = select_device;
    table.reach = reach;
    table.memory = memory;
    table.allocate = allocate_block;
    table.release = release;
    table.pin = pin;
    table.unpin = unpin;
    table.allocate_in_order = allocate_in_order;
    table.release_in_order = release_in_order;
    table.library_open = library_open;
    table.library_close = library_close;
    table.launch = launch;
    table.queue_create = queue_create;
    table.queue_drain = queue_drain;
    table.queue_destroy = queue_destroy;
    table.queue_lend = queue_lend;
    table.event_create = event_create;
    table.event_destroy = event_destroy;
    table.event_record = event_record;
    table.event_wait = event_wait;
    table.event_query = event_query;
    table.event_synchronize = event_synchronize;
    table.event_elapsed = event_elapsed;
    return &table;
}
