/* The steps that every rank takes together, whether or not its own devices can start. */
#include "algorithms/grid/grid.h"

#include "core/arena.h"
#include "core/tuning.h"

#include <limits.h>

static void agree_on_width(grid_rank *r, bool has_devices) {
    if (r->width)
        return;
    int64_t automatic = has_devices ? GRID_PANEL_ON_DEVICES : GRID_PANEL_ON_HOST;
    int64_t width = r->tile_size == AUTOMATIC ? automatic : min64(r->tile_size, WIDEST_TILE);
    tl_maximum(&r->comm, &width, 1);
    /* MPI counts a panel's entries in an int. */
    int64_t fewest = min64(r->comm.places[ALONG_ROWS], r->comm.places[ALONG_COLS]);
    width = min64(min64(width, r->n), INT_MAX / cyclic_count(r->n, r->nb, 0, fewest));
    r->width = width > r->nb ? round_down(width, r->nb) : width;
}

/* posv gets the memory for both its parts at once, so that it cannot fail between them. */
static int64_t plan_on_grid(job *j, const matrix operands[], void *argument, int64_t budget) {
    grid_rank *r = argument;
    (void)operands;
    r->job = j;
    agree_on_width(r, j->plan.devices);
    j->plan.nb = r->width;
    j->plan.devices = r->factoring ? j->plan.devices : j->plan.devices > 0;
    tl_plan_scratch(j, r->n, LARGEST_SCRATCH, budget);
    int64_t factor = r->factoring ? tl_grid_potrf_bytes(r) : 0;
    tl_restart_workspace(j);
    return max64(factor, r->solving ? tl_grid_potrs_bytes(r) : 0);
}

/* Returns the bytes. Each buffer is a panel's width by the most that potrf or potrs puts there. */
static int64_t lay_out_host_memory(grid_rank *r, arena memory) {
    const view a = r->factoring ? r->a.entries : (view){0};
    int64_t ranks = r->comm.places[WHOLE_GRID];
    int64_t rows = max64(a.rows, min64(r->width, r->b.cols.span.end));
    const int64_t lengths[] = {r->width, r->width, rows, max64(rows, a.cols)};
    matrix_message *messages[] = {&r->diagonal_out, &r->diagonal_in, &r->out, &r->in};
    for (int i = 0; i < 4; i++) {
        matrix_message *m = messages[i];
        m->buffer = arena_block(&memory, lengths[i] * r->width * element_size(r->a.entries.type));
        m->pieces = (void *)arena_bytes(&memory, ranks * (int64_t)sizeof *m->pieces);
        m->packed.counts = (void *)arena_bytes(&memory, ranks * (int64_t)sizeof(int));
        m->packed.offsets = (void *)arena_bytes(&memory, ranks * (int64_t)sizeof(int));
    }
    r->info = arena_block(&memory, sizeof(int));
    int64_t columns = r->job->graph.devices ? ceil_div(r->n, r->width) : 0;
    r->block_columns = (void *)arena_bytes(&memory, columns * (int64_t)sizeof(local_matrix));
    return memory.used;
}

static char *host_memory_for(job *j, int64_t bytes) {
    if (!j->graph.devices)
        return tl_host_workspace(j, bytes);
    bool ready = tl_slot(j->staging, &j->graph, 0) &&
                 tl_host_buffer_ready(&j->staging->messages, &j->graph, bytes);
    return ready ? j->staging->messages.data : NULL;
}

static void run_on_grid(job *j, const matrix operands[], void *argument) {
    grid_rank *r = argument;
    char *memory = host_memory_for(j, lay_out_host_memory(r, (arena){0}));
    (void)operands;
    if (!memory)
        return;
    lay_out_host_memory(r, (arena){memory, 0});
    r->device = j->graph.devices ? 0 : NO_DEVICE;
    r->agreed = j->collective = true;
    r->result = tl_agree(&r->comm, 0);
    r->changed = !r->result;
    if (!r->result && r->factoring)
        r->result = tl_grid_potrf(r);
    j->plan.devices = j->plan.devices > 0; /* the first solves alone */
    tl_restart_workspace(j);
    if (!r->result && r->solving)
        tl_grid_potrs(r);
}

const algorithm tl_grid_algorithm = {plan_on_grid, run_on_grid, NULL};

int tl_grid_result(grid_rank *r, int status) {
    r->job = NULL;
    agree_on_width(r, false);
    if (!r->agreed)
        return tl_agree(&r->comm, status);
    return r->result < 0 ? r->result : tl_agree(&r->comm, status ? TILE_ERROR_DEVICE : r->result);
}
