/* Running a waiting call's job. */
#include "api/dispatch.h"
#include "api/matrix.h"
#include "api/report.h"
#include "core/card.h"

#include <sched.h>

void tl_follow_default_queue(job *j, operand o) {
    int holder = tl_holder(&j->team, o.place);
    if (holder < 0 || o.settled || j->follows)
        return;
    j->queue = o.place.backend->default_queue;
    j->queue_device = holder;
    j->follows = j->queue != NULL;
}

team tl_share_of_node(const call *c, const turn *t, view shape) {
    team paying = tl_turn_team(t, shape, NO_DEVICE);
    if (c->node_size <= 1)
        return paying;
    team all = tl_turn_whole_team(t), share = {.flops = paying.flops};
    for (int d = c->node_rank % all.count; d < all.count && share.count < paying.count;
         d += c->node_size)
        share.workers[share.count++] = all.workers[d];
    return share;
}

/* Devices that are named, or a TILE_MIN_N that is set, decide alone. */
static const char *why_host_is_faster(const settings *s, const team *members, view shape) {
    const double double_flops_of_a_core = 19e9;
    cpu_set_t cores;
    if (s->min_n != AUTOMATIC || s->devices.named)
        return NULL;
    if (shape.rows < tl_crossover(&members->workers[0]->card, shape.type))
        return "n is below TILE_MIN_N";
    if (!element_is_single(shape.type) && !sched_getaffinity(0, sizeof cores, &cores) &&
        members->flops < CPU_COUNT(&cores) * double_flops_of_a_core)
        return "its cores are faster than the GPU in double precision";
    return NULL;
}

const char *tl_job_for(call *c, turn *t, job *j, operand a, bool alone) {
    bool in_host_memory = !a.dealt && !is_on_device(a.place);
    if (in_host_memory && !tl_is_large(c, a.array.rows))
        return "n is below TILE_MIN_N";
    if (in_host_memory && c->settings.devices.named && !c->settings.devices.count)
        return "TILE_DEVICES is host";
    int status = tl_turn_begin(t, c->context);
    if (status) {
        c->status = in_host_memory ? tl_may_fall_back(c, status) : status;
        return tile_last_error();
    }
    if (in_host_memory && t->why_no_device) {
        tl_turn_end(t);
        if (!c->settings.fallback)
            c->status = tl_may_fall_back(c, tl_fail(TILE_ERROR_DEVICE, "%s", t->why_no_device));
        return t->why_no_device;
    }
    if (a.dealt) {
        *j = tl_matrix_job(t, a.dealt);
        return NULL;
    }
    team members = in_host_memory
                       ? tl_share_of_node(c, t, a.array)
                       : tl_turn_team_around(t, a.array, a.place.backend, a.place.ordinal);
    const char *why_host =
        in_host_memory ? why_host_is_faster(&t->settings, &members, a.array) : NULL;
    if (why_host) {
        tl_turn_end(t);
        return why_host;
    }
    members.count = alone || (a.settled && !in_host_memory) ? 1 : members.count;
    *j = tl_turn_job(t, members, a.array);
    tl_follow_default_queue(j, a);
    return NULL;
}

int tl_run_job(turn *t, const job *j, tiled *work, job_body *body, void *argument) {
    tl_job_begin(work, j);
    if (!work->graph.status)
        body(work, argument);
    tl_report_job(work);
    return tl_turn_end_job(t, work, j);
}

int tl_run_untiled(turn *t, job *j, int64_t spare, tiled *work, job_body *body, void *argument) {
    j->untiled = true;
    j->spare = spare;
    int status = tl_run_job(t, j, work, body, argument);
    tl_turn_end(t);
    return status;
}

int tl_take_over(const call *c, const tiled *work, int status) {
    int refusal = tl_may_fall_back(c, status);
    if (refusal)
        return refusal;
    if (status == TILE_ERROR_DEVICE || tl_job_started(work))
        atomic_fetch_add(&c->context->counts[HOST_COUNTERS].of[TILE_COUNT_RECOVERIES], 1);
    tl_report_host(c->context, tile_last_error());
    return 0;
}
