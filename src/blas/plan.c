/* The tiles, the workspace and the arithmetic that the operations get from a budget of memory. */
#include "blas/blocking.h"

#include "blas/replica.h"
#include "core/arena.h"

/* Sizes the window, in what the rest leaves of the budget. */
static void plan_window(job *j, view widest, view narrowest, int64_t budget) {
    transient *t = &j->plan.transient;
    t->window = 0;
    int64_t room = round_down(budget - j->reserved - tl_transient_bytes(*t), ALIGNMENT);
    t->window = max64(max64(tl_distributed_bytes(j, narrowest), t->tile),
                      min64(tl_window_bytes(j, widest), room));
}

static int64_t plan_with_tiles(job *j, matrix out, int64_t depth, int needs, int64_t budget) {
    transient *t = &j->plan.transient;
    view tile = view_packed(NULL, out.shape.type, j->plan.nb, j->plan.nb);
    int64_t room = budget - j->reserved;
    *t = (transient){0};
    if (needs || j->plan.devices > 1)
        t->buffer = tl_buffer_bytes(j, tile.type, depth, room / BUFFER_SHARE) *
                    (needs & NEEDS_DOUBLES ? 2 : 1);
    if (needs & NEEDS_TILES)
        t->tile = tl_buffer_bytes(j, tile.type, 0, 0);
    if (!tl_is_resident(j, out)) {
        /* Transposed results of an inverse pass through it too, and so do whole tiles. */
        view narrowest = needs & NEEDS_TILES
                             ? view_packed(NULL, tile.type, out.shape.rows, LINE_STEP)
                             : view_cols(out.shape, 0, min64(1, out.shape.cols));
        plan_window(j, out.shape, narrowest, budget);
    }
    return j->reserved + tl_transient_bytes(*t);
}

int64_t tl_plan_buffers(job *j, matrix out, int64_t depth, int needs, int64_t budget) {
    for (;; j->plan.nb /= 2) {
        int64_t bytes = plan_with_tiles(j, out, depth, needs, budget);
        if (bytes <= budget || j->plan.nb / 2 < NARROWEST_SHRUNK_TILE)
            return bytes;
    }
}

int64_t tl_window_allowance(const job *j, matrix out, int64_t budget) {
    return tl_is_resident(j, out)
               ? 0
               : min64(tl_distributed_bytes(j, out.shape), budget / RIGHT_HAND_SHARE);
}

/* Whether to spread a device array over the devices, which pays only if the products are wide. */
static bool spreads(const job *j, matrix leader, matrix input, matrix out) {
    int64_t n = leader.shape.rows;
    return leader.parts < j->plan.devices && n > tl_tile_size(j, leader) &&
           min64(input.shape.cols, out.shape.cols) >= n / SPREAD_COLUMNS_SHARE;
}

/* Plans work that reads `input` and writes `out`, one of which is the square `leader`. */
static int64_t plan_with_input(job *j, matrix leader, matrix input, matrix out, int needs,
                               int64_t budget) {
    bool *copies = &j->plan.copies_input;
    const int64_t n = leader.shape.rows, depth = max64(n, max64(input.shape.cols, out.shape.cols));
    const bool on_host = input.device == NO_DEVICE, spreading = spreads(j, leader, input, out);
    /* The first try is with a copy of the input. */
    for (*copies = j->plan.devices && (on_host || spreading);; *copies = false) {
        if (j->plan.devices && leader.device != NO_DEVICE && !(spreading && *copies))
            j->plan.devices = leader.parts;
        bool large = needs & WANTS_LARGE_TILES && j->settings->nb == AUTOMATIC;
        tl_distribute(j, leader,
                      max64(tl_tile_size(j, leader), large ? j->tuning->tile_of_large : 1));
        tl_plan_scratch(j, n, out.shape.cols, budget);
        j->plan.out_of_core = on_host && !*copies;
        int64_t copy = *copies ? tl_distributed_bytes(j, input.shape) : 0;
        if (*copies && copy + tl_window_allowance(j, out, budget) > budget - j->reserved)
            continue;
        int64_t bytes =
            copy + tl_plan_buffers(j, out, depth, needs | (j->plan.out_of_core ? NEEDS_FETCHES : 0),
                                   budget - copy);
        j->plan.out_of_core |=
            needs & NEEDS_TILES && !tl_is_resident(j, out) && !tl_fits_window(j, out);
        if (!*copies || bytes <= budget)
            return bytes;
    }
}

matrix tl_input(job *j, matrix input, bool lower) {
    if (!j->plan.copies_input || !j->graph.devices)
        return input;
    matrix copy = tl_reserve_matrix(j, input.shape);
    tl_copy(j, copy, input, lower);
    return copy;
}

matrix tl_factor_input(job *j, matrix l) {
    return tl_graded(tl_input(j, l, true), GRADED_ROWS);
}

int64_t tl_plan_emulated_sweep(job *j, view b, bool squares, int64_t spare) {
    b.rows = min64(b.rows, tl_first_half(b.rows, max64(1, j->plan.nb)));
    return tl_plan_emulation(j, b, b.rows, squares ? SQUARE_FACTORS : GENERAL_PRODUCTS, spare);
}

static int64_t plan_sweep(job *j, bool solving, matrix t, matrix b, int64_t budget) {
    const int needs = j->plan.devices && !solving ? NEEDS_FETCHES | WANTS_LARGE_TILES : 0;
    int64_t bytes = plan_with_input(j, t, t, b, needs, budget);
    bytes += tl_plan_emulated_sweep(j, b.shape, !solving, budget - bytes);
    j->plan.serial = tl_sweeps_serially(j, solving, t, b);
    return bytes;
}

int64_t tl_plan_trsm(job *j, matrix t, matrix b, int64_t budget) {
    return plan_sweep(j, true, t, b, budget);
}

int64_t tl_plan_trmm(job *j, matrix t, matrix b, int64_t budget) {
    return plan_sweep(j, false, t, b, budget);
}

int64_t tl_plan_sweep_of_blocks(job *j, matrix t, matrix b, int64_t budget) {
    const int64_t n = b.shape.rows;
    j->plan.devices = j->plan.devices > 0;
    j->plan.out_of_core = t.device == NO_DEVICE;
    tl_distribute(j, t, tl_tile_size(j, t));
    tl_plan_scratch(j, n, b.shape.cols, budget);
    const int needs = j->plan.devices ? NEEDS_FETCHES : 0;
    const int64_t bytes = tl_plan_buffers(j, b, max64(n, b.shape.cols), needs, budget);
    return bytes + tl_plan_emulated_sweep(j, b.shape, true, budget - bytes);
}

static bool are_on_the_one_device(const job *j, matrix a, matrix b) {
    return j->plan.devices == 1 && a.device != NO_DEVICE && b.device != NO_DEVICE;
}

int64_t tl_plan_herk(job *j, matrix a, matrix c, int64_t budget) {
    int64_t bytes = plan_with_input(j, c, a, c, j->plan.devices ? NEEDS_TILES : 0, budget);
    j->plan.serial = are_on_the_one_device(j, a, c) && j->settings->nb == AUTOMATIC;
    return bytes + tl_plan_emulation(j, c.shape, a.shape.cols, TRIANGULAR_RESULT, budget - bytes);
}

/* Adds emulation to a recursion's plan. Its largest sweeps are over a quarter of the square `a`. */
static int64_t end_recursion_plan(job *j, view a, int64_t bytes, int64_t budget) {
    j->plan.by_tiles = true;
    a.cols = min64(a.cols, tl_first_half(a.cols, max64(1, j->plan.nb)));
    return bytes + tl_plan_emulated_sweep(j, a, true, budget - bytes);
}

int64_t tl_plan_recursion(job *j, matrix leader, matrix input, matrix out, int64_t budget) {
    return end_recursion_plan(j, leader.shape,
                              plan_with_input(j, leader, input, out, NEEDS_TILES, budget), budget);
}

int64_t tl_plan_recursion_in_place(job *j, matrix a, int64_t budget) {
    int64_t n = a.shape.rows, bytes = 0;
    j->plan.nb = max64(1, n); /* the host takes it whole */
    for (bool again = j->plan.devices > 0; again; j->plan.devices = again ? 1 : j->plan.devices) {
        tl_distribute(j, a, tl_tile_size(j, a));
        if (j->settings->nb == AUTOMATIC)
            j->plan.nb = min64(j->tuning->tile_of_large, max64(1, n));
        tl_plan_scratch(j, n, n, budget);
        /* Each bulk queue takes half the columns of half the matrix. */
        bytes = tl_plan_buffers(j, a,
                                min64(n, max64(n / 4, j->tuning->fewest_shared_tiles * j->plan.nb)),
                                NEEDS_TILES, budget);
        j->plan.out_of_core = !tl_is_resident(j, a) && !tl_fits_window(j, a);
        /* A device array that cannot be copied whole is better off on its own device. */
        again = (j->plan.out_of_core || bytes > budget) && is_on_device(a.place) &&
                a.parts < j->plan.devices;
    }
    j->plan.serial = are_on_the_one_device(j, a, a) && n <= j->plan.nb;
    j->plan.replica_width = j->plan.devices ? tl_replica_width(j, a.shape, budget - bytes) : 0;
    bytes += tl_replica_bytes(a.shape, j->plan.replica_width);
    return end_recursion_plan(j, a.shape, bytes, budget);
}

int64_t tl_plan_hemv(job *j, matrix a, int64_t budget) {
    const int needs = a.device == NO_DEVICE ? NEEDS_FETCHES : 0;
    j->plan.devices = a.parts;
    tl_distribute(j, a, tl_tile_size(j, a));
    a.device = 0; /* it is not written, and so needs no window */
    return tl_plan_buffers(j, a, a.shape.rows, needs, budget);
}

/* A host array's copies take longer than such kernels, so more devices would not help. */
void tl_start_column_pass_plan(job *j, matrix l, matrix x, int64_t budget) {
    j->plan.devices = j->plan.devices ? l.parts : 0;
    j->plan.serial = are_on_the_one_device(j, l, x);
    tl_distribute(j, l, tl_tile_size(j, l));
    tl_plan_scratch(j, 0, 0, budget);
}

int64_t tl_end_column_pass_plan(job *j, matrix l, int64_t width, bool trial, int64_t budget) {
    transient *t = &j->plan.transient;
    const int64_t of_trial = j->plan.devices ? j->tuning->trial_panel : TRIAL_PANEL_ON_HOST;
    const int64_t widest = l.device == NO_DEVICE ? l.shape.cols : trial ? of_trial : 0;
    t->buffer = l.parts > 1 ? tl_buffer_bytes(j, l.shape.type, width, unlimited) : 0;
    if (widest)
        plan_window(j, view_cols(l.shape, 0, min64(widest, l.shape.cols)), view_cols(l.shape, 0, 1),
                    budget);
    j->plan.out_of_core = l.device == NO_DEVICE && !tl_fits_window(j, l);
    return j->reserved + tl_transient_bytes(*t);
}

void tl_start_one_device_plan(job *j, matrix a, int64_t budget) {
    const int64_t n = a.shape.rows;
    j->plan.devices = 1;
    tl_distribute(
        j, a, min64(j->tuning->pivoted_panel, j->settings->nb == AUTOMATIC ? n : j->settings->nb));
    tl_plan_scratch(j, n, n, budget);
}

int64_t tl_end_one_device_plan(job *j, matrix a, int64_t budget) {
    if (a.device == NO_DEVICE)
        plan_window(j, a.shape, a.shape, budget);
    return j->reserved + j->plan.transient.window;
}

/* Compares the times of solving and of copying, unless TILE_MIN_N is set and so decides alone. */
const char *tl_why_host_sweeps(const settings *s, view b, int sweeps) {
    double n = (double)b.rows, entries = n * (double)b.cols, size = (double)element_size(b.type);
    double flops = n * entries * size / sizeof(double) * (element_is_complex(b.type) ? 2 : 1);
    double solving = sweeps * (n * n / 2 * size / host_bytes + flops / host_solve_flops);
    double copying = shortest_device_call + (n * n / 2 + 2 * entries) * size / staged_bytes;
    return s->min_n == AUTOMATIC && b.rows >= CROSSOVER && copying > solving
               ? "copying would take longer than solving"
               : NULL;
}
