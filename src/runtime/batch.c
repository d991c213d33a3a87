#include "runtime/batch.h"

#include <string.h>

/* A chunk uses one slot both ways. Short batches are still cut up, so that the copies overlap. */
enum { CHUNKS_IN_FLIGHT = 2 * SLOTS, SMALLEST_CHUNK_BYTES = 1 << 20 };

static view list_of(const task *batch, int operand) {
    return view_of_bytes((void *)batch->apart[operand].list,
                         batch->count * (int64_t)sizeof(char *));
}

static task within_reach(const task *batch, unreachable apart, carver *memory) {
    task reachable = *batch;
    for (int i = 0; i < 2; i++)
        if (apart.lists[i])
            reachable.apart[i].list = (void *)carve_bytes(memory, view_bytes(list_of(batch, i)));
    if (apart.info)
        reachable.info.data = carve_bytes(memory, view_bytes(batch->info));
    return reachable;
}

int64_t tl_device_batch_spare(const task *batch, unreachable apart) {
    carver sizes = {0};
    within_reach(batch, apart, &sizes);
    return sizes.used;
}

/* One queue takes it all, since dependencies see only a batch's first matrix. */
void tl_run_device_batch(tiled *a, const task *batch, unreachable apart) {
    task reachable = within_reach(batch, apart, &(carver){a->spaces[0].spare, 0});
    for (int i = 0; i < 2; i++)
        if (apart.lists[i])
            tl_submit_copy(&a->graph, 0, QUEUE_BULK, list_of(&reachable, i), list_of(batch, i));
    tl_submit(&a->graph, 0, QUEUE_BULK, &reachable);
    if (apart.info)
        tl_submit_copy(&a->graph, 0, QUEUE_BULK, batch->info, reachable.info);
}

/* The batch packed into one block: what is only read, then the results, then the infos. */
static task packed(const task *batch, carver *memory) {
    task copy = *batch;
    view *operands[] = {&copy.out, &copy.in[0]};
    for (int i = 1; i >= 0; i--) {
        int64_t bytes = view_bytes(*operands[i]);
        *operands[i] = view_over(carve_bytes(memory, batch->count * bytes), *operands[i], 1);
        copy.apart[i] = (spacing){bytes, NULL};
    }
    copy.info.data = batch->info.data ? carve_bytes(memory, view_bytes(batch->info)) : NULL;
    return copy;
}

int64_t tl_batch_chunk(const task *batch, int64_t bytes) {
    int64_t each = view_bytes(batch->out) + view_bytes(batch->in[0]) + (int64_t)sizeof(int);
    int64_t wanted = max64(ceil_div(batch->count, CHUNKS_IN_FLIGHT), SMALLEST_CHUNK_BYTES / each);
    return min64(min64(wanted, batch->count), max64(0, bytes - 3 * (int64_t)ALIGNMENT) / each);
}

int64_t tl_host_batch_spare(const task *batch, int64_t chunk) {
    carver sizes = {0};
    task first = task_from(*batch, 0, chunk);
    packed(&first, &sizes);
    return BULK_QUEUES * sizes.used;
}

static void copy_operand(tiled *a, const task *to, const task *from, int operand) {
    task copy = {.out = operand ? to->in[0] : to->out,
                 .in = {operand ? from->in[0] : from->out},
                 .count = to->count,
                 .apart = {to->apart[operand], from->apart[operand]}};
    bool triangle = operand || to->kernel == KERNEL_POTRF_BATCH;
    tl_host_copy_batch(a->staging->copier, &copy, triangle ? 0 : copy.out.cols);
}

typedef struct {
    task own, staged;
    ticket arrival;
} chunk_in_flight;

static chunk_in_flight start_chunk(tiled *a, task own, int64_t index) {
    graph *g = &a->graph;
    int device = (int)(index % g->devices), turn = (int)(index / g->devices % BULK_QUEUES);
    queue_id queue = (queue_id)(QUEUE_BULK + turn);
    carver slot = {tl_slot(a->staging, g, index % CHUNKS_IN_FLIGHT), 0};
    carver buffer = {a->spaces[device].spare + turn * a->plan.spare / BULK_QUEUES, 0};
    if (!slot.block)
        return (chunk_in_flight){0};
    task staged = packed(&own, &slot), work = packed(&own, &buffer);
    copy_operand(a, &staged, &own, 0);
    copy_operand(a, &staged, &own, 1);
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

int64_t tl_run_host_batch(tiled *a, const task *batch, int64_t chunk) {
    chunk_in_flight chunks[CHUNKS_IN_FLIGHT];
    int64_t started = 0, finished = 0, done = 0;
    while (done < batch->count && !a->graph.status) {
        int64_t first = started * chunk;
        if (first < batch->count && started - finished < CHUNKS_IN_FLIGHT) {
            chunks[started % CHUNKS_IN_FLIGHT] = start_chunk(
                a, task_from(*batch, first, min64(chunk, batch->count - first)), started);
            started++;
            continue;
        }
        const chunk_in_flight *oldest = &chunks[finished++ % CHUNKS_IN_FLIGHT];
        if (!tl_await(&a->graph, oldest->arrival))
            break;
        copy_operand(a, &oldest->own, &oldest->staged, 0);
        if (oldest->own.info.data && oldest->staged.info.data)
            memcpy(oldest->own.info.data, oldest->staged.info.data,
                   (size_t)view_bytes(oldest->own.info));
        done += oldest->own.count;
    }
    return done;
}
