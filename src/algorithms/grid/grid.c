/* The steps that every rank takes together, whether or not its own devices can start. */
#include "algorithms/grid/grid.h"

#include "core/error.h"
#include "core/tuning.h"

#include <limits.h>

static void agree_on_width(const grid_run *run, bool has_devices) {
    grid_rank *r = run->rank;
    if (r->width)
        return;
    int64_t width = run->nb != AUTOMATIC ? min64(run->nb, WIDEST_TILE)
                    : has_devices        ? GRID_PANEL_ON_DEVICES
                                         : GRID_PANEL_ON_HOST;
    tl_maximum(&r->comm, &width, 1);
    /* MPI counts a panel's entries in an int. */
    int64_t fewest = min64(r->comm.places[ALONG_ROWS], r->comm.places[ALONG_COLS]);
    width = min64(min64(width, r->n), INT_MAX / cyclic_count(r->n, r->nb, 0, fewest));
    r->width = width > r->nb ? round_down(width, r->nb) : width;
}

/* posv gets the memory for both its parts at once, so that it cannot fail between them. */
static int64_t plan_on_grid(job *j, const matrix operands[], void *argument, int64_t budget) {
    grid_run *run = argument;
    grid_rank *r = run->rank;
    (void)operands;
    r->job = j;
    agree_on_width(run, j->plan.devices);
    j->plan.nb = r->width;
    j->plan.devices = run->factoring ? j->plan.devices : j->plan.devices > 0;
    tl_plan_scratch(j, r->n, LARGEST_SCRATCH, budget);
    grid_memory none = {0};
    grid_memory factor = run->factoring ? tl_grid_potrf_memory(r, j->plan.devices) : none;
    grid_memory solve = run->solving ? tl_grid_potrs_memory(r, j->plan.devices, run->b) : none;
    run->message_bytes = max64(factor.messages, solve.messages);
    return j->reserved + max64(factor.workspace, solve.workspace);
}

static char *message_memory_for(job *j, int64_t bytes) {
    if (!j->graph.devices)
        return tl_host_workspace(j, bytes);
    bool ready = tl_slot(j->staging, &j->graph, 0) &&
                 tl_host_buffer_ready(&j->staging->messages, &j->graph, bytes);
    return ready ? j->staging->messages.data : NULL;
}

static void run_on_grid(job *j, const matrix operands[], void *argument) {
    grid_run *run = argument;
    grid_rank *r = run->rank;
    char *message_memory = message_memory_for(j, run->message_bytes);
    (void)operands;
    if (!message_memory)
        return;
    run->agreed = j->collective = true;
    run->result = tl_agree(&r->comm, 0);
    run->changed = !run->result;
    if (!run->result && run->factoring)
        run->result = tl_grid_potrf(r, message_memory);
    j->plan.devices = j->plan.devices > 0; /* the first solves alone */
    if (!run->result && run->solving)
        run->result = tl_grid_potrs(r, message_memory, run->b);
}

const algorithm tl_grid_algorithm = {plan_on_grid, run_on_grid, NULL};

int tl_grid_result(grid_run *run, int status) {
    run->rank->job = NULL;
    agree_on_width(run, false);
    if (!run->agreed)
        return tl_agree(&run->rank->comm, status);
    return run->result < 0 ? run->result
                           : tl_agree(&run->rank->comm, status ? TILE_ERROR_DEVICE : run->result);
}
