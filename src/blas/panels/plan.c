/* The tiles, the arithmetic and the windows that a loop over panels gets from a budget. */
#include "blas/panels.h"

#include "blas/replica.h"
#include "core/arena.h"
#include "core/error.h"

int64_t tl_result_bytes(const job *j, matrix a) {
    return j->plan.panels.copied && !j->plan.panels.streamed ? tl_distributed_bytes(j, a.shape) : 0;
}

/* Sizes the window of packed columns of a matrix in core, and returns whether it is wide enough. */
static bool plan_packed_window(const panels *f, panel_plan *p, int64_t room, int64_t narrowest) {
    const int64_t nb = f->job->plan.nb, entry = tl_packed_entry_bytes(f->job->plan.arithmetic);
    const tuning *t = f->job->tuning;
    const int64_t wanted =
        round_up(min64(t->emulated_window, tl_order(f) / t->fewest_emulated_windows), nb);
    p->window_rows = tl_tallest_part(f, 0);
    p->window_cols = min64(wanted, round_down(room / (p->window_rows * entry), nb));
    return p->window_cols >= min64(wanted, max64(2 * nb, narrowest));
}

/* Sizes a streamed matrix's windows to fill `room`, and returns whether they are wide enough. */
static bool plan_windows(const panels *f, panel_plan *p, int64_t room, int64_t narrowest) {
    /* Each half of a window holds a panel at least, and starts on an aligned address. */
    const int64_t nb = f->job->plan.nb, step = 2 * (int64_t)LINE_STEP,
                  least = round_up(2 * nb, step);
    int64_t whole = round_up(round_up(tl_order(f), nb), step);
    int64_t entry = element_size(f->a.shape.type) + tl_packed_entry_bytes(f->job->plan.arithmetic);
    p->window_rows = tl_tallest_part(f, 0);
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

/* Up to this order, a device array is factored in one launch. */
static int64_t largest_single_panel(const job *j, element type) {
    return type == ELEMENT_Z ? j->tuning->largest_single_z_panel : j->tuning->largest_single_panel;
}

/* The last panel's width. One kernel factors a moderate block faster than several panels do. */
static int64_t last_panel(const job *j, const problem *q, const panel_plan *p) {
    int64_t n = q->a.shape.rows;
    if (j->settings->nb != AUTOMATIC || j->plan.devices > 1 || p->streamed)
        return 0;
    if (p->packs) {
        const int64_t share = n / j->tuning->fewest_emulated_windows;
        const int64_t widest = q->a.shape.type == ELEMENT_S
                                   ? min64(j->tuning->emulated_last_tf32_panel, n - share / 2)
                                   : min64(j->tuning->emulated_last_panel, share);
        return q->may_stream ? 0 : widest;
    }
    int64_t largest = q->a.place.kind == MEMORY_PINNED && p->copied
                          ? j->tuning->largest_single_pinned_copy
                      : p->copied || (q->math == MATH_TF32 && q->a.shape.row_major)
                          ? j->tuning->largest_single_copy
                          : largest_single_panel(j, q->a.shape.type);
    if (n <= largest)
        return n;
    return q->may_stream ? 0 : j->tuning->wide_last_panel;
}

static int64_t bytes_for(panels *f) {
    job *j = f->job;
    tl_restart_workspace(j);
    tl_reserve_panels(f);
    j->plan.transient = (transient){.buffer = f->plan->buffer};
    return j->reserved + BUFFERS * f->plan->buffer + tl_product_extra_bytes(j, f->a.shape.type);
}

/* The fewest packed columns that still gain. */
static int64_t narrowest_window(const job *j, bool streamed) {
    const bool cheap = tl_is_pairs(j->plan.arithmetic.packed) || j->plan.arithmetic.coarse;
    return streamed ? j->tuning->narrowest_emulated_window
                    : j->tuning->narrowest_window_in_core / (cheap ? 2 : 1);
}

static int64_t attempt(job *j, panel_plan *p, const problem *q, bool streamed, arithmetic how) {
    const view a = q->a.shape;
    panels f = {j, p, .a = q->a};
    j->plan.arithmetic = how;
    j->plan.out_of_core = streamed;
    *p = (panel_plan){q->copied, streamed, tl_packs(how), .windows = 1};
    p->last_panel = last_panel(j, q, p);
    if (tl_is_in_strips(q->a))
        p->last_panel = min64(p->last_panel, (a.rows - 1) % q->a.strips.width + 1);
    j->plan.one_tile = p->last_panel == a.rows;
    if (j->plan.devices > 1) {
        int64_t entry = element_size(a.type), share = q->budget / PANEL_BUFFER_SHARE;
        p->buffer = tl_buffer_bytes(j, a.type, a.rows,
                                    share / (entry + tl_packed_entry_bytes(how)) * entry);
    }
    tl_plan_scratch(j, a.rows, q->width, q->budget);
    tl_plan_panel_guard(j, a.rows);
    tl_plan_product_scratch(j, a.rows, q->budget);
    const int64_t narrowest =
        p->packs && !math_is_forced(q->math) ? narrowest_window(j, streamed) : 0;
    if ((streamed || p->packs) && !(streamed ? plan_windows : plan_packed_window)(
                                      &f, p, q->budget - bytes_for(&f), narrowest))
        return impossible;
    if (!streamed && how.tf32 != TF32_LOSSY && j->plan.devices > 1) {
        const int64_t room = q->budget - bytes_for(&f);
        p->replica_width = tl_replica_width(j, a,
                                            p->packs ? how.packed.planes * f.window_packed[0].plane
                                                     : round_down(room, ALIGNMENT));
    }
    return bytes_for(&f);
}

static int64_t plan_with_tiles(job *j, panel_plan *p, const problem *q, arithmetic best) {
    /* In order of preference. Staying in core is worth more than the best arithmetic, unless that
     * is a must. */
    static const struct {
        bool streamed, best, only_if_always;
    } choices[] = {{false, true, false},
                   {true, true, true},
                   {false, false, false},
                   {true, true, false},
                   {true, false, false}};
    best = tl_arithmetic_for_tiles(j, best, q->a.shape, j->plan.nb);
    const arithmetic plain = tl_native_for_memory(best);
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
    const bool gains =
        tl_is_pairs(best.packed)
            ? a.type == ELEMENT_S && !q->may_stream && a.rows < j->tuning->largest_wide_paired
            : !tl_packs(best) && a.rows > j->tuning->largest_single_panel &&
                  ((!q->may_stream && a.rows < j->tuning->largest_wide_in_core) ||
                   (a.type == ELEMENT_S && q->math != MATH_TF32));
    const bool wide =
        j->settings->nb == AUTOMATIC &&
        (j->plan.devices == 1 ? gains
                              : tl_packs(best) && a.rows >= j->tuning->smallest_wide_shared);
    return round_up(wide ? j->tuning->wide_tile : tl_tile_size(j, q->a), tl_tile_step(best));
}

static int64_t plan_for(job *j, panel_plan *p, const problem *q) {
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

static int64_t plan_in(job *j, math_mode math, matrix a, int64_t width, int64_t budget) {
    panel_plan *p = &j->plan.panels;
    bool on_host = a.device == NO_DEVICE,
         spreads = a.parts < j->plan.devices && a.shape.rows > tl_tile_size(j, a);
    /* cuBLAS's fastest kernels need lines that start on 16 bytes, which is worth a copy. */
    bool realigns = !view_is_aligned(a.shape) && a.shape.rows >= j->tuning->smallest_realigned &&
                    !j->graph.asynchronous;
    bool off_the_blocks = a.parts > 1 && a.first % (a.block * a.deal.period);
    if (on_host || spreads || realigns || off_the_blocks) {
        int64_t bytes = plan_for(
            j, p, &(problem){a, true, !realigns || on_host || spreads, math, width, budget});
        if (on_host || off_the_blocks || bytes <= budget)
            return bytes;
    }
    j->plan.devices = a.parts;
    return plan_for(j, p, &(problem){a, false, false, math, width, budget});
}

int64_t tl_plan_panels(job *j, matrix a, int64_t width, int64_t budget) {
    return j->plan.devices ? plan_in(j, j->settings->math, a, width, budget) : 0;
}

static int64_t plan_solves(job *j, matrix b, bool streamed, int64_t budget) {
    j->plan.out_of_core = streamed;
    return tl_plan_buffers(j, b, max64(b.shape.rows, b.shape.cols), streamed ? NEEDS_FETCHES : 0,
                           budget);
}

int64_t tl_plan_panels_and_trsm(job *j, matrix a, matrix b, int64_t budget) {
    const int offered = j->plan.devices;
    int64_t bytes = tl_plan_panels(j, a, b.shape.cols, budget);
    if (!offered || bytes > budget || j->plan.out_of_core)
        return bytes;
    const int64_t left = budget - tl_window_allowance(j, b, budget);
    if (bytes > left) {
        j->plan.devices = offered;
        bytes = tl_plan_panels(j, a, b.shape.cols, left);
        if (bytes > left || j->plan.out_of_core)
            return bytes > left ? impossible : bytes;
    }
    /* The solves take the place of the loop's other workspace, and keep its tiles. */
    const int64_t nb = j->plan.nb;
    tl_restart_workspace(j);
    tl_reserve(j, tl_result_bytes(j, a));
    bytes = max64(bytes, plan_solves(j, b, false, budget));
    return j->plan.nb == nb ? bytes + tl_plan_emulated_sweep(j, b.shape, false, budget - bytes)
                            : impossible;
}

/* In core the solves are planned already. Out of core they get the memory that held the windows. */
void tl_switch_to_trsm(job *j, matrix b) {
    tl_settle_guards(j);
    if (j->graph.devices && j->plan.out_of_core && tl_job_ok(j) &&
        plan_solves(j, b, true, j->plan.bytes) > j->plan.bytes)
        tl_graph_check(
            &j->graph,
            tl_fail(TILE_ERROR_MEMORY,
                    "the device memory that held the factor's windows is too little to solve in"));
}

/* Whether the low factor should use TF32. While one launch factors it, a matrix costs little more
 * in full single precision than in TF32, and needs fewer steps of refinement. */
static bool gains_from_tf32(const job *j, view a) {
    return j->settings->nb != AUTOMATIC ||
           a.rows > largest_single_panel(j, element_is_complex(a.type) ? ELEMENT_Z : ELEMENT_D);
}

static math_mode low_math(const job *j, view a, bool on_host) {
    const math_mode math = j->settings->math;
    if (math != MATH_NATIVE && !math_is_auto(math) && !element_is_complex(a.type))
        return math;
    /* That one launch can use the tensor cores too, with each entry split in two TF32 numbers. */
    const bool splits = !element_is_complex(a.type) && a.rows >= j->tuning->smallest_split_order &&
                        j->plan.devices == 1 && !on_host;
    return gains_from_tf32(j, a) || splits ? MATH_TF32 : MATH_NATIVE;
}

void tl_plan_low_tiles(job *j, matrix a, bool on_host) {
    const matrix unstaged = a.parts > 1 ? a : tl_held_by(a.shape, 0);
    const arithmetic best = tl_choose_arithmetic(j, low_math(j, a.shape, on_host), a.shape);
    tl_distribute(j, unstaged, round_up(tl_tile_size(j, unstaged), tl_tile_step(best)));
}

/* The tensor cores read TF32 fastest along rows, and the tile kernel is faster along columns. */
view tl_low_shape(const job *j, view a, view like) {
    like.type = element_in_single(like.type);
    like.row_major = j->plan.devices > 0 ? gains_from_tf32(j, a) : a.row_major;
    like.conjugate = false;
    return view_over(NULL, like, 1);
}

int64_t tl_plan_low_panels(job *j, matrix low, int64_t width, int64_t budget) {
    return plan_in(j, low_math(j, low.shape, low.device == NO_DEVICE), low, width, budget);
}
