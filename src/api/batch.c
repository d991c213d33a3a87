/* Where a batch runs. */
#include "api/batch.h"

#include "api/report.h"
#include "host/kernels.h"
#include "runtime/batch.h"

#include <limits.h>
#include <math.h>

/* Two chunks and the kernels' scratch must fit under a cap. */
enum { CHUNK_SHARE = 4 };
/* On the host, a small matrix takes as long as the arithmetic of one this much larger. */
enum { OVERHEAD_ORDER = 14 };

typedef struct {
    task batch;
    unreachable apart;
    int64_t chunk, done;
} batch_run;

static view shape_of(const task *batch) {
    return batch->kernel == KERNEL_POTRS_BATCH ? batch->in[0] : batch->out;
}

/* Matrices of order 0 have only their infos. */
static void run_in_place(tiled *work, void *argument) {
    const batch_run *run = argument;
    if (view_is_empty(run->batch.out))
        tl_submit(&work->graph, 0, QUEUE_BULK, &(task){KERNEL_ZERO, .out = run->batch.info});
    else
        tl_run_device_batch(work, &run->batch, run->apart);
}

static void run_staged(tiled *work, void *argument) {
    batch_run *run = argument;
    run->done = tl_run_host_batch(work, &run->batch, run->chunk);
}

static bool is_out_of_reach(location place, location device) {
    return place.backend != device.backend ||
           (place.kind == MEMORY_DEVICE && place.ordinal != device.ordinal);
}

static bool list_is_out_of_reach(spacing apart, location device) {
    return apart.list && is_out_of_reach(tl_locate(apart.list), device);
}

static int run_on_its_device(call *c, batch_run *run, location place, location of_info) {
    const task *batch = &run->batch;
    job j = {.shape = shape_of(batch), .untiled = true};
    if (c->order)
        return tl_run_in_order(c, j, run_in_place, run);
    turn t;
    if (tl_job_for(c, &t, &j, (operand){shape_of(batch), .place = place}, true))
        return c->status;
    run->apart = (unreachable){{list_is_out_of_reach(batch->apart[0], place),
                                list_is_out_of_reach(batch->apart[1], place)},
                               batch->info.data && is_out_of_reach(of_info, place)};
    j.joins_queue = true;
    tiled work;
    int status =
        tl_run_untiled(&t, &j, tl_device_batch_spare(batch, run->apart), &work, run_in_place, run);
    return status && tl_job_started(&work) ? tl_data_lost(status) : status;
}

/* For matrices too large to stage whole, or for the host's BLAS to address. */
static int run_one_by_one(call *c, const task *batch) {
    for (int64_t i = 0; i < batch->count; i++) {
        operand out = {.array = view_in_batch(batch->out, batch->apart[0], i)};
        operand factor = {view_in_batch(batch->in[0], batch->apart[1], i), .triangle = true};
        factor.array.conjugate = false;
        out.triangle = batch->kernel == KERNEL_POTRF_BATCH;
        int result = out.triangle ? tl_factor(c, out, NULL) : tl_solve(c, factor, out, false);
        if (result < 0)
            return result;
        c->written = true;
        if (out.triangle)
            ((int *)(void *)batch->info.data)[i] = result;
    }
    return 0;
}

static void finish_on_host(const batch_run *run) {
    task rest = task_from(run->batch, run->done, run->batch.count - run->done);
    tl_host_run(view_is_empty(rest.out) ? &(task){KERNEL_ZERO, .out = rest.info} : &rest);
}

static int run_from_host(call *c, batch_run *run) {
    const task *batch = &run->batch;
    if (max64(batch->out.ld, batch->in[0].ld) > INT_MAX)
        return run_one_by_one(c, batch);
    /* The order of one matrix with as much work as the batch. */
    operand as_one = {.array = shape_of(batch)};
    if (as_one.array.rows)
        as_one.array.rows =
            (int64_t)((double)(as_one.array.rows + OVERHEAD_ORDER) * cbrt((double)batch->count));
    turn t;
    job j;
    const char *why_host = tl_is_large(c, as_one.array.rows)
                               ? tl_job_for(c, &t, &j, as_one, false)
                               : "the batch has less work than a matrix of order TILE_MIN_N";
    if (c->status)
        return c->status;
    if (why_host) {
        tl_report_host(c->context, why_host);
        finish_on_host(run);
        return 0;
    }
    int64_t bytes = j.team.workers[0]->backend->slot_bytes, cap = c->settings.device_memory;
    run->chunk = tl_batch_chunk(batch, cap == AUTOMATIC ? bytes : min64(bytes, cap / CHUNK_SHARE));
    if (!run->chunk) {
        tl_turn_end(&t);
        return run_one_by_one(c, batch);
    }
    j.team.count = (int)min64(j.team.count, ceil_div(batch->count, run->chunk));
    j.shape = shape_of(batch);
    tiled work;
    int status =
        tl_run_untiled(&t, &j, tl_host_batch_spare(batch, run->chunk), &work, run_staged, run);
    c->written = run->done > 0;
    if (status && !(status = tl_take_over(c, &work, status)))
        finish_on_host(run);
    return status;
}

int tl_run_batch(call *c, task batch, location place, location of_info) {
    batch_run run = {.batch = batch};
    if (!batch.count)
        return 0;
    return c->order || is_on_device(place) ? run_on_its_device(c, &run, place, of_info)
                                           : run_from_host(c, &run);
}
