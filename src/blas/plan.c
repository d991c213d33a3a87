#include "blas/blocking.h"

#include "core/arena.h"
#include "core/tuning.h"
#include "matrix/copy.h"

void tl_plan_window(job *j, view widest, view narrowest, int64_t budget) {
    transient *t = &j->plan.transient;
    t->window = 0;
    int64_t room = round_down(budget - j->reserved - tl_transient_bytes(*t), ALIGNMENT);
    t->window = max64(max64(tl_distributed_bytes(j, narrowest), t->tile),
                      min64(tl_distributed_bytes(j, widest), room));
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
        tl_plan_window(j, out.shape, narrowest, budget);
    }
    return j->reserved + tl_transient_bytes(*t);
}

int64_t tl_plan_operations(job *j, matrix out, int64_t depth, int needs, int64_t budget) {
    for (;; j->plan.nb /= 2) {
        int64_t bytes = plan_with_tiles(j, out, depth, needs, budget);
        if (bytes <= budget || j->plan.nb / 2 < NARROWEST_SHRUNK_TILE)
            return bytes;
    }
}

int64_t tl_room_for(const job *j, matrix out, int64_t budget) {
    return tl_is_resident(j, out)
               ? 0
               : min64(tl_distributed_bytes(j, out.shape), budget / RIGHT_HAND_SHARE);
}

/* A device array takes longer to distribute than to use, unless all that is multiplied is wide. */
static bool spreads(const job *j, matrix leader, matrix input, matrix out) {
    int64_t n = leader.shape.rows;
    return leader.parts < j->plan.devices && n > tl_tile_size(j, leader) &&
           min64(input.shape.cols, out.shape.cols) >= n / SPREAD_COLUMNS_SHARE;
}

int64_t tl_plan_with_input(job *j, matrix leader, matrix input, matrix out, int needs, bool *copies,
                           int64_t budget) {
    const int64_t n = leader.shape.rows, depth = max64(n, max64(input.shape.cols, out.shape.cols));
    const bool on_host = input.device == NO_DEVICE, spreading = spreads(j, leader, input, out);
    /* The first try is with a copy of the input. */
    for (*copies = j->plan.devices && (on_host || spreading);; *copies = false) {
        if (j->plan.devices && leader.device != NO_DEVICE && !(spreading && *copies))
            j->plan.devices = leader.parts;
        bool large = needs & WANTS_LARGE_TILES && j->settings->nb == AUTOMATIC;
        tl_distribute(j, leader, max64(tl_tile_size(j, leader), large ? TILE_OF_LARGE : 1));
        tl_plan_scratch(j, n, out.shape.cols, budget);
        j->plan.out_of_core = on_host && !*copies;
        int64_t copy = *copies ? tl_distributed_bytes(j, input.shape) : 0;
        if (*copies && copy + tl_room_for(j, out, budget) > budget - j->reserved)
            continue;
        int64_t bytes = copy + tl_plan_operations(j, out, depth,
                                                  needs | (j->plan.out_of_core ? NEEDS_FETCHES : 0),
                                                  budget - copy);
        j->plan.out_of_core |=
            needs & NEEDS_TILES && !tl_is_resident(j, out) && !tl_fits_window(j, out);
        if (!*copies || bytes <= budget)
            return bytes;
    }
}

matrix tl_input(job *j, matrix input, bool copies, bool lower) {
    if (!copies || !j->graph.devices)
        return input;
    matrix copy = tl_reserve_matrix(j, input.shape);
    tl_copy(j, copy, input, lower);
    return copy;
}

matrix tl_factor_input(job *j, matrix l, bool copies) {
    return tl_graded(tl_input(j, l, copies, true), GRADED_ROWS);
}

int64_t tl_plan_emulated_halves(job *j, view b, bool squares, int64_t spare) {
    b.rows = min64(b.rows, tl_first_half(b.rows, max64(1, j->plan.nb)));
    return tl_plan_emulation(j, b, b.rows, squares, spare);
}

int64_t tl_plan_emulated_quarters(job *j, view a, int64_t spare) {
    a.cols = min64(a.cols, tl_first_half(a.cols, max64(1, j->plan.nb)));
    return tl_plan_emulated_halves(j, a, true, spare);
}

bool tl_halves_are_emulated(const job *j, view b) {
    return tl_emulates(j, b.rows / 2, b.cols, b.rows / 2);
}

/* A TILE_MIN_N that is set decides alone. */
const char *tl_why_host_sweeps(const settings *s, view b, int sweeps) {
    double n = (double)b.rows, entries = n * (double)b.cols, size = (double)element_size(b.type);
    double flops = n * entries * size / sizeof(double) * (element_is_complex(b.type) ? 2 : 1);
    double solving = sweeps * (n * n / 2 * size / host_bytes + flops / host_solve_flops);
    double copying = shortest_device_call + (n * n / 2 + 2 * entries) * size / staged_bytes;
    return s->min_n == AUTOMATIC && b.rows >= CROSSOVER && copying > solving
               ? "copying would take longer than solving"
               : NULL;
}

void tl_scale(job *j, matrix m, number alpha, bool lower) {
    for (range rows = {0}; rows.end < m.shape.rows;) {
        rows = tl_row_run(m, rows.end);
        int64_t left = lower ? min64(rows.begin, m.shape.cols) : m.shape.cols;
        const range parts[] = {{0, left}, {left, min64(rows.end, m.shape.cols)}};
        for (int i = 0; i <= lower; i++) {
            matrix block = tl_submatrix(m, rows, parts[i]);
            view entries = tl_view(block), none = {0};
            if (!view_is_empty(entries))
                tl_submit(
                    &j->graph, tl_sole_device(block), QUEUE_BULK,
                    &(task){KERNEL_ADD, .add = {entries, number_is(alpha, 0) ? none : entries,
                                                number_is(alpha, 0) ? (number){1, 0} : alpha,
                                                i ? TAKE_HERMITIAN : TAKE_ALL, .overwrite = true}});
        }
    }
}

int64_t tl_first_half(int64_t order, int64_t step) {
    return ceil_div(ceil_div(order, step), 2) * step;
}

int64_t tl_split_point(matrix m, int64_t nb) {
    return tl_first_half(m.shape.rows, tl_sole_part(m) < 0 ? m.block : nb);
}

/* Distributed rows go a block row at a time, so that only that much of the result travels. */
int64_t tl_step_through(matrix m, int64_t nb) {
    int64_t run = tl_row_run(m, 0).end;
    return run < m.shape.rows   ? run
           : m.shape.rows <= nb ? m.shape.rows
                                : tl_first_half(m.shape.rows, nb);
}
