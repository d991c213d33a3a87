/* A call on a process grid: checks that all ranks agree on, and each rank's choice of devices. */
#include "api/grid.h"

#include "api/grid_diagonal.h"
#include "api/routines.h"
#include "core/card.h"
#include "distributed/grid.h"
#include "driver/report.h"
#include "host/kernels.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

typedef struct {
    call call;
    grid_rank rank;
    operand a, b;
} grid_call;

static bool has_rhs(const grid_request *r) {
    return r->routine == GRID_POTRS || r->routine == GRID_POSV;
}

static void take_block_size(call *c, const char *name, int64_t nb) {
    c->argument++;
    if (nb < 1 || nb > INT_MAX)
        tl_refuse(c, "%s is %" PRId64 ": it must be from 1 to %d", name, nb, INT_MAX);
}

static axis own_indices(const grid_link *link, scope along, int64_t length, int64_t nb) {
    return tl_cyclic_indices((range){0, length}, nb, link->place[along], link->places[along]);
}

/* Local arrays are column-major, as ScaLAPACK's are. */
static operand take_local(call *c, const char *name, const void *data, int64_t ld,
                          local_matrix *s) {
    if (!c->status)
        *s = tl_local_like(view_packed(NULL, c->shape.type, 0, 0), s->rows, s->cols);
    operand o = tl_take_pointer(c, name, data, s->entries);
    tl_take_leading(c, name, &o, ld);
    if (o.array.ld > INT_MAX)
        tl_refuse(c, "ld%s is %" PRId64 ": on a grid it must be at most %d", name, ld, INT_MAX);
    s->entries = o.array;
    s->device = is_on_device(o.place) ? 0 : NO_DEVICE;
    return o;
}

/* The arguments are (grid, uplo, n, nb, a, lda), the same and logdet, or (grid, uplo, n, nrhs, nb,
 * nb_rhs, a, lda, b, ldb). */
static void take_arguments(grid_call *g, grid_link *link, const grid_request *r) {
    call *c = &g->call;
    tl_call_start(c, 0, r->type, TILE_COL_MAJOR, r->uplo, NULL);
    c->on_grid = (node_place){link->node_rank, link->node_size};
    tl_take_order(c, r->n);
    if (has_rhs(r))
        tl_take_count(c, "nrhs", r->nrhs);
    take_block_size(c, "nb", r->nb);
    if (has_rhs(r))
        take_block_size(c, "nb_rhs", r->nb_rhs);
    local_matrix a = {.rows = own_indices(link, ALONG_ROWS, r->n, r->nb),
                      .cols = own_indices(link, ALONG_COLS, r->n, r->nb)};
    local_matrix b = {.rows = a.rows, .cols = own_indices(link, ALONG_COLS, r->nrhs, r->nb_rhs)};
    g->a = take_local(c, "a", r->a, r->lda, &a);
    if (has_rhs(r))
        g->b = take_local(c, "b", r->b, r->ldb, &b);
    if (r->routine == GRID_LOGDET)
        tl_take_host_result(c, "logdet", r->logdet, sizeof *r->logdet);
    if (is_on_device(g->a.place) && is_on_device(g->b.place) &&
        !is_same_device(g->a.place, g->b.place)) {
        c->argument--;
        tl_refuse(c, "b must be in host memory, or on a's device");
    }
    if (c->upper)
        a = (local_matrix){view_transpose(a.entries), a.cols, a.rows, a.device};
    g->a.array = a.entries;
    g->a.triangle = true;
    g->rank = (grid_rank){.n = r->n, .nb = r->nb, .a = a, .b = b, .place = g->a.place};
    g->rank.factoring = r->routine == GRID_POTRF || r->routine == GRID_POSV;
    g->rank.solving = has_rhs(r) && r->nrhs;
    g->rank.inverting = r->routine == GRID_POTRI;
    communicator *comm = &g->rank.comm;
    *comm =
        (communicator){link, .transposed = c->upper, .traffic = &c->context->counts[HOST_COUNTERS]};
    for (scope who = ALONG_ROWS; who <= WHOLE_GRID; who++) {
        scope given = who == WHOLE_GRID || !c->upper ? who
                      : who == ALONG_ROWS            ? ALONG_COLS
                                                     : ALONG_ROWS;
        comm->places[who] = link->places[given];
        comm->place[who] = link->place[given];
    }
}

static int require_the_same_call(grid_call *g, const grid_request *r) {
    enum { FACTS = 7 };
    const struct {
        const char *name;
        int error;
        int64_t value;
    } facts[FACTS] = {{"the routine", TILE_ERROR_STATE, r->routine * ELEMENT_BYTE + r->type},
                      {"uplo", -2, g->call.upper},
                      {"n", -3, r->n},
                      {"nrhs", -4, r->nrhs},
                      {"nb", has_rhs(r) ? -5 : -4, r->nb},
                      {"nb_rhs", -6, r->nb_rhs},
                      {"TILE_TRANSPORT", TILE_ERROR_SETTING, g->call.settings.transport}};
    int64_t extremes[FACTS][2];
    for (int i = 0; i < FACTS; i++) {
        extremes[i][0] = facts[i].value;
        extremes[i][1] = -facts[i].value;
    }
    int status = tl_maximum(&g->rank.comm, extremes[0], 2 * FACTS);
    for (int i = 0; i < FACTS && !status; i++)
        if (extremes[i][0] != -extremes[i][1])
            return tl_fail(facts[i].error, "%s is not the same on every rank", facts[i].name);
    return status;
}

/* One call on a grid at a time uses a process's devices, whatever its context. NCCL's kernels wait
 * for their peers, so two communicators that are in use at once can deadlock. */
static pthread_mutex_t process_gate = PTHREAD_MUTEX_INITIALIZER;

/* Collective: takes every rank's gate, and returns whether this rank holds `gate`, which is NULL if
 * it needs no device. Calls on two grids would deadlock if each got some ranks' devices. So they
 * pass the gates in one order: while a rank waits at its gate, no later rank holds its own. Past
 * all the gates only plain calls can be ahead, and those wait for no other rank. */
static bool pass_gates(communicator *comm, pthread_mutex_t *gate) {
    const int64_t own = comm->link->process;
    for (bool held = false;;) {
        held = held || (gate && !pthread_mutex_trylock(gate));
        int64_t negated = gate && !held ? -own : -INT64_MAX;
        tl_maximum(comm, &negated, 1);
        int64_t first_shut_out = -negated;
        if (comm->link->broken || first_shut_out == INT64_MAX)
            return held;
        if (held && own > first_shut_out) {
            pthread_mutex_unlock(gate);
            held = false;
        } else if (gate && !held && own == first_shut_out) {
            held = !pthread_mutex_lock(gate);
        }
        tl_maximum(comm, &(int64_t){0}, 1); /* the later ranks try again only once it is through */
    }
}

static bool has_device_array(const grid_call *g) {
    return is_on_device(g->a.place) || is_on_device(g->b.place);
}

/* Runs the grid's algorithm. A rank whose devices cannot start uses the host, for host arrays. */
static int run(grid_call *g) {
    call *c = &g->call;
    grid_rank *r = &g->rank;
    operand leader = {c->shape, .place = is_on_device(g->a.place) ? g->a.place : g->b.place};
    fallback_rule fallback = has_device_array(g) ? FALL_BACK_NEVER : FALL_BACK_ALWAYS;
    request asked = {&tl_grid_algorithm, r, {leader}, fallback, .every_device = true};
    pthread_mutex_t *gate = &process_gate;
    r->tile_size = c->settings.nb;
    bool held = pass_gates(&r->comm, has_device_array(g) || tl_is_large(c, r->n) ? gate : NULL);
    int status = r->comm.link->broken ? tl_link_status(&r->comm) : tl_run(c, &asked);
    if (held)
        pthread_mutex_unlock(gate);
    int result = tl_grid_result(r, status);
    tl_report_transport(r->comm.route, r->comm.neighbours);
    return r->changed && result == TILE_ERROR_DEVICE && !status ? tl_data_lost(result) : result;
}

/* Runs the plain routine, since on a grid of one rank the local arrays are the whole matrices. */
static int run_alone(grid_call *g, const grid_request *r) {
    call *c = &g->call;
    int result = has_rhs(r) ? tl_solve(c, g->a, g->b, g->rank.factoring)
                 : g->rank.factoring
                     ? tl_factor(c, g->a)
                     : tl_run(c, &(request){&tl_potri_algorithm, .operands = {tl_written(g->a)}});
    /* With host arrays, the host finishes whatever the devices leave undone. */
    g->rank.changed = tl_data_was_lost() || has_device_array(g);
    return result;
}

static bool is_alone(const grid_call *g) {
    return g->rank.comm.places[WHOLE_GRID] == 1 && g->call.settings.transport == TRANSPORT_AUTO;
}

/* Whether every rank needs all of A's diagonal. Emulation does, to scale each row by its entry. */
static bool needs_diagonal(grid_call *g, const grid_request *r) {
    if (!g->rank.factoring)
        return !has_rhs(r);
    int64_t emulates = tl_may_emulate(g->call.settings.math, r->n) && !is_alone(g);
    return !tl_maximum(&g->rank.comm, &emulates, 1) && emulates;
}

static int run_checked(grid_call *g, const grid_request *r) {
    grid_rank *own = &g->rank;
    double *values = NULL;
    int result = needs_diagonal(g, r) ? tl_gather_diagonal(own, &values) : 0;
    if (result)
        return result;
    const view diagonal = view_packed(values, ELEMENT_D, r->n, 1);
    own->diagonal_of_a = values;
    if (r->routine == GRID_LOGDET) {
        tl_report_host(g->call.context, tl_host_is_faster("only the diagonal is read"));
        *r->logdet = tl_host_logdet(diagonal);
    } else if (own->inverting && (result = tl_host_first_zero(diagonal))) {
        tl_report_singular();
    } else if (is_alone(g)) {
        result = run_alone(g, r);
    } else if (r->n && (own->factoring || own->solving || own->inverting)) {
        result = run(g);
    }
    free(values);
    return result;
}

/* After an error: whether on every rank the host can still make the whole call from the start. */
static bool may_start_over(grid_call *g, int error) {
    bool out_of_reach = g->a.place.kind == MEMORY_DEVICE || g->b.place.kind == MEMORY_DEVICE;
    bool forbidden =
        (error == TILE_ERROR_MEMORY || error == TILE_ERROR_DEVICE) && !g->call.settings.fallback;
    int64_t veto = g->rank.changed || forbidden || (error <= TILE_ERROR_SETTING && out_of_reach);
    return !tl_maximum(&g->rank.comm, &veto, 1) && !veto;
}

/* Reads TILE_SYNC, since even a refused call waits. A bad setting replaces the thread's message. */
static sync_policy current_sync(void) {
    settings current;
    tl_context_settings(tl_context(NULL), &current);
    return current.sync;
}

static int run_on_grid(grid_link *link, const grid_request *r, bool *may_rerun) {
    static const char *const names[] = {"potrf", "potrs", "posv", "potri", "logdet"};
    grid_call g = {0};
    sync_policy sync = current_sync();
    take_arguments(&g, link, r);
    g.rank.comm.sync = sync;
    tl_start_listening(&g.rank.comm);
    bool begun = tl_call_begin(&g.call, names[r->routine]);
    if (begun)
        tl_report_grid(link->places);
    int result = tl_agree(&g.rank.comm, g.call.status);
    if (!result && !(result = require_the_same_call(&g, r)))
        result = run_checked(&g, r);
    if (may_rerun)
        *may_rerun = result < 0 && may_start_over(&g, result);
    result = tl_stop_listening(&g.rank.comm, result);
    return begun ? tl_call_end(&g.call, result) : result;
}

const grid_services *tile_internal_grid_services(void) {
    static const grid_services services = {tl_fail, current_sync, tl_maximum, run_on_grid};
    return &services;
}
