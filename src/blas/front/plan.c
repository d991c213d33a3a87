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

static int64_t columns_in_slot(const job *j, const envelope *e) {
    return (j->slot_bytes - (int64_t)sizeof(int)) / tl_column_bytes(e);
}

/* Whether a factorization's blocks are wide enough for BLAS's products. With TILE_NB they are if
 * they take several panels. A host array would gain nothing, since its copies set the time. */
static bool has_wide_blocks(const job *j, const envelope *e) {
    const tuning *t = j->tuning;
    const int64_t narrowest = j->settings->nb != AUTOMATIC ? max64(j->settings->nb, PBTRF_STEP) + 1
                              : e->type == ELEMENT_Z       ? t->narrowest_wide_z_block
                                                           : t->narrowest_wide_block;
    return is_on_device(e->place) && e->pattern.block >= narrowest;
}

/* A host array's next panel is loaded while this one waits in the slots to be stored. */
static int64_t width_of_factor(const job *j, const envelope *e) {
    const int64_t widest =
        has_wide_blocks(j, e) ? j->tuning->wide_block_panel : j->tuning->widest_front_panel;
    return tl_is_staged(j, e) ? min64(widest, (SLOTS - 1) * columns_in_slot(j, e)) : widest;
}

/* One kernel solves with a panel, which is a whole block if that is not much wider. */
static int64_t width_of_inverse(const tuning *t, const pattern *p) {
    return p->block <= t->wide_tile ? max64(p->block, t->tile_of_large) : t->tile_of_large;
}

/* Even a short envelope's panels are wide, since one launch on zeros beats a chain of small ones.
 */
static int64_t best_width(const job *j, const problem *q) {
    const envelope *e = q->envelope;
    if (!j->plan.devices)
        return tl_front_plan_of_host(e, q->kind).width;
    const int64_t wanted = j->settings->nb != AUTOMATIC ? min64(j->settings->nb, WIDEST_TILE)
                           : q->kind == FRONT_OF_FACTOR ? width_of_factor(j, e)
                           : q->kind == FRONT_OF_HERMITIAN
                               ? width_of_inverse(j->tuning, &e->pattern)
                               : j->tuning->solve_tall_tile;
    return max64(1, min64(wanted, pattern_order(&e->pattern)));
}

static void reserve_fronts(job *j, const problem *q) {
    front f;
    if (!j->plan.devices)
        return; /* the host's are allocated as they are opened */
    tl_open_front(&f, j, q->envelope, q->kind);
    if (q->kind == FRONT_OF_HERMITIAN)
        tl_open_front(&f, j, q->envelope, FRONT_OF_PANELS);
}

/* A roomy front slides less often, and loads a panel while it works on the last. */
static front_plan front_for(const job *j, const problem *q, int64_t width, bool roomy) {
    const envelope *e = q->envelope;
    const bool factors = q->kind == FRONT_OF_FACTOR;
    const int64_t height = tl_front_height(&e->pattern, factors ? 1 : width);
    if (factors && width < pattern_order(&e->pattern))
        width = max64(PBTRF_STEP, round_down(width, PBTRF_STEP));
    if (factors && has_wide_blocks(j, e))
        return (front_plan){min64(width, round_up(e->pattern.block, PBTRF_STEP)),
                            .step = PBTRF_STEP, .wide_blocks = true};
    const int64_t pieces = tl_is_staged(j, e) ? ceil_div(width, columns_in_slot(j, e)) : 1;
    const int64_t capacity = factors ? height + LINE_STEP + (roomy ? FACTOR_PANELS : 1) * width
                             : roomy ? FRONT_HEIGHTS * height
                                     : height + 2 * width;
    return (front_plan){width, capacity, ceil_div(width, pieces),
                        .step = factors ? PBTRF_STEP : width};
}

static int64_t attempt(job *j, const problem *q, int64_t wanted, bool roomy, int64_t budget) {
    const envelope *e = q->envelope;
    if (tl_is_staged(j, e) && columns_in_slot(j, e) < 1)
        return impossible;
    const front_plan *planned = &j->plan.front;
    j->plan.front = front_for(j, q, wanted, roomy);
    const int64_t width = planned->width;
    const int64_t rows = width + tl_pbtrf_height(&e->pattern, PBTRF_STEP) + e->pattern.border;
    const matrix square = tl_held_by(view_packed(NULL, e->type, width, width), 0);
    j->plan.out_of_core = tl_is_staged(j, e) && planned->capacity < e->pattern.n;
    j->plan.by_tiles = q->kind == FRONT_OF_HERMITIAN;
    j->plan.serial = q->kind == FRONT_OF_HERMITIAN && rows < j->tuning->shortest_tall_front;
    tl_distribute(j, square, width);
    tl_plan_scratch(j, rows, q->b ? q->b->shape.cols : rows, budget);
    reserve_fronts(j, q);
    tl_reserve(j, INFO_WORDS * sizeof(int));
    return q->kind == FRONT_OF_FACTOR
               ? j->reserved
               : tl_plan_buffers(j, q->b ? *q->b : square, width, q->b ? 0 : NEEDS_TILES, budget);
}

/* Short of memory, a front first slides more often, and then has narrower panels. */
static int64_t plan_fronts(job *j, const problem *q, int64_t budget) {
    j->plan.devices = j->plan.devices > 0;
    for (int64_t width = best_width(j, q);; width /= 2) {
        int64_t bytes = attempt(j, q, width, true, budget);
        if (bytes > budget)
            bytes = attempt(j, q, width, false, budget);
        if (bytes <= budget || width / 2 < NARROWEST_SHRUNK_TILE)
            return bytes;
    }
}

int64_t tl_plan_front_factor(job *j, const envelope *e, int64_t budget) {
    return plan_fronts(j, &(problem){e, FRONT_OF_FACTOR, NULL}, budget);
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
