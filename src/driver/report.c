#include "driver/report.h"

#include "blas/arithmetic.h"
#include "core/clock.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The record is put into words only on request, since a small call has no time for that. */
static _Thread_local struct {
    const char *routine;
    view shape;
    double started, seconds;
    int result, rank; /* the latter is -1 unless the routine reveals it */

    int grid[2]; /* or zeros */
    transport transport;
    int neighbours;
    tile_report where;
    const char *prefix, *why_slower;
    double flops[TILE_ARITHMETICS];
    int64_t nb;
    const char *math;
    bool asynchronous, singular, nan_pivot, data_lost, coarse, relayed;
    uint32_t counted; /* a bit for each worker's label */
    char why_host[MESSAGE_SIZE];

    char line[2 * MESSAGE_SIZE];
} run;

_Static_assert(sizeof run.where.devices == MAX_DEVICES * sizeof(int), "a report has every device");

void tl_report_begin(const char *routine, view a, bool asynchronous) {
    run.routine = routine;
    run.shape = a;
    run.started = seconds_now();
    run.where.device_count = run.grid[0] = 0;
    run.transport = TRANSPORT_AUTO;
    run.neighbours = 0;
    run.nb = 0;
    run.rank = -1;
    run.why_slower = NULL;
    memset(run.flops, 0, sizeof run.flops);
    run.math = "native";
    run.asynchronous = asynchronous;
    run.where.out_of_core = 0;
    run.where.host_reason = TILE_HOST_UNUSED;
    run.why_host[0] = '\0';
    run.singular = run.nan_pivot = run.data_lost = false;
    run.coarse = run.relayed = false;
    run.counted = 0;
}

void tl_report_job(const job *j) {
    if (!j->graph.devices || (!tl_started(j) && !j->collective))
        return;
    run.where.device_count = j->graph.devices;
    run.prefix = j->graph.workers[0]->backend->prefix;
    for (int d = 0; d < run.where.device_count; d++) {
        const worker *w = j->graph.workers[d];
        run.where.devices[d] = w->ordinal;
        tl_count(w, TILE_COUNT_CALLS, !(run.counted >> w->label & 1));
        run.counted |= 1U << w->label;
    }
    run.nb = j->plan.one_tile ? run.shape.rows : j->plan.nb;
    for (int i = 0; i < TILE_ARITHMETICS; i++)
        run.flops[i] += j->graph.flops[i];
    run.math = tl_arithmetic_name(j);
    run.coarse |= j->plan.arithmetic.coarse;
    run.relayed |= j->graph.relayed;
    run.why_slower = tl_why_slower(j);
    run.where.out_of_core = j->plan.out_of_core;
}

/* A call of several steps keeps the reason for its first fallback. */
void tl_report_host(tile_context *context, host_reason why) {
    atomic_fetch_add(&context->counts[HOST_COUNTERS].of[TILE_COUNT_CALLS], !run.where.host_reason);
    if (run.where.host_reason >= TILE_HOST_NO_GPU)
        return;
    run.where.host_reason = why.kind;
    *stpncpy(run.why_host, why.text, strnlen(why.text, MESSAGE_SIZE - 1)) = '\0';
}

void tl_report_grid(const int places[2]) {
    memcpy(run.grid, places, sizeof run.grid);
}

void tl_report_transport(transport used, int neighbours) {
    run.neighbours = neighbours;
    run.transport = used;
}

void tl_report_singular(void) {
    run.singular = true;
}

void tl_report_rank(int rank) {
    run.rank = rank;
}

void tl_report_nan(void) {
    run.nan_pivot = true;
}

int tl_data_lost(int status) {
    run.data_lost = true;
    return tl_fail(status, "%s. The array is partly overwritten", tile_last_error());
}

bool tl_data_was_lost(void) {
    return run.data_lost;
}

const tile_report *tile_last_report(void) {
    double all = 0;
    for (int i = 0; i < TILE_ARITHMETICS; i++)
        all += run.flops[i];
    for (int i = 0; i < TILE_ARITHMETICS; i++)
        run.where.shares[i] = all > 0 ? run.flops[i] / all : 0;
    run.where.host_detail = run.why_host;
    run.where.math_detail = run.why_slower ? run.why_slower : "";
    return &run.where;
}

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
    size_t used = strlen(run.line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(run.line + used, sizeof run.line - used, format, arguments);
    va_end(arguments);
}

/* Lists the shares, unless all is native, and then the reason for a slower arithmetic. */
static void say_arithmetic(const tile_report *report) {
    static const char *const names[TILE_ARITHMETICS] = {
        "native", "TF32", "TF32 pairs", "FP16 pairs", "FP16 or TF32 pairs", "INT8"};
    int listed = 0;
    for (int i = TILE_ARITHMETICS - 1; i >= 0; i--)
        if (report->shares[i] > 0 && report->shares[TILE_NATIVE] < 1)
            say("%s%d%% %s", listed++ ? ", " : " (", (int)(100 * report->shares[i] + 0.5),
                names[i]);
    if (*report->math_detail)
        say("%s because %s", listed ? "," : " (native", report->math_detail);
    if (listed || *report->math_detail)
        say(")");
}

const char *tile_last_run(void) {
    run.line[0] = '\0';
    if (!run.routine)
        return run.line;
    say("%s%c%s%s n=%" PRId64, run.grid[0] ? "p" : "", "sdcz"[run.shape.type], run.routine,
        run.asynchronous ? "_async" : "", run.shape.rows);
    if (run.grid[0])
        say(" grid=%dx%d", run.grid[0], run.grid[1]);
    if (run.transport)
        say(" transport=%s", transport_names[run.transport]);
    if (run.neighbours)
        say(" shared=%d", run.neighbours);
    say(" devices=");
    for (int d = 0; d < run.where.device_count; d++)
        say("%s%s:%d", d ? "," : "", run.prefix, run.where.devices[d]);
    if (run.where.host_reason || !run.where.device_count)
        say("%s%s", run.where.device_count ? "," : "", run.where.host_reason ? "host" : "none");
    say(" nb=%" PRId64 " math=%s time=%" PRId64 "us info=%d", run.nb, run.math,
        (int64_t)(run.seconds * 1e6), run.result);
    if (run.where.out_of_core)
        say(" (out of core)");
    if (run.relayed)
        say(" (some devices have no direct link)");
    if (run.coarse)
        say(" (to TILE_TOLERANCE)");
    say_arithmetic(tile_last_report());
    if (run.where.host_reason)
        say(" (host because %s)", run.why_host);
    return run.line;
}

int tl_report_end(const settings *s, int result) {
    run.seconds = seconds_now() - run.started;
    run.result = result;
    if (result > 0 && run.singular)
        tl_fail(result, "diagonal entry %d is zero, so the triangle is singular", result);
    else if (result > 0 && run.rank >= 0)
        tl_fail(result, "the matrix has rank %d at this tolerance, or is not semidefinite",
                run.rank);
    else if (result > 0 && run.nan_pivot)
        tl_fail(result,
                "the leading minor of order %d is not positive definite: its last pivot is a NaN%s",
                result, run.flops[TILE_INT8] > 0 ? ", or far below zero" : "");
    else if (result > 0)
        tl_fail(result, "the leading minor of order %d is not positive definite%s", result,
                run.coarse ? " within TILE_TOLERANCE, though in full precision it may be" : "");
    if (s->verbose)
        fprintf(stderr, "tile: %s%s%s\n", tile_last_run(), result ? ": " : "",
                result ? tile_last_error() : "");
    return result;
}
