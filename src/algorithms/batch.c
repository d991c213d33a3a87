#include "algorithms/batch.h"

#include "core/arena.h"
#include "core/tuning.h"
#include "host/kernels.h"

#include <math.h>
#include <string.h>

/* A chunk uses one slot both ways. Two chunks and the kernels' scratch must fit the budget. */
enum { CHUNKS_IN_FLIGHT = 2 * SLOTS, CHUNK_SHARE = 4 };

static view list_of(const task *batch, int operand) {
    return view_of_bytes((void *)batch->apart[operand].list,
                         batch->count * (int64_t)sizeof(char *));
}

static task within_reach(const batch_run *run, arena *memory) {
    const task *batch = &run->batch;
    task reachable = *batch;
    for (int i = 0; i < 2; i++)
        if (run->list_apart[i])
            reachable.apart[i].list = (void *)arena_bytes(memory, view_bytes(list_of(batch, i)));
    if (run->info_apart)
        reachable.info.data = arena_bytes(memory, view_bytes(batch->info));
    return reachable;
}

/* One queue takes it all, since dependencies see only a batch's first matrix. */
static void run_in_place(job *j, const batch_run *run) {
    const task *batch = &run->batch;
    task reachable = within_reach(run, &(arena){tl_workspace_at(j, 0, j->reserved), 0});
    j->spoiled = true;
    for (int i = 0; i < 2; i++)
        if (run->list_apart[i])
            tl_submit_copy(&j->graph, 0, QUEUE_BULK, list_of(&reachable, i), list_of(batch, i));
    tl_submit(&j->graph, 0, QUEUE_BULK, &reachable);
    if (run->info_apart)
        tl_submit_copy(&j->graph, 0, QUEUE_BULK, batch->info, reachable.info);
}

/* The batch packed into one block: what is only read, then the results, then the infos. */
static task packed(const task *batch, arena *memory) {
    task copy = *batch;
    view *operands[] = {&copy.out, &copy.in[0]};
    for (int i = 1; i >= 0; i--) {
        int64_t bytes = view_bytes(*operands[i]);
        *operands[i] = view_over(arena_bytes(memory, batch->count * bytes), *operands[i], 1);
        copy.apart[i] = (spacing){bytes, NULL};
    }
    copy.info.data = batch->info.data ? arena_bytes(memory, view_bytes(batch->info)) : NULL;
    return copy;
}

/* Short batches are still cut up, so that the copies overlap. */
static int64_t chunk_for(const task *batch, int64_t bytes) {
    int64_t each = view_bytes(batch->out) + view_bytes(batch->in[0]) + (int64_t)sizeof(int);
    int64_t wanted = max64(ceil_div(batch->count, CHUNKS_IN_FLIGHT), SMALLEST_CHUNK_BYTES / each);
    return min64(min64(wanted, batch->count), max64(0, bytes - 3 * (int64_t)ALIGNMENT) / each);
}

static int64_t chunk_bytes(const task *batch, int64_t chunk) {
    arena sizes = {0};
    task first = task_from(*batch, 0, chunk);
    packed(&first, &sizes);
    return sizes.used;
}

static void copy_operand(job *j, const task *to, const task *from, int operand) {
    task copy = {.out = operand ? to->in[0] : to->out,
                 .in = {operand ? from->in[0] : from->out},
                 .count = to->count,
                 .apart = {to->apart[operand], from->apart[operand]}};
    bool triangle = operand || to->kernel == KERNEL_POTRF_BATCH;
    tl_host_copy_batch(j->staging->copier, &copy, triangle ? 0 : copy.out.cols);
}

typedef struct {
    task own, staged;
    ticket arrival;
} chunk_in_flight;

static chunk_in_flight start_chunk(job *j, task own, int64_t index) {
    graph *g = &j->graph;
    int device = (int)(index % g->devices), buffer_index = (int)(index / g->devices % BULK_QUEUES);
    queue_id queue = (queue_id)(QUEUE_BULK + buffer_index);
    arena slot = {tl_slot(j->staging, g, index % CHUNKS_IN_FLIGHT), 0};
    arena buffer = {tl_workspace_at(j, device, tl_buffer(j, buffer_index)), 0};
    if (!slot.block)
        return (chunk_in_flight){0};
    task staged = packed(&own, &slot), work = packed(&own, &buffer);
    copy_operand(j, &staged, &own, 0);
    copy_operand(j, &staged, &own, 1);
    int64_t results = slot.used - (staged.out.data - slot.block);
    tl_submit_copy(g, device, queue, view_of_bytes(buffer.block, slot.used),
                   view_of_bytes(slot.block, slot.used));
    tl_submit(g, device, queue, &work);
    tl_count(g->workers[device], TILE_COUNT_BYTES_LOADED, slot.used);
    tl_count(g->workers[device], TILE_COUNT_BYTES_STORED, results);
    return (chunk_in_flight){own, staged,
                             tl_submit_copy(g, device, queue,
                                            view_of_bytes(staged.out.data, results),
                                            view_of_bytes(work.out.data, results))};
}

static void run_staged(job *j, const task *batch, int64_t chunk) {
    chunk_in_flight chunks[CHUNKS_IN_FLIGHT] = {0};
    int64_t started = 0, finished = 0;
    while (j->done.operations < batch->count && !j->graph.status) {
        int64_t first = started * chunk;
        if (first < batch->count && started - finished < CHUNKS_IN_FLIGHT) {
            chunks[started % CHUNKS_IN_FLIGHT] = start_chunk(
                j, task_from(*batch, first, min64(chunk, batch->count - first)), started);
            started++;
            continue;
        }
        const chunk_in_flight *oldest = &chunks[finished++ % CHUNKS_IN_FLIGHT];
        if (!tl_await(&j->graph, oldest->arrival))
            break;
        copy_operand(j, &oldest->own, &oldest->staged, 0);
        if (oldest->own.info.data && oldest->staged.info.data)
            memcpy(oldest->own.info.data, oldest->staged.info.data,
                   (size_t)view_bytes(oldest->own.info));
        j->done.operations += oldest->own.count;
    }
}

static view shape_of(const task *batch) {
    return batch->kernel == KERNEL_POTRS_BATCH ? batch->in[0] : batch->out;
}

int64_t tl_order_of_batch(const task *batch) {
    int64_t n = shape_of(batch).rows;
    return n ? (int64_t)((double)(n + BATCH_OVERHEAD_ORDER) * cbrt((double)batch->count)) : 0;
}

static int64_t plan_batch(job *j, const matrix m[], void *argument, int64_t budget) {
    batch_run *run = argument;
    const task *batch = &run->batch;
    if (!j->plan.devices)
        return 0;
    arena sizes = {0};
    /* The kernels keep counters for as many matrices at a time as the scratch holds. */
    tl_plan_scratch(j, max64(1, shape_of(batch).rows), LARGEST_SCRATCH, budget);
    if (is_on_device(m[0].place)) {
        j->plan.devices = 1;
        j->plan.serial = true;
        within_reach(run, &sizes);
        return j->reserved + sizes.used;
    }
    run->chunk = chunk_for(batch, min64(j->slot_bytes, budget / CHUNK_SHARE));
    j->plan.devices =
        (int)min64(j->plan.devices, run->chunk ? ceil_div(batch->count, run->chunk) : 1);
    j->plan.transient.buffer = chunk_bytes(batch, run->chunk);
    return run->chunk ? j->reserved + BULK_QUEUES * j->plan.transient.buffer : 0;
}

static void run_batch(job *j, const matrix m[], void *argument) {
    batch_run *run = argument;
    task rest = task_from(run->batch, j->done.operations, run->batch.count - j->done.operations);
    if (view_is_empty(rest.out)) /* matrices of order 0 have only their infos */
        tl_submit(&j->graph, 0, QUEUE_BULK, &(task){KERNEL_ZERO, .out = rest.info});
    else if (!j->graph.devices)
        tl_host_run(&rest);
    else if (is_on_device(m[0].place))
        run_in_place(j, run);
    else if (run->chunk)
        run_staged(j, &rest, run->chunk);
    if (!j->graph.devices)
        run->chunk = run->batch.count;
}

static const char *why_host_takes_batch(const settings *s, const matrix m[]) {
    return m[0].shape.rows < (s->min_n == AUTOMATIC ? CROSSOVER : s->min_n)
               ? "the batch has less work than a matrix of order TILE_MIN_N"
               : NULL;
}

const algorithm tl_batch_algorithm = {plan_batch, run_batch, why_host_takes_batch};
