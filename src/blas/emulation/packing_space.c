#include "blas/emulation/packing_space.h"

#include "core/arena.h"
#include "core/card.h"
#include "core/tuning.h"

static int64_t rows_in(packing_space space) {
    return space.stationary_rows + BULK_QUEUES * space.moving_rows;
}

static view row_in(packing_space space) {
    return tl_plane_like(space.format, view_packed(NULL, ELEMENT_BYTE, 1, space.depth));
}

static int64_t plane_of(packing_space space) {
    return round_up(rows_in(space) * view_pitch(row_in(space)), ALIGNMENT);
}

/* 1 / (1/m + 1/n + 1/k), for the pieces that such a product goes in. */
static double size_of(packing_space space, int64_t rows, int64_t cols, int64_t depth) {
    const double stationary = (double)min64(min64(rows, cols), space.stationary_rows);
    depth = min64(depth, space.depth);
    return stationary > 0 && depth > 0
               ? 1 / (1 / stationary + 1 / (double)max64(rows, cols) + 1 / (double)depth)
               : 0;
}

static bool gains(const job *j, packing_space space, int64_t rows, int64_t cols, int64_t depth) {
    const double size = size_of(space, rows, cols, depth);
    return size > 0 && size >= (double)max64(space.smallest, space.retried) &&
           (!space.format.guarded || math_is_forced(j->settings->math) ||
            tl_leaves_margin(space.format, tl_sum_in_product(space, depth)));
}

bool tl_can_measure(const job *j, int64_t rows) {
    return rows <= j->plan.arithmetic.packing.measured_rows;
}

bool tl_emulates(const job *j, int64_t rows, int64_t cols, int64_t depth) {
    return j->graph.devices && tl_can_measure(j, rows + cols) &&
           gains(j, j->plan.arithmetic.packing, rows, cols, depth);
}

void tl_note_verdict(job *j, bool refused, int64_t rows, int64_t cols, int64_t depth) {
    packing_space *space = &j->plan.arithmetic.packing;
    const double larger = 1 + guarded_size_ratio * size_of(*space, rows, cols, depth);
    space->retried =
        refused ? (int64_t)fmin(larger, always_guarded_ratio * (double)space->smallest) : 0;
}

static int64_t square_order(packing_space space) {
    return space.squares ? min64(space.stationary_rows, space.depth) : 0;
}

/* A triangle's first rows have too few entries to pass a guard. So it cannot take residues, and it
 * takes TF32 pairs, which need none. */
static int64_t largest_triangle(const job *j, split_format f) {
    return !f.guarded ? INT64_MAX : tl_is_pairs(f) ? j->tuning->largest_paired_triangle : 0;
}

bool tl_emulates_square(const job *j, matrix square, matrix c, bool triangular) {
    const packing_space space = j->plan.arithmetic.packing;
    const int64_t n = c.shape.rows;
    return n <= square_order(space) && (!triangular || n <= largest_triangle(j, space.format)) &&
           !tl_is_in_strips(square) && tl_sole_device(c) != NO_DEVICE &&
           tl_sole_device(square) == tl_sole_device(c) &&
           tl_emulates(j, n, c.shape.cols, triangular ? n / 2 : n);
}

static int64_t double_offset(packing_space space, int64_t index) {
    return space.format.planes * plane_of(space) + index * (int64_t)sizeof(double);
}

/* The offset of the copy that follows so many lines, each as long as the square's. */
static int64_t copies_offset(packing_space space, int64_t lines) {
    return round_up(double_offset(space, 2 * (space.measured_rows + space.depth)), ALIGNMENT) +
           round_up(lines * square_order(space) * element_size(space.format.type), ALIGNMENT);
}

static int64_t scratch_for(const job *j, packing_space space) {
    int64_t entries = round_up(space.stationary_rows, 256) * round_up(space.moving_rows, 256);
    entries = space.moving_rows < 256 ? space.stationary_rows * space.moving_rows : entries;
    return max64(
        j->plan.scratch[QUEUE_BULK],
        tl_is_pairs(space.format)
            ? 0
            : tl_product_scratch(space.format.planes, min64(entries, MOST_WAITING_PRODUCTS)));
}

static packing_space halved(packing_space space) {
    int64_t *larger = space.stationary_rows >= space.depth ? &space.stationary_rows : &space.depth;
    *larger = round_down(*larger / 2, tl_split_step(space.format));
    space.moving_rows = min64(space.moving_rows, space.stationary_rows);
    return space;
}

/* A recursion's products may be twice as tall and as wide as the one that it plans for. */
static packing_space largest_space(const job *j, view c, int64_t depth, bool squares) {
    const math_mode math = j->settings->math;
    const split_format format = tl_with_spare_moduli(tl_full_format(j, math, c.type));
    const int64_t step = tl_split_step(format);
    return (packing_space){
        format,
        min64(j->tuning->most_stationary_rows, round_up(min64(c.rows, c.cols), step)),
        min64(j->tuning->most_moving_rows, round_up(max64(c.rows, c.cols), step)),
        min64(j->tuning->deepest_split, round_up(depth, step)),
        2 * (c.rows + c.cols),
        squares,
        .smallest = math_is_forced(math) ? SMALLEST_ALWAYS_EMULATED
                                         : tl_smallest_emulated_product(j->card, c.type, math)};
}

int64_t tl_plan_emulation(job *j, view c, int64_t depth, product_kinds kinds, int64_t spare) {
    const int64_t width = kinds == TRIANGULAR_RESULT ? ceil_div(c.cols, 2) : c.cols;
    const math_mode math = j->settings->math;
    arithmetic *a = &j->plan.arithmetic;
    if (!j->plan.devices || math == MATH_NATIVE)
        return 0;
    if (!math_is_auto(math) && !a->why_slower)
        a->why_slower = "no product is large enough for emulation to gain on this card";
    const char *if_it_fits = a->why_slower;
    for (packing_space space = largest_space(j, c, depth, kinds == SQUARE_FACTORS);
         gains(j, space, c.rows, width, depth); space = halved(space)) {
        const int64_t scratch_bytes = scratch_for(j, space);
        const int64_t guard_bytes =
            max64(a->guard_bytes, space.format.guarded ? tl_guard_bytes(space.measured_rows) : 0);
        space.bytes = copies_offset(space, square_order(space) + BULK_QUEUES * space.moving_rows);
        const int64_t bytes = space.bytes + guard_bytes - a->guard_bytes +
                              BULK_QUEUES * (scratch_bytes - j->plan.scratch[QUEUE_BULK]);
        a->why_slower = !space.format.planes ? tl_cannot_wait
                        : bytes > spare      ? tl_why_no_room(space.format)
                                             : if_it_fits;
        if (!space.format.planes || bytes > spare)
            continue;
        a->packing = space;
        a->guard_bytes = guard_bytes;
        for (int q = QUEUE_BULK; q < COMPUTE_QUEUES; q++)
            j->plan.scratch[q] = scratch_bytes;
        return bytes;
    }
    return 0;
}

static char *in_packing(const job *j, int device, int64_t offset) {
    return tl_workspace_at(j, device, tl_packing_offset(j) + offset);
}

split_rows tl_rows_in_packing(const job *j, int device, view values, view scales, int turn) {
    const packing_space space = j->plan.arithmetic.packing;
    const int64_t first = turn == STATIONARY ? 0 : space.stationary_rows + turn * space.moving_rows;
    split_rows rows = {values, tl_plane_like(space.format, values), scales, plane_of(space)};
    rows.first_plane.ld = row_in(space).ld;
    rows.first_plane.data = in_packing(j, device, first * view_pitch(rows.first_plane));
    return rows;
}

view tl_measures_in_packing(const job *j, int device) {
    const packing_space space = j->plan.arithmetic.packing;
    return view_packed(in_packing(j, device, double_offset(space, 0)), ELEMENT_D,
                       space.measured_rows, 2);
}

view tl_weights_in_packing(const job *j, int device, view values) {
    const packing_space space = j->plan.arithmetic.packing;
    return view_packed(in_packing(j, device, double_offset(space, 2 * space.measured_rows)),
                       ELEMENT_D, values.cols, 2);
}

view tl_copy_in_packing(const job *j, int device, view values, int turn) {
    const packing_space space = j->plan.arithmetic.packing;
    const int64_t lines = turn == STATIONARY ? 0 : square_order(space) + turn * space.moving_rows;
    return view_over(in_packing(j, device, copies_offset(space, lines)), values, LINE_STEP);
}

view tl_square_in_packing(const job *j, matrix square) {
    return tl_copy_in_packing(j, tl_sole_device(square), square.shape, STATIONARY);
}
