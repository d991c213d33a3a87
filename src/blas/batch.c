#include "blas/batch.h"

#include "core/arena.h"
#include "core/tuning.h"
#include "host/kernels.h"

#include <math.h>
#include <string.h>

/* A chunk uses one slot both ways. Two chunks and the kernels' scratch must fit the budget. Each of
 * a chunk's four parts is padded. */
enum { CHUNKS_IN_FLIGHT = 2 * SLOTS, CHUNK_SHARE = 4, CHUNK_PADDING = 4 * ALIGNMENT };
enum { LISTED_BYTES = sizeof(int64_t) };
_Static_assert(sizeof(char *) == LISTED_BYTES, "lists of pointers and of sizes are copied alike");

const void *tl_batch_list(const batch_args *batch, int which) {
    const void *lists[] = {batch->apart[0].list, batch->apart[1].list, batch->sizes.orders,
                           batch->sizes.leading[0], batch->sizes.leading[1]};
    return lists[which];
}

static void set_lists(batch_args *batch, const void *const lists[BATCH_LISTS]) {
    batch->sizes.orders = lists[2];
    for (int i = 0; i < 2; i++) {
        batch->apart[i].list = lists[i];
        batch->sizes.leading[i] = lists[3 + i];
    }
}

static view list_of(const batch_args *batch, int which) {
    return view_of_bytes((void *)tl_batch_list(batch, which), batch->count * LISTED_BYTES);
}

/* The batch with its unreachable lists and infos moved into `memory`. */
static batch_args within_reach(const batch_run *run, arena *memory) {
    const batch_args *batch = &run->batch;
    batch_args reachable = *batch;
    const void *lists[BATCH_LISTS];
    for (int i = 0; i < BATCH_LISTS; i++)
        lists[i] = run->list_apart[i] ? arena_bytes(memory, batch->count * LISTED_BYTES)
                                      : tl_batch_list(batch, i);
    set_lists(&reachable, lists);
    if (run->info_apart)
        reachable.results.data = arena_bytes(memory, view_bytes(batch->results));
    return reachable;
}

/* Copies the lists to the device. A pageable copy takes microseconds, so short lists go in one. */
static void send_lists(job *j, const batch_run *run, const batch_args *reachable, char *first) {
    const int64_t length = run->batch.count * LISTED_BYTES;
    const bool gathers =
        run->lists_on_host && BATCH_LISTS * (length + ALIGNMENT) <= GATHERED_LIST_BYTES;
    view gathered = {0};
    for (int i = 0; i < BATCH_LISTS; i++) {
        const view to = list_of(reachable, i), from = list_of(&run->batch, i);
        if (run->list_apart[i] && !gathers) {
            tl_submit_copy(&j->graph, 0, QUEUE_BULK, to, from);
        } else if (run->list_apart[i] &&
                   tl_host_buffer_ready(&j->staging->lists, &j->graph, GATHERED_LIST_BYTES)) {
            gathered = view_of_bytes(j->staging->lists.data, to.data - first + length);
            memcpy(gathered.data + (to.data - first), from.data, (size_t)length);
        }
    }
    if (gathered.data)
        tl_submit_copy(&j->graph, 0, QUEUE_BULK, view_of_bytes(first, view_bytes(gathered)),
                       gathered);
}

/* Runs a batch that a device holds, in one queue, since dependencies see only its first matrix. */
static void run_in_place(job *j, const batch_run *run) {
    const batch_args *batch = &run->batch;
    char *room = tl_workspace_at(j, 0, j->reserved);
    batch_args reachable = within_reach(run, &(arena){room, 0});
    j->spoiled = true;
    send_lists(j, run, &reachable, room);
    tl_submit(&j->graph, 0, QUEUE_BULK, &(task){KERNEL_BATCH, .batch = reachable});
    if (run->info_apart)
        tl_submit_copy(&j->graph, 0, QUEUE_BULK, batch->results, reachable.results);
}

/* The bytes of a chunk that a matrix of this order takes. */
static int64_t staged_size(const batch_args *batch, int64_t order) {
    order = order > batch_order(batch) ? 0 : order;
    return view_bytes(batch_resized(batch, 0, order)) + view_bytes(batch_resized(batch, 1, order)) +
           batch_result_bytes(batch) + (batch->sizes.orders ? BATCH_LISTS * LISTED_BYTES : 0);
}

/* As many of the batch's matrices from `first` on as fit. */
static batch_args chunk_from(const batch_args *batch, int64_t first, int64_t bytes) {
    int64_t left = batch->count - first, count = 0, largest = 0;
    if (!batch->sizes.orders)
        return batch_part(*batch, first, min64(left, bytes / staged_size(batch, 0)));
    for (const int64_t *order = batch->sizes.orders + first;
         count < left && (bytes -= staged_size(batch, *order)) >= 0; order++, count++)
        largest = *order > batch_order(batch) ? largest : max64(largest, *order);
    batch_args chunk = batch_part(*batch, first, count);
    batch_set_order(&chunk, largest);
    return chunk;
}

static int64_t operand_bytes(const batch_args *batch, int operand) {
    if (!batch->sizes.orders)
        return batch->count * view_bytes(batch_operand(batch, operand));
    int64_t bytes = 0;
    for (int64_t i = 0; i < batch->count; i++)
        bytes += view_bytes(batch_member(batch, operand, i));
    return bytes;
}

/* Packs the batch into one block: lists of mixed sizes, what is only read, results, and infos. */
static batch_args packed(const batch_args *batch, arena *memory) {
    batch_args copy = *batch;
    const void *lists[BATCH_LISTS] = {0};
    int64_t length = batch->sizes.orders ? batch->count * LISTED_BYTES : 0;
    char *first = arena_bytes(memory, BATCH_LISTS * length);
    for (int i = 0; i < BATCH_LISTS && length; i++)
        lists[i] = tl_batch_list(batch, i) ? first + i * length : NULL;
    view *operands[] = {&copy.out, &copy.in};
    for (int i = 1; i >= 0; i--) {
        *operands[i] = view_over(arena_bytes(memory, operand_bytes(batch, i)), *operands[i], 1);
        copy.apart[i].stride = view_bytes(*operands[i]);
    }
    set_lists(&copy, lists);
    copy.results.data =
        batch->results.data ? arena_bytes(memory, view_bytes(batch->results)) : NULL;
    return copy;
}

/* Fills the lists of `staged`, so that they point into the block of `target`. */
static void write_lists(const batch_args *staged, const batch_args *own, const batch_args *target) {
    for (int operand = 0; operand < 2 && staged->sizes.orders && staged->sizes.leading[operand] &&
                          staged->apart[operand].list;
         operand++) {
        int64_t *orders = (int64_t *)staged->sizes.orders;
        int64_t *leading = (int64_t *)staged->sizes.leading[operand];
        char **pointers = (char **)staged->apart[operand].list;
        char *next = batch_operand(target, operand).data;
        for (int64_t i = 0; i < own->count; i++) {
            view member = view_over(next, batch_member(own, operand, i), 1);
            orders[i] = member.rows;
            leading[i] = member.ld;
            pointers[i] = next;
            next += view_bytes(member);
        }
    }
}

static void copy_operand(job *j, const batch_args *to, const batch_args *from, int operand) {
    bool triangle = operand || !batch_solves(to);
    batch_args copy = {.out = batch_operand(to, operand),
                       .in = batch_operand(from, operand),
                       .count = to->count,
                       .apart = {to->apart[operand], from->apart[operand]}};
    if (operand && to->upper) {
        copy.out = view_transpose(copy.out);
        copy.in = view_transpose(copy.in);
    }
    if (to->sizes.leading[operand])
        copy.sizes = (mixed_sizes){from->sizes.orders,
                                   {to->sizes.leading[operand], from->sizes.leading[operand]},
                                   {triangle, triangle}};
    tl_host_copy_batch(j->staging->copier, &copy, triangle ? 0 : copy.out.cols);
}

typedef struct {
    batch_args own, staged;
    ticket arrival;
} chunk_in_flight;

static chunk_in_flight start_chunk(job *j, const batch_run *run, batch_args own, int64_t index) {
    graph *g = &j->graph;
    int device = (int)(index % g->devices), buffer_index = (int)(index / g->devices % BULK_QUEUES);
    queue_id queue = (queue_id)(QUEUE_BULK + buffer_index);
    arena slot = {tl_slot(j->staging, g, index % CHUNKS_IN_FLIGHT), 0};
    arena buffer = {tl_workspace_at(j, device, tl_buffer(j, buffer_index)), 0};
    if (!slot.block)
        return (chunk_in_flight){0};
    batch_args staged = packed(&own, &slot), work = packed(&own, &buffer);
    write_lists(&staged, &own, &staged);
    for (int i = 0; i < 2; i++) {
        if (!run->pinned[i])
            copy_operand(j, &staged, &own, i);
        int64_t bytes = operand_bytes(&own, i);
        tl_submit_copy(
            g, device, queue, view_of_bytes(batch_operand(&work, i).data, bytes),
            view_of_bytes(batch_operand(run->pinned[i] ? &own : &staged, i).data, bytes));
    }
    write_lists(&staged, &own, &work);
    int64_t lists = staged.in.data - slot.block,
            results = slot.used - (staged.out.data - slot.block);
    tl_submit_copy(g, device, queue, view_of_bytes(buffer.block, lists),
                   view_of_bytes(slot.block, lists));
    tl_submit(g, device, queue, &(task){KERNEL_BATCH, .batch = work});
    tl_count(g->workers[device], TILE_COUNT_BYTES_LOADED, slot.used);
    tl_count(g->workers[device], TILE_COUNT_BYTES_STORED, results);
    return (chunk_in_flight){own, staged,
                             tl_submit_copy(g, device, queue,
                                            view_of_bytes(staged.out.data, results),
                                            view_of_bytes(work.out.data, results))};
}

static void run_staged(job *j, const batch_run *run, const batch_args *batch) {
    chunk_in_flight chunks[CHUNKS_IN_FLIGHT] = {0};
    int64_t started = 0, finished = 0, first = 0;
    while (j->done.operations < batch->count && !j->graph.status) {
        if (first < batch->count && started - finished < CHUNKS_IN_FLIGHT) {
            batch_args own = chunk_from(batch, first, run->chunk_bytes);
            chunks[started % CHUNKS_IN_FLIGHT] = start_chunk(j, run, own, started);
            first += own.count;
            started++;
            continue;
        }
        const chunk_in_flight *oldest = &chunks[finished++ % CHUNKS_IN_FLIGHT];
        if (!tl_await(&j->graph, oldest->arrival))
            break;
        write_lists(&oldest->staged, &oldest->own, &oldest->staged);
        copy_operand(j, &oldest->own, &oldest->staged, 0);
        if (oldest->own.results.data && oldest->staged.results.data)
            memcpy(oldest->own.results.data, oldest->staged.results.data,
                   (size_t)view_bytes(oldest->own.results));
        j->done.operations += oldest->own.count;
    }
}

int64_t tl_order_of_batch(const batch_args *batch) {
    int64_t distinct = batch->sizes.orders ? batch->count : 1;
    double work = 0;
    for (int64_t i = 0; i < distinct; i++) {
        double n = (double)(batch_member_order(batch, i) + BATCH_OVERHEAD_ORDER);
        work += batch_member_order(batch, i) > batch_order(batch) ? 0 : n * n * n;
    }
    return batch_order(batch) ? (int64_t)cbrt(work * (double)batch->count / (double)distinct) : 0;
}

static int64_t count_above(const batch_args *batch, int64_t order) {
    if (!batch->sizes.orders)
        return batch_order(batch) > order ? batch->count : 0;
    int64_t count = 0;
    for (int64_t i = 0; i < batch->count; i++)
        count += batch->sizes.orders[i] > order;
    return count;
}

int64_t tl_largest_in_batch(const batch_args *batch) {
    int64_t n = batch_order(batch);
    /* These give a matrix no more than one multiprocessor. */
    if (batch->sizes.orders || batch->routine == BATCH_POTRI) {
        int64_t order = SMALLEST_LONE_ORDER;
        while (order < min64(n, LARGEST_BATCHED_ORDER) &&
               count_above(batch, order) > order / LONE_ORDER_SHARE)
            order *= 2;
        return min64(order, n);
    }
    bool alone = batch_solves(batch)
                     ? n >= SMALLEST_LONE_SOLVE_ORDER && n * batch->out.cols >= SMALLEST_LONE_SOLVE
                     : n > (batch->count > 1 ? LARGEST_BATCHED_ORDER : SMALLEST_LONE_ORDER);
    return alone ? -1 : n;
}

static batch_args without_the_largest(const batch_run *run) {
    batch_args batch = run->batch;
    batch_set_order(&batch, run->largest);
    return batch;
}

/* Sizes the chunks of a host batch. Even a short one is cut up, so that the copies overlap. */
static int64_t plan_chunks(job *j, batch_run *run, int64_t room) {
    while (run->largest >= 0 && staged_size(&run->batch, run->largest) > room)
        run->largest = run->batch.sizes.orders ? run->largest - 1 - run->largest / 8 : -1;
    if (run->largest < 0) {
        j->plan.devices = 1;
        return 0;
    }
    batch_args batch = without_the_largest(run);
    int64_t total = batch.count * staged_size(&batch, 0) +
                    (batch.sizes.orders ? operand_bytes(&batch, 0) + operand_bytes(&batch, 1) : 0);
    int64_t share = ceil_div(batch.count, CHUNKS_IN_FLIGHT) * ceil_div(total, batch.count);
    int64_t wanted =
        max64(min64(max64(share, SMALLEST_CHUNK_BYTES), total), staged_size(&batch, run->largest));
    run->chunk_bytes = min64(wanted, room);
    j->plan.devices = (int)min64(j->plan.devices, ceil_div(total, run->chunk_bytes));
    j->plan.transient.buffer = round_down(run->chunk_bytes + CHUNK_PADDING, ALIGNMENT);
    return j->reserved + BULK_QUEUES * j->plan.transient.buffer;
}

int64_t tl_plan_batch(job *j, batch_run *run, location place, int64_t budget) {
    const batch_args *batch = &run->batch;
    run->largest = batch_order(batch);
    if (!j->plan.devices)
        return 0;
    /* The kernels of larger matrices keep counters, for as many at a time as the scratch holds. */
    if (batch_needs_scratch(batch))
        tl_plan_scratch(j, run->largest, LARGEST_SCRATCH, budget);
    if (!is_on_device(place))
        return plan_chunks(j, run, min64(j->slot_bytes, budget / CHUNK_SHARE) - CHUNK_PADDING);
    arena sizes = {0};
    j->plan.devices = 1;
    j->plan.serial = true;
    within_reach(run, &sizes);
    return j->reserved + sizes.used;
}

void tl_batch(job *j, const batch_run *run, location place) {
    if (run->largest < 0)
        return;
    batch_args rest = batch_part(without_the_largest(run), j->done.operations,
                                 run->batch.count - j->done.operations);
    if (!j->graph.devices)
        tl_host_run(&(task){KERNEL_BATCH, .batch = rest});
    else if (!batch_order(&run->batch) && !rest.sizes.orders) /* these have only their infos */
        tl_submit(&j->graph, 0, QUEUE_BULK, &(task){KERNEL_ZERO, .zero = rest.results});
    else if (is_on_device(place))
        run_in_place(j, run);
    else
        run_staged(j, run, &rest);
}
