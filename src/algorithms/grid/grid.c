/* The steps that every rank takes together, whether or not its own devices can start. */
#include "algorithms/grid/grid.h"

#include "core/error.h"
#include "core/tuning.h"

#include <limits.h>

static void agree_on_width(const grid_run *run, bool has_devices) {
    member *m = run->member;
    if (m->width)
        return;
    int64_t width = run->nb != AUTOMATIC ? min64(run->nb, WIDEST_TILE)
                    : has_devices        ? GRID_PANEL_ON_DEVICES
                                         : GRID_PANEL_ON_HOST;
    tl_maximum(m, &width, 1);
    /* MPI counts a panel's entries in an int. */
    int64_t fewest = min64(tl_places(m, ALONG_ROWS), tl_places(m, ALONG_COLS));
    width = min64(min64(width, m->n), INT_MAX / cyclic_count(m->n, m->nb, 0, fewest));
    m->width = width > m->nb ? round_down(width, m->nb) : width;
}

/* posv gets the memory for both its parts at once, so that it cannot fail between them. */
static int64_t plan_on_grid(job *j, const matrix operands[], void *argument, int64_t budget) {
    grid_run *run = argument;
    member *m = run->member;
    (void)operands;
    m->job = j;
    agree_on_width(run, j->plan.devices);
    j->plan.nb = m->width;
    j->plan.devices = run->factoring ? j->plan.devices : j->plan.devices > 0;
    tl_plan_scratch(j, m->n, LARGEST_SCRATCH, budget);
    grid_memory none = {0};
    grid_memory factor = run->factoring ? tl_grid_potrf_memory(m, j->plan.devices) : none;
    grid_memory solve = run->solving ? tl_grid_potrs_memory(m, j->plan.devices, run->b) : none;
    run->mail_bytes = max64(factor.mail, solve.mail);
    return j->reserved + max64(factor.spare, solve.spare);
}

static char *mail_memory_for(job *j, int64_t bytes) {
    if (!j->graph.devices)
        return tl_host_workspace(j, bytes);
    bool ready = tl_slot(j->staging, &j->graph, 0) &&
                 tl_host_buffer_ready(&j->staging->mail, &j->graph, bytes);
    return ready ? j->staging->mail.data : NULL;
}

static void run_on_grid(job *j, const matrix operands[], void *argument) {
    grid_run *run = argument;
    member *m = run->member;
    char *mail_memory = mail_memory_for(j, run->mail_bytes);
    (void)operands;
    if (!mail_memory)
        return;
    run->agreed = j->collective = true;
    run->result = tl_agree(m, 0);
    run->changed = !run->result;
    if (!run->result && run->factoring)
        run->result = tl_grid_potrf(m, mail_memory);
    j->plan.devices = j->plan.devices > 0; /* the first solves alone */
    if (!run->result && run->solving)
        run->result = tl_grid_potrs(m, mail_memory, run->b);
}

const algorithm tl_grid_algorithm = {plan_on_grid, run_on_grid, NULL};

int tl_grid_result(grid_run *run, int status) {
    run->member->job = NULL;
    agree_on_width(run, false);
    if (!run->agreed)
        return tl_agree(run->member, status);
    return run->result < 0 ? run->result
                           : tl_agree(run->member, status ? TILE_ERROR_DEVICE : run->result);
}
