/* The panels and the workspace that fronts get from a budget, and when the host does better. */
#include "blas/front.h"

#include "blas/blocking.h"
#include "core/arena.h"
#include "core/envelope_costs.h"

typedef struct {
    const envelope *envelope;
    front_kind kind; /* a Hermitian front has one of panels beside it */
    const matrix *b;
} problem;

/* Near a short envelope the device is idle, so its panels are wide, though they are mostly zeros.
 */
static int64_t best_width(const job *j, const problem *q) {
    const pattern *p = &q->envelope->pattern;
    const tuning *t = j->tuning;
    if (!j->plan.devices)
        return tl_front_plan_of_host(q->envelope).width;
    const int64_t wanted =
        j->settings->nb != AUTOMATIC    ? min64(j->settings->nb, WIDEST_TILE)
        : q->kind == FRONT_OF_HERMITIAN ? t->wide_tile
        : q->kind == FRONT_OF_UPDATES && p->kd + p->block >= t->shortest_tall_front
            ? t->tile_of_large
            : t->widest_front_panel;
    return max64(1, min64(wanted, pattern_order(p)));
}

static void reserve_fronts(job *j, const problem *q) {
    front f;
    if (!j->plan.devices)
        return; /* the host's are allocated as they are opened */
    tl_open_front(&f, j, q->envelope, q->kind);
    if (q->kind == FRONT_OF_HERMITIAN)
        tl_open_front(&f, j, q->envelope, FRONT_OF_PANELS);
}

static int64_t attempt(job *j, const problem *q, int64_t width, int64_t capacity, int64_t budget) {
    const envelope *e = q->envelope;
    const int64_t tallest = max64(tl_front_height(&e->pattern, width), e->pattern.border);
    const bool staged = tl_is_staged(j, e);
    const int64_t in_slot = (j->slot_bytes - (int64_t)sizeof(int)) / tl_column_bytes(e);
    const matrix square = tl_held_by(view_packed(NULL, e->type, width, width), 0);
    if (staged && in_slot < 1)
        return impossible;
    j->plan.front =
        (front_plan){width, capacity, staged ? ceil_div(width, ceil_div(width, in_slot)) : width};
    j->plan.out_of_core = staged && capacity < e->pattern.n;
    j->plan.by_tiles = q->kind == FRONT_OF_HERMITIAN;
    tl_distribute(j, square, j->plan.by_tiles ? j->tuning->tile_of_large : width);
    tl_plan_scratch(j, tallest, q->b ? q->b->shape.cols : tallest, budget);
    reserve_fronts(j, q);
    tl_reserve(j, INFO_WORDS * sizeof(int));
    return q->kind == FRONT_OF_UPDATES
               ? j->reserved
               : tl_plan_buffers(j, q->b ? *q->b : square, width, q->b ? 0 : NEEDS_TILES, budget);
}

/* Short of memory, a front first slides more often, and then has narrower panels. */
static int64_t plan_fronts(job *j, const problem *q, int64_t budget) {
    j->plan.devices = j->plan.devices > 0;
    for (int64_t width = best_width(j, q);; width /= 2) {
        const int64_t height = tl_front_height(&q->envelope->pattern, width);
        int64_t bytes = attempt(j, q, width, FRONT_HEIGHTS * height, budget);
        if (bytes > budget)
            bytes = attempt(j, q, width, height + 2 * width, budget);
        if (bytes <= budget || width / 2 < NARROWEST_SHRUNK_TILE)
            return bytes;
    }
}

int64_t tl_plan_front_factor(job *j, const envelope *e, int64_t budget) {
    return plan_fronts(j, &(problem){e, FRONT_OF_UPDATES, NULL}, budget);
}

int64_t tl_plan_front_inverse(job *j, const envelope *e, int64_t budget) {
    return plan_fronts(j, &(problem){e, FRONT_OF_HERMITIAN, NULL}, budget);
}

int64_t tl_plan_front_solve(job *j, const envelope *e, matrix b, int64_t budget) {
    return plan_fronts(j, &(problem){e, FRONT_OF_PANELS, &b}, budget);
}

int64_t tl_plan_front_scan(job *j, const envelope *e) {
    j->plan.devices = j->plan.devices > 0;
    tl_reserve(j, sizeof(double));
    tl_reserve(j, pattern_order(&e->pattern) * element_size(e->type));
    return j->reserved;
}

/* TILE_MIN_N decides alone, if it is set. */
static const char *why_host(const settings *s, envelope_seconds t) {
    return s->min_n == AUTOMATIC ? why_host_is_sooner(t) : NULL;
}

const char *tl_why_host_fronts(const settings *s, matrix m, int passes) {
    return why_host(s, seconds_to_factor(m.shape, passes));
}

const char *tl_why_host_front_sweeps(const settings *s, matrix m, view b) {
    return why_host(s, seconds_to_solve(m.shape, b.cols));
}
