#include "measure.h"

#include "timing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

trial *trial_create(const options *o, const input *in, char uplo) {
    trial *t = allocate(1, sizeof *t);
    t->options = o;
    t->in = in;
    t->uplo = uplo;
    return t;
}

void trial_destroy(trial *t) {
    lone_matrix_destroy(&t->lone);
    workload_destroy(&t->workload);
    free(t);
}

static bool is_lone(const trial *t) {
    return t->lone.in != NULL;
}

heading trial_choose(trial *t, routine_call wanted, bool resident) {
    const options *o = t->options;
    const int64_t n = t->in->n, usual_batch = max64(1, min64(100000, 100000000 / n / n));
    wanted.type = t->in->type;
    wanted.layout = o->layout;
    wanted.uplo = t->uplo;
    wanted.n = n;
    wanted.count = o->batch ? o->batch : usual_batch;
    wanted.one_factor = o->one_factor && wanted.routine == routine_named("potrs-batched");
    if (wanted.trans == 'C' && !element_is_complex(wanted.type))
        wanted.trans = 'T'; /* a real matrix has one transpose */
    const routine_call c = new_call(wanted, o->padding, o->padding);
    const double entries = (double)c.count * (double)n * (double)(c.a.ld + c.k);
    t->resident = resident;
    lone_matrix_destroy(&t->lone);
    if (c.routine == routine_named("potrf"))
        t->lone = lone_matrix_create(t->in, c.a);
    else if ((c.routine->batching ? 3 : 1.5) * entries * (double)element_size(c.type) >
             physical_memory())
        die("n = %" PRId64 " is too large: %s is checked with three copies", n, c.routine->name);
    else
        workload_choose(&t->workload, t->in, c);
    t->chosen = is_lone(t) ? c : t->workload.given;
    return (heading){o, t->in, &t->chosen, resident ? resident_trsm : c.routine->name, is_lone(t)};
}

static bool is_on_gpu(const result *r) {
    return r->implementation != TILE && r->implementation != PEER_LAPACKE &&
           r->implementation != PEER_OPENBLAS;
}

static void restore(void *state, place where) {
    trial *t = state;
    if (is_lone(t))
        lone_matrix_restore(&t->lone, where);
    else
        workload_restore(&t->workload, where);
}

static void run(void *state, result *r) {
    const trial *t = state;
    if (is_on_gpu(r))
        gpu()->run_peer(t->placed);
    else if (r->implementation != TILE)
        r->info = run_peer(t->placed);
    else if (t->options->async && is_lone(t) && r->where == IN_DEVICE)
        r->info = gpu()->run_async(t->placed);
    else
        r->info = run_tile(t->placed);
}

/* TILE_TOLERANCE in the variant's context, or 0 for a peer. */
static double tolerance_of(const result *r) {
    char value[64] = "0";
    if (r->implementation == TILE)
        tile_context_get(NULL, "TILE_TOLERANCE", value, sizeof value);
    return strtod(value, NULL);
}

/* A tolerance may cost a nearly singular matrix its definiteness. */
static bool is_blamed_on_tolerance(const trial *t, const result *r) {
    return r->info > 0 && (!t->lone.expected_info || r->info < t->lone.expected_info) &&
           tolerance_of(r) > 0 && tolerance_explains(t->in, r->info, tolerance_of(r));
}

static verdict judge(void *state, result *r) {
    trial *t = state;
    if (is_on_gpu(r))
        r->info = t->placed->status = gpu()->peer_info();
    r->iter = t->placed->iter;
    r->rank = (int)max64(0, t->placed->rank);
    if (is_lone(t) ? r->info != t->lone.expected_info : !succeeded(t->placed)) {
        r->flops = NAN; /* it stopped early, so it has no rate */
        return (verdict){NAN, NAN, NAN, is_blamed_on_tolerance(t, r), NAN};
    }
    if (!is_lone(t)) {
        const double ratio = workload_ratio(&t->workload, r->where);
        return (verdict){ratio, NAN, NAN, ratio < PASSING_RATIO, NAN};
    }
    verdict v = lone_matrix_verdict(&t->lone, r->where);
    const double tolerance = tolerance_of(r);
    v.right |= v.error * unit_roundoff(t->in->type) < tolerance && v.residual < tolerance;
    return v;
}

/* False if there is no room. */
static bool place_call(trial *t, const result *r) {
    t->placed = &t->workload.placed;
    if (!is_lone(t))
        return workload_place(&t->workload, r->where, t->resident && r->implementation == TILE);
    t->placed = &t->chosen;
    t->placed->async = false;
    t->placed->a = lone_matrix_in(&t->lone, r->where);
    return t->placed->a.data != NULL;
}

static void time_and_take_norm(trial *t, result *r) {
    time_calls((subject){t, restore, run, judge}, t->options, r);
    if (t->options->norm && is_lone(t) && !r->info)
        r->error_norm = lone_matrix_error_norm(&t->lone, r->where);
}

static bool measure_tile(trial *t, result *r) {
    tile_context_use(context_for(r->variant));
    const int status = t->resident ? make_resident(t->placed) : 0;
    if (status && status != TILE_ERROR_MEMORY)
        die("%s", tile_last_error());
    if (!status)
        time_and_take_norm(t, r);
    if (t->placed->resident)
        tile_matrix_destroy(t->placed->resident);
    tile_context_destroy(tile_context_use(NULL));
    return !status;
}

static bool measure_chosen_call(trial *t, result *r) {
    r->flops = flops_of(&t->chosen);
    if (!place_call(t, r))
        return false;
    if (r->implementation == TILE)
        return measure_tile(t, r);
    snprintf(r->ran, sizeof r->ran, "%s", is_on_gpu(r) ? "cuda" : "host");
    const bool ready = !is_on_gpu(r) || gpu()->prepare_peer(t->placed, r->where);
    if (ready)
        time_and_take_norm(t, r);
    if (is_on_gpu(r))
        gpu()->finish_peer();
    return ready;
}

/* tile's own potrf, as the peer of a routine that spares one. */
static bool measure_potrf(trial *t, result *r) {
    int variant = 0;
    while (t->options->variants[variant] != r->variant)
        variant++;
    result *known = &t->factorizations[r->where][variant];
    if (!known->variant) {
        result found = {.implementation = TILE, .where = r->where, .variant = r->variant};
        trial *own = trial_create(t->options, t->in, t->uplo);
        trial_choose(own, (routine_call){.routine = routine_named("potrf")}, false);
        if (measure_chosen_call(own, &found))
            *known = found;
        trial_destroy(own);
    }
    *r = *known;
    r->implementation = PEER_POTRF;
    return known->variant != NULL;
}

bool measure(trial *t, result *r) {
    if (r->implementation == PEER_GEMM)
        return measure_gemm(&t->chosen, r);
    return r->implementation == PEER_POTRF ? measure_potrf(t, r) : measure_chosen_call(t, r);
}
