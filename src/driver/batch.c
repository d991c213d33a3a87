#include "driver/batch.h"

#include "blas/batch.h"
#include "core/tuning.h"

/* Runs the plain routine on a batch of one matrix, and stores its info. */
static int run_alone(call *c, const batch_request *r, batch_args one, location place) {
    char *pointers[2];
    operand arrays[2];
    for (int i = 0; i < 2; i++) {
        if (one.apart[i].list) {
            int status =
                tl_copy_now((operand){.array = view_of_bytes(&pointers[i], sizeof(char *))},
                            tl_bytes_at(one.apart[i].list, sizeof(char *)));
            if (status)
                return status;
            one.apart[i].list = &pointers[i];
        }
        arrays[i] =
            (operand){batch_member(&one, i, 0), place, .triangle = i || !batch_solves(&one)};
    }
    const stream_order *of_batch = c->order;
    stream_order own = {of_batch ? of_batch->queue : NULL, .info = (void *)one.results.data};
    c->order = of_batch ? &own : NULL;
    int result = r->alone(c, &one, arrays[0], arrays[1]);
    c->order = of_batch;
    c->written = true;
    if (result < 0 || of_batch || !one.results.data)
        return result;
    return tl_copy_now(tl_bytes_at(one.results.data, sizeof result),
                       (operand){.array = view_of_int(&result)});
}

static bool is_beyond_blas(const batch_args *batch) {
    bool beyond = max64(batch->out.ld, batch->in.ld) > INT_MAX;
    for (int which = 0; which < 2 && batch->sizes.leading[which]; which++)
        for (int64_t i = 0; i < batch->count; i++)
            beyond |= batch->sizes.leading[which][i] > INT_MAX;
    return beyond;
}

/* Whether the host can read the lists. An asynchronous call cannot wait for those on a device. */
static bool can_be_taken_apart(const call *c, const batch_args *batch) {
    for (int i = 0; i < BATCH_LISTS && c->order; i++)
        if (tl_batch_list(batch, i) && is_on_device(tl_locate(tl_batch_list(batch, i))))
            return false;
    return true;
}

/* Where an array is. One that the batch lacks needs no copy, and so counts as on `device`. */
static location place_of(const void *address, location device) {
    return address ? tl_locate(address) : device;
}

static bool is_out_of_reach(location place, location device) {
    return place.backend != device.backend ||
           (place.kind == MEMORY_DEVICE && place.ordinal != device.ordinal);
}

static bool is_one_pinned_piece(const batch_args *batch, int which) {
    view v = batch_operand(batch, which);
    return !view_is_empty(v) && !batch->apart[which].list && view_storage(v) == view_bytes(v) &&
           batch->apart[which].stride == view_bytes(v) && tl_locate(v.data).kind == MEMORY_PINNED &&
           tl_locate(v.data + batch->count * view_bytes(v) - 1).kind == MEMORY_PINNED;
}

/* Runs the matrices up to the order `largest` as one job, and lowers that if some did not fit. */
static int run_together(call *c, const batch_request *r, batch_args batch, location place,
                        int64_t *largest) {
    bool in_place = c->order || is_on_device(place);
    batch_set_order(&batch, *largest);
    batch_run run = {batch, .lists_on_host = true, .largest = *largest};
    for (int i = 0; i < 2 && !in_place; i++)
        run.pinned[i] = is_one_pinned_piece(&batch, i);
    for (int i = 0; i < BATCH_LISTS && in_place && !c->order; i++) {
        const location list = place_of(tl_batch_list(&batch, i), place);
        run.list_apart[i] = is_out_of_reach(list, place);
        run.lists_on_host &= !run.list_apart[i] || !is_on_device(list);
    }
    run.info_apart =
        in_place && !c->order && is_out_of_reach(place_of(batch.results.data, place), place);
    int64_t order = in_place ? *largest : tl_order_of_batch(&batch);
    const operand sizing = {view_packed(NULL, c->shape.type, order, order), .place = place};
    const fallback_rule fallback = in_place ? FALL_BACK_NEVER : FALL_BACK_ALWAYS;
    int status = tl_run(c, &(request){r->together, &run, {sizing}, .fallback = fallback});
    *largest = run.largest;
    return status;
}

int tl_run_batch(call *c, const batch_request *r) {
    batch_args batch = r->batch;
    if (!batch.count)
        return 0;
    const location place = c->order && is_on_device(c->device) ? c->device : r->place;
    bool in_place = c->order || is_on_device(place);
    /* BLAS conjugates a factor only in the other layout than the solution's. */
    if (in_place && !(batch.out.row_major && element_is_complex(batch.out.type)))
        batch = batch_merged(batch);
    batch_args visible = batch;
    visible.sizes = r->seen;
    int64_t largest = batch_order(&batch);
    if (r->alone && !in_place && is_beyond_blas(&visible))
        largest = -1;
    else if (r->alone && in_place && largest > SMALLEST_LONE_ORDER && can_be_taken_apart(c, &batch))
        largest = tl_largest_in_batch(&visible);
    bool together = largest == batch_order(&batch) || (largest >= 0 && batch.sizes.orders);
    int status = together ? run_together(c, r, in_place ? batch : visible, place, &largest) : 0;
    c->written |= together && largest >= 0;
    for (int64_t i = 0; largest < batch_order(&batch) && i < batch.count && !status; i++)
        if (batch_member_order(&visible, i) > largest)
            status = run_alone(c, r, batch_part(visible, i, 1), in_place ? place : (location){0});
    return status;
}
