#include "measure.h"

#include "core/clock.h"
#include "gemm.h"
#include "routines.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STRIP_WIDTH = 1024, LEAST_REPEATS = 3, MOST_REPEATS = 201 };

/* Small orders are repeated for this long, checks included. */
static const double repeating_seconds = 0.25;

static bool is_potrf(const trial *t) {
    return t->shape.routine == RUN_POTRF;
}

static view array_in(trial *t, place where) {
    view a = t->shape.a;
    if (!is_potrf(t))
        return workload_in(&t->workload, where) ? t->workload.copies[where].a : a;
    int64_t bytes = a.rows * view_pitch(a);
    if (!t->arrays[where])
        t->arrays[where] = where == IN_HOST ? malloc((size_t)bytes) : gpu()->allocate(where, bytes);
    if (where == IN_DEVICE && !t->strip)
        t->strip =
            gpu()->allocate(IN_PINNED, a.rows * min64(a.rows, STRIP_WIDTH) * element_size(a.type));
    a.data = where == IN_DEVICE && !t->strip ? NULL : t->arrays[where];
    return a;
}

static view strip_of(view a, int64_t col) {
    return view_block(a, col, col, a.rows - col, min64(STRIP_WIDTH, a.cols - col));
}

static void restore(trial *t, view a, place where) {
    if (!is_potrf(t)) {
        workload_restore(&t->workload, where);
        return;
    }
    if (where != IN_DEVICE)
        input_write(t->in, a, 0, 0);
    for (int64_t col = 0; where == IN_DEVICE && col < a.cols; col += STRIP_WIDTH) {
        view strip = view_over(t->strip, strip_of(a, col), 1);
        input_write(t->in, strip, col, col);
        gpu()->copy(strip_of(a, col), strip);
    }
}

static verdict judge(trial *t, view a, place where, int info) {
    if (info != t->expected_info)
        return (verdict){NAN, NAN, NAN, false};
    if (!is_potrf(t)) {
        double ratio = workload_ratio(&t->workload, where);
        return (verdict){ratio, NAN, NAN, ratio < PASSING_RATIO};
    }
    if (info > 0)
        a = view_block(a, 0, 0, info - 1, info - 1);
    if (where != IN_DEVICE)
        checker_add(t->checker, a, 0);
    for (int64_t col = 0; where == IN_DEVICE && col < a.cols; col += STRIP_WIDTH) {
        view strip = view_over(t->strip, strip_of(a, col), 1);
        gpu()->copy(strip, strip_of(a, col));
        checker_add(t->checker, strip, col);
    }
    verdict v = checker_verdict(t->checker);
    if (info > 0)
        v.logdet = NAN;
    return v;
}

static arguments shape_for(const options *o, const input *in, routine r, bool upper, int64_t nrhs) {
    int64_t n = in->n, usual_batch = max64(1, min64(100000, 100000000 / n / n));
    bool by_rows = o->layout == TILE_ROW_MAJOR;
    arguments shape = {r, o->layout,
                       .count = !is_batched(r) ? 1
                                : o->batch     ? o->batch
                                               : usual_batch};
    shape.a = (view){NULL, n, n, n + o->padding, in->type, upper != by_rows, false};
    if (has_rhs(r))
        shape.b =
            (view){NULL, n, nrhs, (by_rows ? nrhs : n) + o->padding, in->type, by_rows, false};
    if (r == RUN_MIXED)
        shape.x = shape.b;
    return shape;
}

trial trial_create(const options *o, const input *in, routine r, bool upper, int64_t nrhs) {
    trial t = {.options = o, .in = in, .shape = shape_for(o, in, r, upper, nrhs)};
    if (!is_potrf(&t)) {
        double entries = (double)t.shape.count * (double)in->n * (double)(t.shape.a.ld + nrhs);
        if (3 * entries * (double)element_size(in->type) > physical_memory())
            die("n = %" PRId64 " is too large: %s is checked with three copies", in->n,
                routine_names[r]);
        if (workload_create(&t.workload, in, t.shape))
            die("%s needs a factor: %s", routine_names[r], tile_last_error());
        return t;
    }
    t.expected_info = in->bad_pivot <= in->n ? (int)in->bad_pivot : 0;
    if (in->kind == FROM_FILE) {
        view a = array_in(&t, IN_HOST);
        if (!a.data)
            die("no memory for a second copy of the matrix");
        restore(&t, a, IN_HOST);
        t.expected_info = call_lapacke(a);
    }
    t.checker = checker_create(in, t.expected_info ? t.expected_info - 1 : in->n);
    return t;
}

void trial_destroy(trial *t) {
    if (!is_potrf(t)) {
        workload_destroy(&t->workload);
        return;
    }
    free(t->arrays[IN_HOST]);
    for (place where = IN_PINNED; where < PLACES; where++)
        if (t->arrays[where])
            gpu()->release(where, t->arrays[where]);
    if (t->strip)
        gpu()->release(IN_PINNED, t->strip);
    checker_destroy(t->checker);
}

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

static double run_once(trial *t, result *r, view a, double *cpu_seconds) {
    arguments call = is_potrf(t) ? t->shape : t->workload.copies[r->where];
    call.a = a;
    double cpu_before = cpu_now(), before = seconds_now();
    bool on_gpu = r->implementation != TILE && r->implementation != PEER_LAPACKE;
    if (on_gpu && is_potrf(t))
        gpu()->potrf(a, r->where);
    else if (on_gpu)
        gpu()->family_run(&call);
    else
        r->info = r->implementation == TILE ? run_tile(&call) : run_lapacke(&call);
    double seconds = seconds_now() - before;
    *cpu_seconds = cpu_now() - cpu_before;
    r->iter = call.iter;
    if (on_gpu && is_potrf(t))
        r->info = gpu()->potrf_info();
    if (r->implementation == TILE)
        snprintf(r->ran, sizeof r->ran, "%s", r->info < 0 ? tile_last_error() : tile_last_run());
    return seconds;
}

static void run_first(trial *t, result *r, view a) {
    restore(t, a, r->where);
    take_resident_peak();
    int64_t resident = take_resident_peak();
    r->seconds = r->first_seconds = run_once(t, r, a, &r->cpu_seconds);
    r->host_bytes = max64(0, take_resident_peak() - resident);
    r->verdict = judge(t, a, r->where, r->info);
    r->devices = r->implementation == TILE ? tile_device_count(NULL) : 0;
    for (int d = 0; d < r->devices; d++)
        for (int counter = 0; counter < COUNTED; counter++)
            r->counts[counter][d] = tile_context_count(NULL, (tile_counter)counter, d);
}

static void run_all(trial *t, result *r, view a) {
    run_first(t, r, a);
    int asked = (int)t->options->repeats, most = asked ? asked : MOST_REPEATS;
    double *seconds = allocate(most, sizeof(double)), *cpu = allocate(most, sizeof(double));
    double until = seconds_now() + repeating_seconds;
    while (r->verdict.right && r->repeats < most &&
           (asked || r->repeats < LEAST_REPEATS || seconds_now() < until)) {
        restore(t, a, r->where);
        seconds[r->repeats] = run_once(t, r, a, &cpu[r->repeats]);
        r->repeats++;
        r->verdict = judge(t, a, r->where, r->info);
    }
    if (r->repeats) {
        r->seconds = median(seconds, r->repeats);
        r->cpu_seconds = median(cpu, r->repeats);
    }
    free(seconds);
    free(cpu);
}

/* A context of its own, so that every variant's first call starts cold. */
static tile_context *context_for(const char *variant) {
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

bool measure(trial *t, result *r) {
    if (r->implementation == PEER_GEMM)
        return measure_gemm(&t->shape, r);
    view a = array_in(t, r->where);
    if (!a.data)
        return false;
    if (r->implementation == TILE) {
        tile_context_use(context_for(r->variant));
        run_all(t, r, a);
        tile_context_destroy(tile_context_use(NULL));
        return true;
    }
    bool on_gpu = r->implementation != PEER_LAPACKE;
    snprintf(r->ran, sizeof r->ran, "%s", on_gpu ? "cuda" : "host");
    bool ready = !on_gpu || (is_potrf(t) ? gpu()->potrf_prepare(a, r->where)
                                         : gpu()->family_prepare(&t->workload.copies[r->where]));
    if (ready)
        run_all(t, r, a);
    if (on_gpu)
        (is_potrf(t) ? gpu()->potrf_finish : gpu()->family_finish)();
    return ready;
}
