#include "costs.h"

#include "core/clock.h"
#include "generators.h"

#include <stdio.h>
#include <stdlib.h>

/* From bench_replay --measure on an H200. That times a short burst, so gemm's rate is instead what
 * one partition sustains at the power limit, in bench_devices' trsm. */
const kernel_cost measured_costs[COSTS] = {
    {"gemm", 403e9, 14e-6, 14e-6},    {"potrf", 301e9, 11e-6, 12e-6},
    {"trsm", 288e9, 9e-6, 8.5e-6},    {"solve", 123e9, 3.1e-6, 11e-6},
    {"gather", 43e9, 6.1e-6, 5.7e-6}, {"copy", 6.3e9, 6.7e-6, 6.4e-6}};
/* What is left of the time that eight logical devices take with tiles too small to count. */
const double seconds_for_task = 7e-6, seconds_for_event = 1.5e-6;

enum { GEMM_TILE = 128, TILE = 64, GATHER_BLOCKS = 32, COPIED_BYTES = 64 << 10 };

static double tiles(int64_t length, int64_t edge) {
    return (double)ceil_div(length, edge);
}

demand_of_task demand_of(const task *t) {
    const view out = tl_footprint(t).written[0];
    const double flops = tl_work_of(t).flops, bytes = (double)view_bytes(out);
    switch (t->kernel) {
    case KERNEL_POTRF:
        return (demand_of_task){COST_POTRF, flops, pow(tiles(out.rows, TILE), 2) / 2,
                                tiles(out.rows, TILE)};
    case KERNEL_TRSM:
        return (demand_of_task){COST_TRSM, flops,
                                tiles(out.rows, TILE) * tiles(out.cols, 4 * (int64_t)TILE),
                                tiles(out.cols, TILE)};
    case KERNEL_SOLVE:
        return (demand_of_task){COST_SOLVE, flops,
                                tiles(out.cols, TILE) * tiles(out.rows, 4 * (int64_t)TILE),
                                tiles(out.rows, TILE)};
    case KERNEL_GATHER:
        return (demand_of_task){COST_GATHER, bytes, GATHER_BLOCKS, 1};
    default:
        return flops > 0
                   ? (demand_of_task){COST_GEMM, flops,
                                      tiles(out.rows, GEMM_TILE) * tiles(out.cols, GEMM_TILE), 1}
                   : (demand_of_task){COST_COPY, bytes, fmax(1, ceil(bytes / COPIED_BYTES)), 1};
    }
}

enum { ORDER = 8192, WIDTH = 2048, RUNS = 20, SCRATCH = 4 << 20 };

typedef struct {
    const backend *backend;
    void *library, *queue;
    view out, in, start; /* `out` is set to `start` before each kind is timed */
    scratch space;
} rig;

static void require(int status) {
    if (status)
        die("%s", tile_last_error());
}

static char *device_bytes(const backend *b, int64_t bytes) {
    void *data = NULL;
    require(b->allocate(MEMORY_DEVICE, bytes, &data));
    return data;
}

static task sample(const rig *r, cost_id kind, int64_t rows, int64_t width) {
    const view tall = view_block(r->out, 0, 0, rows, width),
               square = view_block(r->in, 0, 0, width, width);
    const view factor = view_block(r->in, ORDER - rows, 0, rows, width);
    switch (kind) {
    case COST_GEMM:
        return (task){KERNEL_GEMM, .gemm = {view_block(r->out, 0, 0, rows, rows), factor, factor,
                                            .alpha = -1e-9}};
    case COST_POTRF:
        return (task){KERNEL_POTRF, .potrf = {view_block(r->out, 0, 0, rows, rows),
                                              (void *)(r->space.data + SCRATCH), .offset = 1}};
    case COST_TRSM:
        return (task){KERNEL_TRSM, .trsm = {tall, .l = square}};
    case COST_SOLVE:
        return (task){KERNEL_SOLVE,
                      .solve = {view_transpose(tall), view_transpose(square), .upper = true}};
    case COST_GATHER:
        return (task){KERNEL_GATHER,
                      .gather = {tall, {r->in.data}, r->in.ld, width, .deal.period = 1}};
    default:
        return (task){KERNEL_COPY, .copy = {tall, .from = factor}};
    }
}

/* Returns the device's seconds for each of several launches, and sets the host's. */
static double time_task(const rig *r, const task *t, double *launch) {
    double seconds = 0;
    for (int round = 0; round < 2; round++) { /* the first warms up */
        require(r->backend->copy_now(r->out, r->start));
        const double start = seconds_now();
        for (int run = 0; run < RUNS; run++)
            require(r->backend->launch(r->library, r->queue, t, r->space));
        *launch = (seconds_now() - start) / RUNS;
        r->backend->queue_drain(r->queue);
        seconds = (seconds_now() - start) / RUNS;
    }
    return seconds;
}

static rig open_rig(void) {
    rig r = {.backend = tl_cuda_backend()};
    int ordinals[MAX_DEVICES];
    if (!r.backend || !r.backend->list(ordinals))
        die("--measure needs a GPU");
    require(r.backend->select(ordinals[0]) || r.backend->library_open(0, &r.library) ||
            r.backend->queue_create(&(queue_style){0}, false, &r.queue));
    const view host =
        view_packed(allocate((int64_t)ORDER * ORDER, sizeof(double)), ELEMENT_D, ORDER, ORDER);
    /* With a heavy diagonal, it can be factored again and again. */
    input in = input_generated(DOMINANT, ELEMENT_D, ORDER, 1);
    input_write(&in, host, 0, 0);
    input_free(&in);
    r.out = r.in = host;
    r.out.data = device_bytes(r.backend, view_bytes(host));
    r.in.data = device_bytes(r.backend, view_bytes(host));
    require(r.backend->copy_now(r.in, host));
    r.start = r.in;
    r.space = (scratch){device_bytes(r.backend, SCRATCH + sizeof(int)), SCRATCH};
    require(r.backend->copy_now(view_of_int(r.space.data + SCRATCH), view_of_int(&(int){0})));
    free(host.data);
    return r;
}

void measure_costs(void) {
    const rig r = open_rig();
    card own = {0};
    r.backend->describe(0, &own);
    puts("kernel  rate of a multiprocessor  latency, s  launch, s");
    for (cost_id kind = 0; kind < COSTS; kind++) {
        const task small = sample(&r, kind, kind == COST_POTRF ? 512 : TILE,
                                  kind == COST_TRSM || kind == COST_SOLVE ? 512 : TILE);
        const task large = sample(&r, kind, ORDER, kind == COST_SOLVE ? 512 : WIDTH);
        const demand_of_task d = demand_of(&large);
        double launch = 0;
        const double seconds = time_task(&r, &large, &launch);
        const double latency = time_task(&r, &small, &launch) / demand_of(&small).chain;
        printf("%-6s %25.3g %11.2g %10.2g\n", measured_costs[kind].name,
               d.amount / seconds / fmin(d.width, own.multiprocessors), latency, launch);
    }
}
