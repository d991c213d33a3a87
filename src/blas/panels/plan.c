/* The tiles, the arithmetic and the windows that a factorization gets from a budget. */
#include "blas/panels/panels.h"

#include "core/arena.h"

static arithmetic arithmetic_of(const panels *f) {
    return f->job->plan.arithmetic;
}

int64_t tl_factor_bytes(const job *j, const potrf_plan *p, matrix a) {
    return p->copied && !p->streamed ? tl_distributed_bytes(j, a.shape) : 0;
}

/* The padded height of the largest part of the rows from `first_row` down. */
static int64_t tallest_part(const panels *f, int64_t first_row) {
    view column = view_packed(NULL, ELEMENT_BYTE, tl_order(f) - first_row, 1);
    return tl_distributed_at(f->job, 0, column, first_row).shape.ld;
}

void tl_reserve_panels(panels *f) {
    job *j = f->job;
    const potrf_plan *p = f->plan;
    f->whole.values = !p->copied    ? f->a
                      : p->streamed ? (matrix){0}
                                    : tl_reserve_matrix(j, f->a.shape);
    f->info_words = tl_reserve(j, PENDING_PANELS * sizeof(int));
    f->scales = tl_reserve_scales(j, tl_order(f));
    for (int w = 0; w < p->windows; w++) {
        int64_t entries = p->streamed ? p->window_rows * p->window_cols : 0;
        f->window_values[w] = tl_reserve(j, entries * element_size(f->a.shape.type));
        f->window_packed[w] = tl_reserve_packed(j, p->window_rows, p->window_cols);
    }
}

bool tl_has_only_window(const panels *f) {
    return f->plan->streamed && f->plan->windows == 1 && !f->plan->packs;
}

static int64_t columns_that_fit(const panels *f, int64_t first_row) {
    return f->plan->window_rows * f->plan->window_cols / tallest_part(f, first_row);
}

static int64_t in_whole_panels(const panels *f, int64_t width) {
    width = min64(width, tl_widest_packed(arithmetic_of(f)));
    return round_down(round_down(width, LINE_STEP), f->job->plan.nb);
}

int64_t tl_fetch_width(const panels *f, int64_t first_row) {
    int64_t width = columns_that_fit(f, first_row);
    if (tl_has_only_window(f))
        return round_up(max64(ceil_div(f->job->plan.nb, 2), width / FETCH_SHARE), LINE_STEP);
    return in_whole_panels(f, width / 2);
}

int64_t tl_fetch_bytes(const panels *f, int64_t first_row) {
    return tallest_part(f, first_row) * tl_fetch_width(f, first_row) *
           element_size(f->a.shape.type);
}

/* Each window has fewer rows than the one before, so more columns fit the same room. The last panel
 * needs none. */
static int64_t width_in_core(const panels *f, int64_t first_row) {
    const int64_t nb = f->job->plan.nb, left = tl_order(f) - f->plan->last_panel - first_row;
    if (!f->plan->packs || left <= 0)
        return tl_order(f);
    const int64_t fitting = min64(columns_that_fit(f, first_row), WIDEST_EMULATED_WINDOW);
    return min64(round_up(left, nb), max64(f->plan->window_cols, round_down(fitting, nb)));
}

int64_t tl_window_width(const panels *f, int64_t first_row) {
    if (!f->plan->streamed)
        return width_in_core(f, first_row);
    int64_t taken = tl_has_only_window(f) ? 2 * tl_fetch_width(f, first_row) : 0;
    return in_whole_panels(f, columns_that_fit(f, first_row) - taken);
}

/* Sizes the one window of packed columns that a matrix in core has, and returns whether it is
 * wide enough. */
static bool plan_packed_window(const panels *f, potrf_plan *p, int64_t room, int64_t narrowest) {
    const int64_t nb = f->job->plan.nb, entry = tl_packed_entry_bytes(arithmetic_of(f));
    const int64_t wanted =
        round_up(min64(EMULATED_WINDOW, tl_order(f) / FEWEST_EMULATED_WINDOWS), nb);
    p->window_rows = tallest_part(f, 0);
    p->window_cols = min64(wanted, round_down(room / (p->window_rows * entry), nb));
    return p->window_cols >= min64(wanted, max64(2 * nb, narrowest));
}

/* Sizes a streamed matrix's windows to fill `room`, and returns whether they are wide enough. */
static bool plan_windows(const panels *f, potrf_plan *p, int64_t room, int64_t narrowest) {
    /* Each half of a window holds a panel at least, and starts on an aligned address. */
    const int64_t nb = f->job->plan.nb, step = 2 * (int64_t)LINE_STEP,
                  least = round_up(2 * nb, step);
    int64_t whole = round_up(round_up(tl_order(f), nb), step);
    int64_t entry = element_size(f->a.shape.type) + tl_packed_entry_bytes(arithmetic_of(f));
    p->window_rows = tallest_part(f, 0);
    p->window_cols = min64(whole, round_down(room / 2 / (p->window_rows * entry), step));
    bool enough = p->window_cols == whole || p->window_cols >= max64(least, narrowest);
    p->windows = p->window_cols == whole ? 1 : 2;
    /* Narrow windows wait on reloads, and one that is twice as wide needs far fewer. */
    if (p->windows == 2 && !p->packs && p->window_cols < FEWEST_PANELS_IN_TWO_WINDOWS * nb) {
        p->windows = 1;
        p->window_cols *= 2;
    }
    return enough;
}

typedef struct {
    matrix a;
    bool copied, may_stream;
    math_mode math;
    int64_t width, budget;
} problem;

int64_t tl_largest_single_panel(element type) {
    return type == ELEMENT_Z ? LARGEST_SINGLE_Z_PANEL : LARGEST_SINGLE_PANEL;
}

/* One kernel factors a block of moderate order faster than a sequence of panels does. */
static int64_t last_panel(const job *j, const problem *q, const potrf_plan *p) {
    int64_t n = q->a.shape.rows;
    if (j->settings->nb != AUTOMATIC || j->plan.devices > 1 || p->streamed)
        return 0;
    if (p->packs) {
        int64_t widest =
            q->a.shape.type == ELEMENT_S ? EMULATED_LAST_TF32_PANEL : EMULATED_LAST_PANEL;
        return q->may_stream ? 0 : min64(widest, n / FEWEST_EMULATED_WINDOWS);
    }
    int64_t largest = q->a.place.kind == MEMORY_PINNED && p->copied ? LARGEST_SINGLE_PINNED_COPY
                      : p->copied || (q->math == MATH_TF32 && q->a.shape.row_major)
                          ? LARGEST_SINGLE_COPY
                          : tl_largest_single_panel(q->a.shape.type);
    if (n <= largest)
        return n;
    return q->may_stream ? 0 : WIDE_LAST_PANEL;
}

static int64_t bytes_for(panels *f) {
    job *j = f->job;
    tl_restart_workspace(j);
    tl_reserve_panels(f);
    j->plan.transient = (transient){.buffer = f->plan->buffer};
    return j->reserved + BUFFERS * f->plan->buffer + tl_product_extra_bytes(j, f->a.shape.type);
}

static int64_t attempt(job *j, potrf_plan *p, const problem *q, bool streamed, arithmetic how) {
    const view a = q->a.shape;
    panels f = {j, p, .a = q->a};
    j->plan.arithmetic = how;
    j->plan.out_of_core = streamed;
    *p = (potrf_plan){q->copied, streamed, tl_packs(how), .windows = 1};
    p->last_panel = last_panel(j, q, p);
    j->plan.one_tile = p->last_panel == a.rows;
    if (j->plan.devices > 1) {
        int64_t entry = element_size(a.type), share = q->budget / PANEL_BUFFER_SHARE;
        p->buffer = tl_buffer_bytes(j, a.type, a.rows,
                                    share / (entry + tl_packed_entry_bytes(how)) * entry);
    }
    tl_plan_scratch(j, a.rows, q->width, q->budget);
    tl_plan_product_scratch(j, a.rows, q->budget);
    int64_t narrowest = p->packs && q->math == MATH_EMULATED ? NARROWEST_EMULATED_WINDOW : 0;
    if ((streamed || p->packs) && !(streamed ? plan_windows : plan_packed_window)(
                                      &f, p, q->budget - bytes_for(&f), narrowest))
        return impossible;
    return bytes_for(&f);
}

static int64_t plan_with_tiles(job *j, potrf_plan *p, const problem *q, arithmetic best) {
    /* In order of preference. Staying in core is worth more than the best arithmetic, unless that
     * is a must. */
    static const struct {
        bool streamed, best, only_if_always;
    } choices[] = {{false, true, false},
                   {true, true, true},
                   {false, false, false},
                   {true, true, false},
                   {true, false, false}};
    best = tl_arithmetic_for_tiles(best, q->a.shape, j->plan.nb);
    arithmetic plain = tl_packs(best) ? tl_native_because("the residues do not fit") : best;
    int64_t bytes = impossible;
    for (size_t i = 0; i < sizeof choices / sizeof *choices && bytes > q->budget; i++)
        if ((!choices[i].best || tl_packs(best)) && (!choices[i].streamed || q->may_stream) &&
            (!choices[i].only_if_always || q->math == MATH_EMULATED_ALWAYS))
            bytes = attempt(j, p, q, choices[i].streamed, choices[i].best ? best : plain);
    return bytes;
}

static int64_t tile_size(const job *j, const problem *q, arithmetic best) {
    view a = q->a.shape;
    /* Wider tiles shorten the chain of launches, and suit cuBLAS's single-precision kernels. */
    bool gains = (!q->may_stream && a.rows < LARGEST_WIDE_IN_CORE) ||
                 (a.type == ELEMENT_S && q->math != MATH_TF32);
    bool wide = gains && j->settings->nb == AUTOMATIC && a.rows > LARGEST_SINGLE_PANEL &&
                !tl_packs(best) && (j->plan.devices == 1 || q->a.place.kind == MEMORY_PAGEABLE);
    return round_up(wide ? WIDE_TILE : tl_tile_size(j, q->a), tl_tile_step(best));
}

static int64_t plan_for(job *j, potrf_plan *p, const problem *q) {
    arithmetic best = tl_arithmetic_for_array(j, q->math, q->a);
    /* A distributed matrix has its tile size already. */
    const bool shrinks = q->may_stream && q->a.parts == 1;
    for (int64_t nb = tile_size(j, q, best);; nb = j->plan.nb / 2) {
        tl_distribute(j, q->a, nb);
        int64_t bytes = plan_with_tiles(j, p, q, best);
        if (bytes <= q->budget || !shrinks || j->plan.nb / 2 < NARROWEST_SHRUNK_TILE)
            return bytes;
    }
}

int64_t tl_plan_potrf(job *j, potrf_plan *p, matrix a, math_mode math, int64_t width,
                      int64_t budget) {
    bool on_host = a.device == NO_DEVICE,
         spreads = a.parts < j->plan.devices && a.shape.rows > tl_tile_size(j, a);
    /* cuBLAS's fastest kernels need lines that start on 16 bytes, which is worth a copy. */
    bool realigns =
        !view_is_aligned(a.shape) && a.shape.rows >= SMALLEST_REALIGNED && !j->graph.asynchronous;
    bool off_the_blocks = a.parts > 1 && a.first % (a.block * a.parts);
    if (on_host || spreads || realigns || off_the_blocks) {
        int64_t bytes = plan_for(
            j, p, &(problem){a, true, !realigns || on_host || spreads, math, width, budget});
        if (on_host || off_the_blocks || bytes <= budget)
            return bytes;
    }
    j->plan.devices = a.parts;
    return plan_for(j, p, &(problem){a, false, false, math, width, budget});
}
