/* The steps that every rank takes together, whether or not its own devices can start. */
#include "distributed/grid.h"

#include "blas/arithmetic.h"
#include "core/arena.h"
#include "core/tuning.h"
#include "distributed/moves.h"
#include "runtime/transport.h"

#include <string.h>

static void agree_on_width(grid_rank *r, bool has_devices) {
    if (r->width)
        return;
    int64_t automatic = has_devices ? GRID_PANEL_ON_DEVICES : GRID_PANEL_ON_HOST;
    int64_t width = r->tile_size == AUTOMATIC ? automatic : min64(r->tile_size, WIDEST_TILE);
    tl_maximum(&r->comm, &width, 1);
    width = min64(width, r->n);
    r->width = width > r->nb ? round_down(width, r->nb) : width;
}

/* Restarts the workspace with what every routine needs: a diagonal block and the messages. */
static void reserve_for_messages(grid_rank *r) {
    job *j = r->job;
    const int64_t bytes = tl_message_bytes(r);
    tl_restart_workspace(j);
    r->diagonal = tl_reserve_view(j, r->a.entries, r->width, r->width);
    r->channel.buffer = view_of_bytes(tl_workspace_at(j, 0, tl_reserve(j, bytes)), bytes);
}

static void start_plan(grid_rank *r, int64_t budget) {
    job *j = r->job;
    tl_plan_scratch(j, r->n, LARGEST_SCRATCH, budget);
    tl_plan_product_scratch(j, r->a.entries.rows, budget);
    j->plan.scratch[QUEUE_SOLVE] = j->plan.scratch[QUEUE_BULK]; /* a group's own updates */
    reserve_for_messages(r);
}

/* posv gets the memory for both its parts at once, so that it cannot fail between them. */
static int64_t plan_on_grid(job *j, const matrix operands[], void *argument, int64_t budget) {
    grid_rank *r = argument;
    (void)operands;
    r->job = j;
    agree_on_width(r, j->plan.devices);
    j->plan.nb = r->width;
    j->plan.exported = true;
    j->plan.devices = r->factoring ? j->plan.devices : j->plan.devices > 0;
    if (r->factoring)
        tl_plan_packing(j, view_packed(NULL, r->a.entries.type, r->n, r->n), r->width,
                        r->a.entries);
    start_plan(r, budget);
    if (r->inverting)
        return tl_plan_grid_potri(r, budget);
    int64_t factor = r->factoring ? tl_plan_grid_potrf(r, budget) : 0;
    if (factor > budget && tl_job_packs(j)) {
        tl_give_up_packing(j);
        start_plan(r, budget);
        factor = tl_plan_grid_potrf(r, budget);
    }
    reserve_for_messages(r);
    return max64(factor, r->solving ? tl_plan_grid_potrs(r) : 0);
}

/* Cuts the rank's host buffers from `memory`, and returns their bytes. */
static int64_t lay_out_host_memory(grid_rank *r, arena memory) {
    const bool on_devices = r->job->graph.devices;
    const int64_t size = element_size(r->a.entries.type);
    const int64_t transfers = (int64_t)r->comm.places[WHOLE_GRID] * 2 * MOST_MOVES;
    const int64_t columns = on_devices ? ceil_div(r->n, r->width) : 0;
    r->channel.mirror = on_devices ? arena_block(&memory, tl_message_bytes(r)) : r->channel.buffer;
    r->channel.neighbours =
        (void *)arena_bytes(&memory, r->comm.places[WHOLE_GRID] * (int64_t)sizeof(neighbour));
    r->transfers = (void *)arena_bytes(&memory, transfers * (int64_t)sizeof *r->transfers);
    r->pieces = (void *)arena_bytes(&memory, transfers * (int64_t)sizeof *r->pieces);
    r->block_columns = (void *)arena_bytes(&memory, columns * (int64_t)sizeof *r->block_columns);
    r->infos = arena_block(&memory, GRID_PANELS_AHEAD * (int64_t)sizeof(int));
    for (int i = 0; i < 2; i++)
        r->sums[i] = arena_block(&memory, r->width * min64(r->width, r->b.cols.span.end) * size);
    return memory.used;
}

static char *host_memory_for(job *j, int64_t bytes) {
    if (!j->graph.devices)
        return tl_host_workspace(j, bytes);
    bool ready = tl_slot(j->staging, &j->graph, 0) &&
                 tl_host_buffer_ready(&j->staging->messages, &j->graph, bytes);
    return ready ? j->staging->messages.data : NULL;
}

/* Leaks the messages' memory on purpose, since messages that never end may still reach it. */
static void abandon_message_memory(const grid_rank *r) {
    job *j = r->job;
    if (r->comm.route == TRANSPORT_MPI_DEVICE)
        j->graph.workers[0]->workspace = (allocation){0};
    if (j->graph.devices) {
        j->staging->messages = (host_buffer){0};
        j->staging->outbox = (shared_block){0};
    } else {
        j->host_blocks = NULL;
    }
}

static void open_outbox(grid_rank *r) {
    channel *ch = &r->channel;
    const int ranks = r->comm.places[WHOLE_GRID];
    char *shared = NULL;
    memset(ch->neighbours, 0, (size_t)ranks * sizeof *ch->neighbours);
    if (r->comm.route == TRANSPORT_MPI && ranks > 1)
        shared =
            tl_connect_neighbours(&r->comm, ch->neighbours,
                                  r->job->graph.devices ? r->job->staging : NULL, tl_sent_bytes(r));
    ch->outbox = shared ? view_of_bytes(shared, tl_sent_bytes(r)) : ch->mirror;
}

/* The error to report once the work has begun: the transport's, or else the device's. */
static int error_of(int status) {
    return status == TILE_ERROR_COMMUNICATION ? status : TILE_ERROR_DEVICE;
}

/* Waits for this rank's tasks, and returns what all ranks agree on. */
static int agree_on_outcome(grid_rank *r, int info) {
    graph *g = &r->job->graph;
    for (ticket t = g->next - 1; g->devices && t >= g->oldest; t--)
        tl_await(g, t);
    const int own = g->status ? error_of(g->status) : info;
    /* A bystander's error counts only if no rank has the cause. */
    const int cause =
        r->comm.route == TRANSPORT_NCCL ? tl_agree(&r->comm, r->comm.bystander ? 0 : own) : 0;
    return cause < 0 ? cause : tl_agree(&r->comm, own);
}

static void run_routines(grid_rank *r) {
    job *j = r->job;
    if (r->inverting)
        tl_grid_potri(r);
    if (!r->solving || r->factoring)
        r->result = agree_on_outcome(r, r->factoring ? tl_grid_potrf(r) : 0);
    if (r->result || !r->solving)
        return;
    j->plan.devices = j->plan.devices > 0; /* the first solves alone */
    reserve_for_messages(r);
    tl_grid_potrs(r);
    r->result = agree_on_outcome(r, 0);
}

static void run_on_grid(job *j, const matrix operands[], void *argument) {
    grid_rank *r = argument;
    reserve_for_messages(r);
    char *memory = host_memory_for(j, lay_out_host_memory(r, (arena){0}));
    (void)operands;
    if (!memory)
        return;
    lay_out_host_memory(r, (arena){memory, 0});
    r->device = j->graph.devices ? 0 : NO_DEVICE;
    r->channel.comm = &r->comm;
    r->channel.piece = min64(GRID_PIECE_BYTES, r->width * r->width * element_size(ELEMENT_D));
    r->agreed = j->collective = true;
    r->result = tl_agree(&r->comm, 0);
    if (r->result)
        return;
    /* Until now a rank may have been late for good reasons of the program's own. */
    r->comm.timeout = j->settings->timeout;
    r->result = tl_choose_transport(&r->comm, &j->graph, j->settings->transport);
    r->changed = !r->result;
    if (r->result)
        return;
    tl_attach_graph(&r->comm, &j->graph);
    tl_trace_messages(&r->channel);
    open_outbox(r);
    run_routines(r);
    if (r->result < 0)
        tl_stop_queuing(&r->comm);
    tl_attach_graph(&r->comm, NULL);
    if (r->comm.link->broken)
        abandon_message_memory(r);
}

const algorithm tl_grid_algorithm = {plan_on_grid, run_on_grid, NULL};

int tl_grid_result(grid_rank *r, int status) {
    r->job = NULL;
    agree_on_width(r, false);
    if (!r->agreed)
        return tl_agree(&r->comm, status);
    return r->result < 0 ? r->result : tl_agree(&r->comm, status ? error_of(status) : r->result);
}
