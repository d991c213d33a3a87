#include "blas/emulation/packing_space.h"

#include "core/arena.h"
#include "core/card.h"
#include "core/residues.h"

static int planes_of(element type) {
    return tl_full_moduli(type) * planes_of_modulus(type);
}

static int64_t rows_in(packing_space space) {
    return space.stationary_rows + BULK_QUEUES * space.moving_rows;
}

static int64_t pitch_in(packing_space space) {
    return tl_residues_like(view_packed(NULL, ELEMENT_BYTE, 1, space.depth)).ld;
}

static int64_t plane_of(packing_space space) {
    return round_up(rows_in(space) * pitch_in(space), ALIGNMENT);
}

static bool gains(packing_space space, int64_t rows, int64_t cols, int64_t depth) {
    const double stationary = (double)min64(min64(rows, cols), space.stationary_rows);
    depth = min64(depth, space.depth);
    return stationary > 0 && depth > 0 &&
           1 / stationary + 1 / (double)max64(rows, cols) + 1 / (double)depth <=
               1 / (double)space.smallest;
}

bool tl_emulates(const job *j, int64_t rows, int64_t cols, int64_t depth) {
    return j->graph.devices && gains(j->plan.arithmetic.packing, rows, cols, depth);
}

static int64_t square_order(packing_space space) {
    return space.squares ? min64(space.stationary_rows, space.depth) : 0;
}

bool tl_emulates_square(const job *j, matrix square, matrix c, bool triangular) {
    const int64_t n = c.shape.rows;
    return n <= square_order(j->plan.arithmetic.packing) && tl_sole_device(c) != NO_DEVICE &&
           tl_sole_device(square) == tl_sole_device(c) &&
           tl_emulates(j, n, c.shape.cols, triangular ? n / 2 : n);
}

/* The offset of the copy that follows so many lines, each as long as the square's. */
static int64_t copies_offset(packing_space space, element type, int64_t lines) {
    return round_up(planes_of(type) * plane_of(space) +
                        (rows_in(space) + 2 * space.depth) * (int64_t)sizeof(double),
                    ALIGNMENT) +
           round_up(lines * square_order(space) * element_size(type), ALIGNMENT);
}

static int64_t packing_bytes(packing_space space, element type) {
    return copies_offset(space, type, square_order(space) + BULK_QUEUES * space.moving_rows);
}

static int64_t scratch_for(const job *j, packing_space space, element type) {
    int64_t entries = round_up(space.stationary_rows, 256) * round_up(space.moving_rows, 256);
    entries = space.moving_rows < 256 ? space.stationary_rows * space.moving_rows : entries;
    return max64(j->plan.scratch[QUEUE_BULK],
                 tl_product_scratch(planes_of(type), min64(entries, MOST_WAITING_PRODUCTS)));
}

static packing_space halved(packing_space space) {
    int64_t *larger = space.stationary_rows >= space.depth ? &space.stationary_rows : &space.depth;
    *larger = round_down(*larger / 2, RESIDUE_ALIGNMENT);
    space.moving_rows = min64(space.moving_rows, space.stationary_rows);
    return space;
}

int64_t tl_plan_emulation(job *j, view c, int64_t depth, bool squares, int64_t spare) {
    const math_mode math = j->settings->math;
    if (!j->plan.devices || (math != MATH_EMULATED && math != MATH_EMULATED_ALWAYS))
        return 0;
    packing_space space = {
        min64(j->tuning->most_stationary_rows, round_up(min64(c.rows, c.cols), RESIDUE_ALIGNMENT)),
        min64(j->tuning->most_moving_rows, round_up(max64(c.rows, c.cols), RESIDUE_ALIGNMENT)),
        min64(j->tuning->deepest_split, round_up(depth, RESIDUE_ALIGNMENT)), squares,
        .smallest = math == MATH_EMULATED ? tl_smallest_emulated_product(j->card, c.type)
                                          : SMALLEST_ALWAYS_EMULATED};
    const char *too_small = "no product is large enough for emulation to gain on this card";
    j->plan.arithmetic.why_native = too_small;
    for (; gains(space, c.rows, c.cols, depth); space = halved(space)) {
        const int64_t scratch_bytes = scratch_for(j, space, c.type);
        space.bytes = packing_bytes(space, c.type);
        const int64_t bytes =
            space.bytes + BULK_QUEUES * (scratch_bytes - j->plan.scratch[QUEUE_BULK]);
        j->plan.arithmetic.why_native = bytes > spare ? "the residues do not fit" : too_small;
        if (bytes > spare)
            continue;
        j->plan.arithmetic.packing = space;
        for (int q = QUEUE_BULK; q < COMPUTE_QUEUES; q++)
            j->plan.scratch[q] = scratch_bytes;
        return bytes;
    }
    return 0;
}

static char *packing_start(const job *j, int device) {
    return tl_workspace_at(j, device, tl_packing_offset(j));
}

static char *double_in_packing(const job *j, int device, element type, int64_t index) {
    return packing_start(j, device) + planes_of(type) * plane_of(j->plan.arithmetic.packing) +
           index * (int64_t)sizeof(double);
}

split_rows tl_rows_in_packing(const job *j, int device, view values, int turn) {
    const packing_space space = j->plan.arithmetic.packing;
    const int64_t first = turn == STATIONARY ? 0 : space.stationary_rows + turn * space.moving_rows;
    split_rows rows = {
        values, tl_residues_like(values),
        view_packed(double_in_packing(j, device, values.type, first), ELEMENT_D, values.rows, 1),
        plane_of(space)};
    rows.first_plane.ld = pitch_in(space);
    rows.first_plane.data = packing_start(j, device) + first * rows.first_plane.ld;
    return rows;
}

view tl_weights_in_packing(const job *j, int device, view values) {
    return view_packed(
        double_in_packing(j, device, values.type, rows_in(j->plan.arithmetic.packing)), ELEMENT_D,
        values.cols, 2);
}

view tl_copy_in_packing(const job *j, int device, view values, int turn) {
    const packing_space space = j->plan.arithmetic.packing;
    const int64_t lines = turn == STATIONARY ? 0 : square_order(space) + turn * space.moving_rows;
    return view_over(packing_start(j, device) + copies_offset(space, values.type, lines), values,
                     RESIDUE_ALIGNMENT);
}

view tl_square_in_packing(const job *j, matrix square) {
    return tl_copy_in_packing(j, tl_sole_device(square), square.shape, STATIONARY);
}
