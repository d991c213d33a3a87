#include "driver/run.h"

#include "blas/arithmetic.h"
#include "core/tuning.h"
#include "driver/report.h"
#include "runtime/peers.h"

#include <inttypes.h>

typedef struct {
    const request *request;
    matrix operands[MOST_OPERANDS];
    device_set devices;
    allocation ordered; /* an asynchronous job's workspace */
    allocation kept;    /* the device's own workspace, while the job's is from a pool */
} run;

static int plan_within(job *j, run *r, int64_t budget) {
    j->plan = (plan){.devices = r->devices.count};
    j->reserved = 0;
    j->plan.bytes = r->request->algorithm->plan(j, r->operands, r->request->arguments, budget);
    if (j->plan.bytes <= max64(budget, 0)) {
        r->devices.count = j->plan.devices;
        return 0;
    }
    return tl_fail(TILE_ERROR_MEMORY,
                   "%" PRId64 " bytes of device memory are too few for n = %" PRId64
                   "; see TILE_DEVICE_MEMORY",
                   max64(budget, 0), r->operands[0].shape.rows);
}

static int open_devices(job *j, const device_set *t) {
    const graph *g = &j->graph;
    int events = (g->sync == SYNC_BLOCK ? EVENT_BLOCKING : 0) | (g->trace ? EVENT_TIMED : 0),
        status = 0;
    for (int d = 0; d < t->count && !status; d++)
        status = tl_worker_open(t->workers[d], g->selection, &j->settings->style, events);
    return status;
}

static bool maps_workspace(const job *j) {
    return j->plan.devices > 1 && !j->plan.exported && !j->settings->allocator.allocate;
}

static bool kept_workspace_serves(const job *j, const device_set *t, int64_t room) {
    for (int d = 0; d < t->count; d++) {
        const allocation *kept = &t->workers[d]->workspace;
        if (kept->bytes < j->plan.bytes || kept->bytes > room ||
            (kept->mapped ? j->plan.exported : maps_workspace(j)))
            return false;
    }
    return !j->settings->allocator.allocate;
}

/* Returns whether the workspace should come from a pool, and raises the pool's limit if so.
 * Emulation's is too large to hold between calls, and too slow to map for each. */
static bool offer_pool(const job *j, const device_set *t) {
    const worker *w = t->workers[0];
    const int64_t limit = w->card.memory / KEPT_SHARE;
    if (!tl_plans_emulation(j) || t->count > 1 || j->plan.exported || j->plan.bytes > limit ||
        j->settings->allocator.allocate || j->settings->device_memory != AUTOMATIC ||
        tl_select(j->graph.selection, w->backend, w->ordinal))
        return false;
    w->backend->limit_pool(w->library, limit);
    return true;
}

static int allocate_workspace(job *j, const device_set *t, bool pooled) {
    for (int d = 0; d < t->count && j->plan.bytes; d++) {
        allocation block = {NULL, j->plan.bytes, j->settings->allocator, pooled, maps_workspace(j)};
        int status = tl_allocate(t->workers[d], j->graph.selection, &block);
        if (status)
            return status;
        t->workers[d]->workspace = block;
        t->workers[d]->counts->workspace_bytes = block.bytes;
    }
    return 0;
}

/* What to ask for after a refusal: half as much, but no less than native arithmetic would try next.
 */
static int64_t after_refusal(job *j, run r) {
    const settings *asked = j->settings;
    const plan refused = j->plan;
    const bool emulates = tl_plans_emulation(j);
    settings native = *asked;
    native.math = MATH_NATIVE;
    j->settings = &native;
    int64_t limit = unlimited;
    while (emulates && !plan_within(j, &r, limit) && j->plan.bytes >= refused.bytes)
        limit = j->plan.bytes / 2;
    const int64_t next = j->plan.bytes < refused.bytes ? j->plan.bytes : 0;
    j->settings = asked;
    j->plan = refused;
    return max64(refused.bytes / 2, next);
}

static void restore_kept_workspace(run *r) {
    worker *w = r->devices.workers[0];
    w->workspace = r->kept;
    w->counts->workspace_bytes = r->kept.bytes;
    r->kept = (allocation){0};
}

/* Plans anew for the memory that can be had, asking for less after each refusal. */
static int find_workspace(job *j, run *r, int64_t room) {
    if (!j->plan.bytes || kept_workspace_serves(j, &r->devices, room))
        return 0;
    if (offer_pool(j, &r->devices)) {
        r->kept = r->devices.workers[0]->workspace;
        if (!allocate_workspace(j, &r->devices, true))
            return 0;
        r->kept = (allocation){0};
    }
    for (int64_t limit = unlimited;; limit = after_refusal(j, *r)) {
        int status = tl_budget_on_cards(&r->devices, j->graph.selection, j->settings, &room);
        if (!status && j->plan.bytes > min64(room, limit))
            status = plan_within(j, r, min64(room, limit));
        if (status || (status = allocate_workspace(j, &r->devices, false)) != TILE_ERROR_MEMORY)
            return status;
    }
}

/* Allocates the workspace in stream order, so that a captured graph owns what it uses. */
static int allocate_in_order(job *j, run *r, void *queue, int64_t room) {
    worker *w = r->devices.workers[0];
    /* The plan must not depend on what an earlier call left, so that has to go. */
    if (j->plan.bytes && j->plan.bytes > room - w->counts->workspace_bytes)
        return tl_fail(TILE_ERROR_MEMORY, "another call's workspace fills TILE_DEVICE_MEMORY");
    r->ordered = (allocation){.bytes = j->plan.bytes, .source = j->settings->allocator};
    return j->plan.bytes ? tl_allocate_in_order(w, j->graph.selection, queue, &r->ordered) : 0;
}

/* Allocates in stream order, and replans with less while emulation's workspace is refused. */
static int find_ordered_workspace(job *j, run *r, void *queue, int64_t room) {
    offer_pool(j, &r->devices);
    int status = allocate_in_order(j, r, queue, room);
    while (status == TILE_ERROR_MEMORY && tl_plans_emulation(j) && j->plan.bytes &&
           !plan_within(j, r, after_refusal(j, *r)))
        status = allocate_in_order(j, r, queue, room);
    return status;
}

/* Finds the plan that such refusals would end on, if no more than `*size` bytes could be had. */
static int size_ordered_workspace(job *j, run *r, size_t *size) {
    int status = plan_within(j, r, tl_budget_under_cap(&r->devices, j->settings));
    while (!status && (size_t)j->plan.bytes > *size && tl_plans_emulation(j))
        status = plan_within(j, r, after_refusal(j, *r));
    if (!status)
        *size = (size_t)j->plan.bytes;
    return status;
}

static int prepare(const call *c, job *j, run *r) {
    int64_t room = tl_budget_under_cap(&r->devices, j->settings);
    int status = plan_within(j, r, room);
    if (status || (status = open_devices(j, &r->devices)))
        return status;
    return c->order ? find_ordered_workspace(j, r, c->order->queue, room)
                    : find_workspace(j, r, room);
}

/* Orders the job after the caller's queue, or the default queue of the device with its array. */
static void follow_caller(const call *c, job *j, const run *r) {
    void *queue = c->order ? c->order->queue : r->devices.workers[0]->backend->default_queue;
    int holder = c->order ? 0 : NO_DEVICE;
    for (int i = 0; i < MOST_OPERANDS && holder == NO_DEVICE && queue; i++)
        holder = r->operands[i].owner == OF_CALLER ? r->operands[i].device : NO_DEVICE;
    if (holder != NO_DEVICE && j->plan.serial && !c->order)
        j->graph.only_queue = queue;
    else if (holder != NO_DEVICE)
        tl_graph_follow(&j->graph, holder, queue);
}

static int end(const call *c, job *j, run *r) {
    graph *g = &j->graph;
    if (c->order) {
        tl_graph_join(g, c->order->queue);
        tl_graph_check(g,
                       tl_free_in_order(g->workers[0], g->selection, c->order->queue, &r->ordered));
    }
    int status = tl_graph_finish(g);
    for (int d = 0; d < g->devices && status && !c->order; d++)
        tl_worker_drain(g->workers[d], g->selection);
    if (status && g->only_queue)
        g->workers[0]->backend->queue_drain(g->only_queue);
    for (int d = 0; d < g->devices; d++)
        if (status || g->workers[d]->workspace.pooled ||
            g->workers[d]->workspace.bytes > g->workers[d]->largest_kept)
            tl_free_workspace(g->workers[d], g->selection);
    if (r->kept.data)
        restore_kept_workspace(r);
    tl_trace_finish(g->trace);
    tl_free_host_workspace(j);
    return status;
}

int tl_run_on_devices(const call *c, const request *asked, device_set t, selection *current,
                      job *j) {
    run r = {asked, .devices = t};
    for (int i = 0; i < MOST_OPERANDS; i++) {
        r.operands[i] = tl_matrix_of(asked->operands[i], &t);
        r.operands[i].device = c->order ? 0 : r.operands[i].device;
    }
    *j = (job){.settings = &c->settings,
               .card = &t.workers[0]->card,
               .tuning = &t.workers[0]->tuning,
               .slot_bytes = t.workers[0]->backend->slot_bytes,
               .rates = r.devices.rates};
    graph *g = &j->graph;
    g->selection = current;
    g->asynchronous = c->order != NULL;
    g->peer_copies = c->settings.peer_copies;
    if (c->order && c->order->size)
        return size_ordered_workspace(j, &r, c->order->size);
    if (c->order) {
        j->async_info = c->order->info;
        j->info_offset = asked->info_offset;
    } else {
        j->staging = &c->context->staging;
        g->sync = c->settings.sync;
        g->trace = tl_trace_start(c->settings.trace);
    }
    tl_graph_check(g, prepare(c, j, &r));
    for (; g->devices < r.devices.count; g->devices++) {
        g->workers[g->devices] = t.workers[g->devices];
        j->workspace[g->devices] =
            c->order ? r.ordered.data : t.workers[g->devices]->workspace.data;
    }
    if (!g->status) {
        tl_restart_workspace(j);
        tl_graph_start(g);
        j->mapped = maps_workspace(j);
        if (g->devices > 1 && g->peer_copies && j->plan.bytes >= PEER_CHECK_BYTES)
            tl_check_peers(j->staging, g, j->workspace, j->mapped);
        follow_caller(c, j, &r);
    }
    if (!g->status)
        asked->algorithm->run(j, r.operands, asked->arguments);
    tl_settle_guards(j);
    if (c->reported)
        tl_report_job(j);
    return end(c, j, &r);
}

int tl_run_on_host(const call *c, const request *r, job *j) {
    matrix operands[MOST_OPERANDS];
    for (int i = 0; i < MOST_OPERANDS; i++)
        operands[i] = tl_matrix_of(r->operands[i], NULL);
    j->settings = &c->settings;
    j->tuning = j->tuning ? j->tuning : &tl_hopper_tuning;
    int64_t bytes = j->resuming ? tl_buffer(j, BUFFERS) + BULK_QUEUES * j->plan.transient.tile
                                : r->algorithm->plan(j, operands, r->arguments, unlimited);
    fenv_t callers_arithmetic;
    /* With no workspace the host only calls LAPACK, which may trap as it would for the caller. */
    if (bytes) {
        feholdexcept(&callers_arithmetic);
        j->workspace[0] = tl_host_workspace(j, bytes);
    }
    j->reserved = 0;
    if (!j->graph.status)
        r->algorithm->run(j, operands, r->arguments);
    if (bytes)
        fesetenv(&callers_arithmetic);
    tl_free_host_workspace(j);
    return j->graph.status;
}
