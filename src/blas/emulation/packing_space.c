#include "blas/emulation/packing_space.h"

#include "core/arena.h"
#include "core/card.h"
#include "core/residues.h"

static int planes_of(element type) {
    return tl_full_moduli(type) * planes_of_modulus(type);
}

static int64_t rows_in(packing_space room) {
    return room.staying_rows + BULK_QUEUES * room.passing_rows;
}

static int64_t pitch_in(packing_space room) {
    return tl_residues_like(view_packed(NULL, ELEMENT_BYTE, 1, room.depth)).ld;
}

static int64_t plane_of(packing_space room) {
    return round_up(rows_in(room) * pitch_in(room), ALIGNMENT);
}

static bool gains(packing_space room, int64_t rows, int64_t cols, int64_t depth) {
    const double staying = (double)min64(min64(rows, cols), room.staying_rows);
    depth = min64(depth, room.depth);
    return staying > 0 && depth > 0 &&
           1 / staying + 1 / (double)max64(rows, cols) + 1 / (double)depth <=
               1 / (double)room.smallest;
}

bool tl_emulates(const job *j, int64_t rows, int64_t cols, int64_t depth) {
    return j->graph.devices && gains(j->plan.arithmetic.packing, rows, cols, depth);
}

static int64_t square_order(packing_space room) {
    return room.squares ? min64(room.staying_rows, room.depth) : 0;
}

bool tl_emulates_square(const job *j, matrix square, matrix c, bool triangular) {
    const int64_t n = c.shape.rows;
    return n <= square_order(j->plan.arithmetic.packing) && tl_sole_device(c) != NO_DEVICE &&
           tl_sole_device(square) == tl_sole_device(c) &&
           tl_emulates(j, n, c.shape.cols, triangular ? n / 2 : n);
}

/* Where the copies start after so many lines as long as the square's. */
static int64_t copies_offset(packing_space room, element type, int64_t lines) {
    return round_up(planes_of(type) * plane_of(room) +
                        (rows_in(room) + 2 * room.depth) * (int64_t)sizeof(double),
                    ALIGNMENT) +
           round_up(lines * square_order(room) * element_size(type), ALIGNMENT);
}

static int64_t packing_bytes(packing_space room, element type) {
    return copies_offset(room, type, square_order(room) + BULK_QUEUES * room.passing_rows);
}

static int64_t scratch_for(const job *j, packing_space room, element type) {
    int64_t entries = round_up(room.staying_rows, 256) * round_up(room.passing_rows, 256);
    entries = room.passing_rows < 256 ? room.staying_rows * room.passing_rows : entries;
    return max64(j->plan.scratch[QUEUE_BULK],
                 tl_product_scratch(planes_of(type), min64(entries, MOST_WAITING_PRODUCTS)));
}

static packing_space halved(packing_space room) {
    int64_t *larger = room.staying_rows >= room.depth ? &room.staying_rows : &room.depth;
    *larger = round_down(*larger / 2, RESIDUE_ALIGNMENT);
    room.passing_rows = min64(room.passing_rows, room.staying_rows);
    return room;
}

int64_t tl_plan_emulation(job *j, view c, int64_t depth, bool squares, int64_t spare) {
    const math_mode math = j->settings->math;
    if (!j->plan.devices || (math != MATH_EMULATED && math != MATH_EMULATED_ALWAYS))
        return 0;
    packing_space room = {
        min64(j->tuning->most_staying_rows, round_up(min64(c.rows, c.cols), RESIDUE_ALIGNMENT)),
        min64(j->tuning->most_passing_rows, round_up(max64(c.rows, c.cols), RESIDUE_ALIGNMENT)),
        min64(j->tuning->deepest_split, round_up(depth, RESIDUE_ALIGNMENT)), squares,
        .smallest = math == MATH_EMULATED ? tl_smallest_emulated_product(j->card, c.type)
                                          : SMALLEST_ALWAYS_EMULATED};
    const char *too_small = "no product is large enough for emulation to gain on this card";
    j->plan.arithmetic.why_native = too_small;
    for (; gains(room, c.rows, c.cols, depth); room = halved(room)) {
        const int64_t scratch_bytes = scratch_for(j, room, c.type);
        room.bytes = packing_bytes(room, c.type);
        const int64_t bytes =
            room.bytes + BULK_QUEUES * (scratch_bytes - j->plan.scratch[QUEUE_BULK]);
        j->plan.arithmetic.why_native = bytes > spare ? "the residues do not fit" : too_small;
        if (bytes > spare)
            continue;
        j->plan.arithmetic.packing = room;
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
    const packing_space room = j->plan.arithmetic.packing;
    const int64_t first = turn == STAYING ? 0 : room.staying_rows + turn * room.passing_rows;
    split_rows rows = {
        values, tl_residues_like(values),
        view_packed(double_in_packing(j, device, values.type, first), ELEMENT_D, values.rows, 1),
        plane_of(room)};
    rows.residues.ld = pitch_in(room);
    rows.residues.data = packing_start(j, device) + first * rows.residues.ld;
    return rows;
}

view tl_weights_in_packing(const job *j, int device, view values) {
    return view_packed(
        double_in_packing(j, device, values.type, rows_in(j->plan.arithmetic.packing)), ELEMENT_D,
        values.cols, 2);
}

view tl_copy_in_packing(const job *j, int device, view values, int turn) {
    const packing_space room = j->plan.arithmetic.packing;
    const int64_t lines = turn == STAYING ? 0 : square_order(room) + turn * room.passing_rows;
    return view_over(packing_start(j, device) + copies_offset(room, values.type, lines), values,
                     RESIDUE_ALIGNMENT);
}

view tl_square_in_packing(const job *j, matrix square) {
    return tl_copy_in_packing(j, tl_sole_device(square), square.shape, STAYING);
}
