/* How the host works on an envelope, from the start or when it takes over. */
#include "blas/front.h"

#include "core/arena.h"
#include "core/tuning.h"

front_plan tl_front_plan_of_host(const envelope *e, front_kind kind) {
    const pattern *p = &e->pattern;
    const int64_t wanted = round_up((p->block + p->kd + p->border) / HOST_FRONT_SHARE, LINE_STEP);
    const int64_t step = max64(NARROWEST_HOST_FRONT, min64(WIDEST_HOST_FRONT, wanted));
    const int64_t height = tl_front_height(p, step);
    const int64_t width = kind == FRONT_OF_FACTOR ? round_up(height, step) : step;
    return (front_plan){width, FRONT_HEIGHTS * height, width, .step = step};
}

static bool is_hosts_band(const job *j, const envelope *e) {
    return !j->graph.devices && !is_on_device(e->place) && !e->pattern.block;
}

bool tl_is_unblocked(const job *j, const envelope *e) {
    return is_hosts_band(j, e) && e->pattern.kd <= WIDEST_UNBLOCKED_BAND;
}

bool tl_solves_unblocked(const job *j, const envelope *e, int64_t nrhs) {
    return tl_is_unblocked(j, e) || (is_hosts_band(j, e) && nrhs <= MOST_UNBLOCKED_SOLVES);
}

int64_t tl_take_over_columns(job *j) {
    if (j->resuming)
        j->plan.devices = 0;
    j->resuming = false;
    return j->done.columns;
}
