#include "api/report.h"

#include "core/clock.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Kept as numbers and put into words only on request: a small call has no time for that. */
static _Thread_local struct {
    const char *routine;
    view shape;
    double started, seconds;
    int result;

    int devices, ordinals[MAX_DEVICES];
    const char *prefix, *why_native;
    int64_t nb;
    bool emulated, streamed, on_host;
    char why_host[MESSAGE_SIZE];

    char line[2 * MESSAGE_SIZE];
} run;

void tl_report_begin(const char *routine, view a) {
    run.routine = routine;
    run.shape = a;
    run.started = seconds_now();
    run.devices = 0;
    run.nb = 0;
    run.why_native = NULL;
    run.emulated = run.streamed = run.on_host = false;
}

void tl_report_job(const tiled *a) {
    if (!tl_job_started(a))
        return;
    run.devices = a->graph.devices;
    run.prefix = a->graph.workers[0]->backend->prefix;
    for (int d = 0; d < run.devices; d++) {
        run.ordinals[d] = a->graph.workers[d]->ordinal;
        tl_count(a->graph.workers[d], TILE_COUNT_CALLS, 1);
    }
    run.nb = a->plan.last_panel == tl_order(a) ? tl_order(a) : a->plan.tiling.nb;
    run.emulated = a->plan.moduli > 0;
    run.why_native = a->plan.why_native;
    run.streamed = a->plan.streamed;
}

void tl_report_host(tile_context *context, const char *why) {
    run.on_host = true;
    *stpncpy(run.why_host, why, strnlen(why, MESSAGE_SIZE - 1)) = '\0';
    atomic_fetch_add(&context->counts[HOST_COUNTERS].of[TILE_COUNT_CALLS], 1);
}

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
    size_t used = strlen(run.line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(run.line + used, sizeof run.line - used, format, arguments);
    va_end(arguments);
}

const char *tile_last_run(void) {
    run.line[0] = '\0';
    if (!run.routine)
        return run.line;
    say("%c%s n=%" PRId64 " devices=", "sdcz"[run.shape.type], run.routine, run.shape.rows);
    for (int d = 0; d < run.devices; d++)
        say("%s%s:%d", d ? "," : "", run.prefix, run.ordinals[d]);
    if (run.on_host || !run.devices)
        say("%s%s", run.devices ? "," : "", run.on_host ? "host" : "none");
    say(" nb=%" PRId64 " math=%s time=%" PRId64 "us info=%d", run.nb,
        run.emulated ? "emulated" : "native", (int64_t)(run.seconds * 1e6), run.result);
    if (run.streamed)
        say(" (out of core)");
    if (run.why_native && *run.why_native)
        say(" (native because %s)", run.why_native);
    if (run.on_host)
        say(" (host because %s)", run.why_host);
    return run.line;
}

int tl_report_end(const settings *s, int result) {
    run.seconds = seconds_now() - run.started;
    run.result = result;
    if (result > 0)
        tl_fail(result, "the leading minor of order %d is not positive definite", result);
    if (s->verbose)
        fprintf(stderr, "tile: %s%s%s\n", tile_last_run(), result ? ": " : "",
                result ? tile_last_error() : "");
    return result;
}
