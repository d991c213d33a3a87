#include "timing.h"

#include "core/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_REPEATS = 3, MOST_REPEATS = 201 };

/* Small orders are repeated for this long, checks included. */
static const double repeating_seconds = 0.25;

/* The most memory that the process has had resident since the last call. */
static int64_t take_resident_peak(void) {
    int64_t kilobytes = 0;
    char line[256];
    FILE *status = fopen("/proc/self/status", "re"), *reset = fopen("/proc/self/clear_refs", "we");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            kilobytes = strtoll(line + 6, NULL, 10);
    if (status)
        fclose(status);
    if (reset) {
        fputs("5", reset);
        fclose(reset);
    }
    return kilobytes * 1024;
}

static double cpu_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double run_once(subject s, result *r, double *cpu_seconds) {
    double cpu_before = cpu_now(), before = seconds_now();
    s.run(s.state, r);
    double seconds = seconds_now() - before;
    *cpu_seconds = cpu_now() - cpu_before;
    if (r->implementation == TILE)
        snprintf(r->ran, sizeof r->ran, "%s", r->info < 0 ? tile_last_error() : tile_last_run());
    return seconds;
}

static void run_first(subject s, result *r) {
    s.restore(s.state, r->where);
    take_resident_peak();
    int64_t resident = take_resident_peak();
    r->first_seconds = run_once(s, r, &r->cpu_seconds);
    r->seconds = r->least_seconds = r->most_seconds = r->first_seconds;
    r->host_bytes = max64(0, take_resident_peak() - resident);
    r->verdict = s.judge(s.state, r);
    r->devices = r->implementation == TILE ? tile_device_count(NULL) : 0;
    for (int d = 0; d < r->devices; d++)
        for (int counter = 0; counter < COUNTED; counter++)
            r->counts[counter][d] = tile_context_count(NULL, (tile_counter)counter, d);
}

void note_times(result *r, double *seconds) {
    r->seconds = median(seconds, r->repeats);
    r->least_seconds = seconds[0];
    r->most_seconds = seconds[r->repeats - 1];
}

void time_calls(subject s, const options *o, result *r) {
    const int asked = (int)o->repeats;
    run_first(s, r);
    int most = asked ? asked : MOST_REPEATS;
    double *seconds = allocate(most, sizeof(double)), *cpu = allocate(most, sizeof(double));
    double until = seconds_now() + repeating_seconds;
    while (r->verdict.right && r->repeats < most &&
           (asked || r->repeats < LEAST_REPEATS || seconds_now() < until)) {
        s.restore(s.state, r->where);
        seconds[r->repeats] = run_once(s, r, &cpu[r->repeats]);
        r->repeats++;
        if (!o->check_last)
            r->verdict = s.judge(s.state, r);
    }
    if (r->repeats && o->check_last)
        r->verdict = s.judge(s.state, r);
    if (r->repeats) {
        note_times(r, seconds);
        r->cpu_seconds = median(cpu, r->repeats);
    }
    free(seconds);
    free(cpu);
}

tile_context *context_for(const char *variant) {
    tile_context *context = NULL;
    if (tile_context_create(&context))
        die("%s", tile_last_error());
    char *copy = strdup(variant), *rest = NULL;
    for (char *value = strtok_r(copy, " ", &rest); value; value = strtok_r(NULL, " ", &rest)) {
        const char *name = strsep(&value, "=");
        if (!value)
            die("--variant: \"%s\" is not NAME=VALUE", name);
        if (tile_context_set(context, name, value))
            die("--variant: %s", tile_last_error());
    }
    free(copy);
    return context;
}
