/* Chooses what to run. See --help. */
#include "core/clock.h"
#include "matrix_market.h"
#include "measure.h"

#include "output.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_DEFAULT_SIZE = 256,
    LAST_CERTAIN_SIZE = 1024,
    LAST_DEFAULT_SIZE = 16384,
    LARGEST_DEFAULT_LAPACKE = 8192
};

static const double default_run_seconds = 40;

static bool any_wrong, any_missing;

static bool peer_runs(const options *o, peer p, int64_t n) {
    bool on_host = p == PEER_LAPACKE || p == PEER_OPENBLAS;
    if (!gpu() && !on_host && p != PEER_GEMM && p != PEER_POTRF)
        return false;
    if (o->peers)
        return has(o->peers, (int)p);
    return !on_host || !gpu() || n <= LARGEST_DEFAULT_LAPACKE;
}

static unsigned peers_of(const heading *h) {
    const routine *r = h->routine_call->routine;
    return (!r->peer ? 0 : 1U << (r->peer_is_blas ? PEER_OPENBLAS : PEER_LAPACKE)) |
           (h->factors ? 1U << PEER_GEMM : 0) | (gpu() ? gpu()->peers_of(h->routine_call) : 0);
}

static place place_of(peer p) {
    if (p == PEER_CUSOLVER || p == PEER_CUBLAS || (p == PEER_GEMM && gpu()))
        return IN_DEVICE;
    return p == PEER_CUSOLVER_PINNED ? IN_PINNED : IN_HOST;
}

/* The rows for one routine on one input. */
typedef struct {
    heading heading;
    trial *trial;
    result *rows;
    int count;
} table;

static void add_row(table *t, int implementation, place where, const char *variant) {
    result wanted = {.implementation = implementation, .where = where, .variant = variant};
    print_progress(&t->heading, &wanted);
    if (measure(t->trial, &wanted)) {
        if (!t->rows)
            t->rows = allocate(PLACES * MOST_VARIANTS + PEERS, sizeof *t->rows);
        t->rows[t->count++] = wanted;
        any_wrong |= !wanted.verdict.right;
        return;
    }
    print_progress(&t->heading, NULL);
    fprintf(stderr, "skipped %s on %s memory: no room for n = %" PRId64 "\n",
            implementation == TILE ? "tile" : peer_names[implementation], place_names[where],
            t->heading.in->n);
    any_missing |= implementation == TILE;
}

static void print_rows(table *t) {
    print_results(&t->heading, t->rows, t->count);
    free(t->rows);
    t->rows = NULL;
    t->count = 0;
}

/* Runs tile in each memory and variant, and then the peers that are wanted. Where the peer is
 * tile's own potrf, each memory and variant has its own, and so a table of its own. */
static void run_call(trial *on, routine_call wanted, bool resident) {
    table t = {trial_choose(on, wanted, resident), .trial = on};
    const options *o = on->options;
    const bool beside_potrf = wanted.routine->replaces_potrf;
    for (place where = IN_HOST; where < PLACES; where++)
        for (int v = 0; o->variants[v] && has(o->places, (int)where); v++) {
            add_row(&t, TILE, where, o->variants[v]);
            if (beside_potrf && peer_runs(o, PEER_POTRF, 0))
                add_row(&t, PEER_POTRF, where, o->variants[v]);
            if (beside_potrf)
                print_rows(&t);
        }
    for (peer p = PEER_LAPACKE; p < PEERS; p++)
        if (has(peers_of(&t.heading), (int)p) && peer_runs(o, p, on->in->n))
            add_row(&t, (int)p, place_of(p), "");
    if (!beside_potrf)
        print_rows(&t);
}

/* Why the routine cannot be measured on this input, or NULL. */
static const char *obstacle(const routine *r, const input *in, int64_t k) {
    if (r->refines && element_is_single(in->type))
        return "it needs precision d or z";
    if (r->needs_even_rows && in->kind == SCALED)
        return "its check would see only the largest rows of scaled";
    return content_of(r, A) == PARTIAL_FACTOR && k > in->n ? "--nrhs is more than n" : NULL;
}

static void run_widths(trial *t, routine_call wanted, bool resident) {
    const number_list *widths = &t->options->nrhs;
    for (int i = 0; i < (has_width(wanted.routine) ? widths->count : 1); i++) {
        wanted.k = widths->values[i];
        const char *cause = obstacle(wanted.routine, t->in, wanted.k);
        if (cause)
            fprintf(stderr, "skipped %s: %s\n", resident ? resident_trsm : wanted.routine->name,
                    cause);
        else
            run_call(t, wanted, resident);
    }
}

static void run_routine(trial *t, const routine *r, bool resident) {
    const uint64_t sides = r->sides ? t->options->sides : 1,
                   transposes = r->transposes ? t->options->transposes : 1;
    for (int side = 0; side < 2; side++)
        for (int trans = 0; has(sides, side) && trans < 3; trans++)
            if (has(transposes, trans))
                run_widths(t, (routine_call){r, .side = "LR"[side], .trans = "NTC"[trans]},
                           resident);
}

static void run_input(const options *o, input in) {
    in.bad_pivot = o->bad_pivot;
    if (o->condition)
        input_set_condition(&in, (double)o->condition);
    for (int upper = 0; upper < 2; upper++) {
        trial *t = trial_create(o, &in, "LU"[upper]);
        for (int i = 0; i <= routine_count() && has(o->triangles, upper); i++)
            if (has(o->routines, i))
                run_routine(t, routine_at(i) ? routine_at(i) : routine_named("trsm"),
                            !routine_at(i));
        trial_destroy(t);
    }
    input_free(&in);
}

static void run_size(const options *o, int64_t n) {
    for (element type = ELEMENT_S; type <= ELEMENT_Z; type++) {
        /* Only one triangle of a host array is ever touched. */
        double bytes = (double)n * (double)n * (double)element_size(type) / 2;
        if (has(o->precisions, (int)type) && bytes > 4 * physical_memory())
            die("n = %" PRId64 " is too large: its triangle takes %.3g GB", n, bytes / 1e9);
        for (generator kind = DOMINANT; kind < GENERATORS; kind++)
            if (has(o->precisions, (int)type) && has(o->generators, (int)kind))
                run_input(o, input_generated(kind, type, n, 1));
    }
}

/* Doubles the order for as long as the next one, at 8 times the work, would end in time. */
static void run_default_sizes(const options *o) {
    double end = seconds_now() + default_run_seconds, took = 0;
    for (int64_t n = FIRST_DEFAULT_SIZE; n <= LAST_DEFAULT_SIZE; n *= 2) {
        double start = seconds_now();
        if (n > LAST_CERTAIN_SIZE && start + 8 * took > end)
            return;
        run_size(o, n);
        took = seconds_now() - start;
    }
}

static view read_file(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        die("%s: %s", path, strerror(errno));
    char complaint[COMPLAINT_SIZE];
    view stored = read_matrix_market(file, complaint);
    fclose(file);
    if (!stored.data)
        die("%s: %s", path, complaint);
    if (*complaint)
        fprintf(stderr, "%s: %s\n", path, complaint);
    return stored;
}

static void choose_defaults(options *o, view stored) {
    if (!o->precisions)
        o->precisions = 1U << (stored.data ? stored.type : ELEMENT_D);
    if (element_is_complex(stored.type) && o->precisions & (1U << ELEMENT_S | 1U << ELEMENT_D))
        die("%s is complex: use --precision c or z", o->matrix);
    if (!o->triangles)
        o->triangles = 1;
    if (!o->generators)
        o->generators = 1U << DOMINANT;
    if (!o->places)
        o->places = 1U << IN_HOST | (gpu() && !getenv("TILE_DEVICES") ? 1U << IN_DEVICE : 0);
    if (o->places != 1U << IN_HOST && !gpu())
        die("--memory: pinned and device memory need a GPU, and there is none");
    for (peer p = PEER_LAPACKE; p < PEERS; p++)
        if (has(o->peers, (int)p) && !peer_runs(o, p, 0))
            fprintf(stderr, "skipped %s: there is no GPU\n", peer_names[p]);
}

int main(int argc, char **argv) {
    options o = parse_options(argc, argv);
    view stored = o.matrix ? read_file(o.matrix) : (view){0};
    print_machine(&o);
    choose_defaults(&o, stored);
    for (element type = ELEMENT_S; o.matrix && type <= ELEMENT_Z; type++)
        if (has(o.precisions, (int)type))
            run_input(&o, input_stored(stored, type));
    for (int i = 0; i < o.sizes.count; i++)
        run_size(&o, o.sizes.values[i]);
    if (!o.matrix && !o.sizes.count)
        run_default_sizes(&o);
    free(stored.data);
    if (any_wrong)
        fprintf(stderr, "bench_potrf: a result was wrong\n");
    return any_wrong ? 1 : any_missing && (o.sizes.count || o.matrix) ? 2 : 0;
}
