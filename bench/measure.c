#include "measure.h"

#include "error_norm.h"
#include "gemm.h"
#include "routines.h"
#include "timing.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STRIP_WIDTH = 1024 };
static const int64_t most_kept_bytes = INT64_C(18) << 30;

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

/* The strips are generated once and kept on the device, unless they would crowd it. */
static void restore_on_device(trial *t, view a) {
    const int64_t bytes = a.rows * (a.rows + STRIP_WIDTH) / 2 * element_size(a.type);
    const bool kept = t->kept_strips;
    if (!kept && bytes <= most_kept_bytes)
        t->kept_strips = gpu()->allocate(IN_DEVICE, bytes);
    char *next = t->kept_strips;
    for (int64_t col = 0; col < a.cols; col += STRIP_WIDTH) {
        const view to = strip_of(a, col), strip = view_over(t->strip, to, 1),
                   copy = next ? view_over(next, to, 1) : to;
        if (!kept) {
            input_write(t->in, strip, col, col);
            gpu()->copy(copy, strip);
        }
        if (next) {
            gpu()->copy(to, copy);
            next += view_bytes(copy);
        }
    }
}

static void restore(void *state, place where) {
    trial *t = state;
    view a = array_in(t, where);
    if (!is_potrf(t)) {
        workload_restore(&t->workload, where);
        return;
    }
    if (where == IN_DEVICE)
        restore_on_device(t, a);
    else
        input_write(t->in, a, 0, 0);
}

static bool by_cusolver(const result *r) {
    return r->implementation != TILE && r->implementation != PEER_LAPACKE;
}

static void run(void *state, result *r) {
    trial *t = state;
    arguments call = is_potrf(t) ? t->shape : t->workload.copies[r->where];
    call.a = array_in(t, r->where);
    if (by_cusolver(r) && is_potrf(t))
        gpu()->potrf(call.a, r->where);
    else if (by_cusolver(r))
        gpu()->family_run(&call);
    else if (t->options->async && is_potrf(t) && r->where == IN_DEVICE)
        r->info = gpu()->potrf_async(call.a, call.layout);
    else
        r->info = r->implementation == TILE ? run_tile(&call) : run_lapacke(&call);
    r->iter = call.iter;
}

/* Only tile's own runs have one, from the variant's context. */
static double tolerance_of(const result *r) {
    char value[64] = "0";
    if (r->implementation == TILE)
        tile_context_get(NULL, "TILE_TOLERANCE", value, sizeof value);
    return strtod(value, NULL);
}

/* A tolerance may cost a nearly singular matrix its definiteness. */
static bool is_blamed_on_tolerance(const trial *t, const result *r) {
    return r->info > 0 && (!t->expected_info || r->info < t->expected_info) &&
           tolerance_of(r) > 0 && tolerance_explains(t->in, r->info, tolerance_of(r));
}

static verdict judge(void *state, result *r) {
    trial *t = state;
    place where = r->where;
    view a = array_in(t, where);
    if (by_cusolver(r) && is_potrf(t))
        r->info = gpu()->potrf_info();
    int info = r->info;
    if (info != t->expected_info)
        return (verdict){NAN, NAN, NAN, is_blamed_on_tolerance(t, r)};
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
    double tolerance = tolerance_of(r);
    v.right |= v.error * unit_roundoff(a.type) < tolerance && v.residual < tolerance;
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
    shape.one_factor = o->one_factor && r == RUN_POTRS_BATCHED;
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
        restore(&t, IN_HOST);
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
    if (t->kept_strips)
        gpu()->release(IN_DEVICE, t->kept_strips);
    checker_destroy(t->checker);
}

/* The last run's factor is still in its array. */
static void time_and_take_norm(trial *t, result *r) {
    time_calls((subject){t, restore, run, judge}, t->options, r);
    if (r->info != t->expected_info) /* it stopped early, so it has no rate */
        r->flops = NAN;
    if (!t->options->norm || !is_potrf(t) || r->info)
        return;
    view l = array_in(t, r->where == IN_DEVICE ? IN_HOST : r->where);
    if (!l.data)
        die("--norm: no host memory for a copy of the factor");
    if (r->where == IN_DEVICE)
        gpu()->copy(l, array_in(t, IN_DEVICE));
    r->error_norm = error_norm(t->in, l);
}

bool measure(void *state, result *r) {
    trial *t = state;
    r->flops = flops_of(&t->shape);
    if (r->implementation == PEER_GEMM)
        return measure_gemm(&t->shape, r);
    view a = array_in(t, r->where);
    if (!a.data)
        return false;
    if (r->implementation == TILE) {
        tile_context_use(context_for(r->variant));
        time_and_take_norm(t, r);
        tile_context_destroy(tile_context_use(NULL));
        return true;
    }
    bool on_gpu = by_cusolver(r);
    snprintf(r->ran, sizeof r->ran, "%s", on_gpu ? "cuda" : "host");
    bool ready = !on_gpu || (is_potrf(t) ? gpu()->potrf_prepare(a, r->where)
                                         : gpu()->family_prepare(&t->workload.copies[r->where]));
    if (ready)
        time_and_take_norm(t, r);
    if (on_gpu)
        (is_potrf(t) ? gpu()->potrf_finish : gpu()->family_finish)();
    return ready;
}

heading heading_of(const trial *t) {
    routine r = t->shape.routine;
    const char *mixed = element_is_complex(t->in->type) ? "cposv" : "sposv";
    return (heading){t->options,
                     t->in,
                     routine_names[r],
                     r == RUN_MIXED ? mixed : routine_names[r],
                     t->shape.a,
                     t->shape.b.cols,
                     is_batched(r) ? t->shape.count : 0,
                     .factors = r == RUN_POTRF,
                     .refines = r == RUN_MIXED};
}
