#include "algorithms/operations.h"

#include "core/arena.h"
#include "core/tuning.h"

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
        int64_t least = max64(tl_distributed_bytes(j, narrowest), t->tile);
        t->window = max64(least, min64(tl_distributed_bytes(j, out.shape),
                                       round_down(room - tl_transient_bytes(*t), ALIGNMENT)));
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

int64_t tl_first_half(int64_t order, int64_t step) {
    return ceil_div(ceil_div(order, step), 2) * step;
}

int64_t tl_middle(matrix m, int64_t nb) {
    return tl_first_half(m.shape.rows, tl_sole_part(m) < 0 ? m.block : nb);
}

/* Distributed rows go a block row at a time, so that only that much of the result travels. */
int64_t tl_step_through(matrix m, int64_t nb) {
    int64_t run = tl_row_run(m, 0).end;
    return run < m.shape.rows   ? run
           : m.shape.rows <= nb ? m.shape.rows
                                : tl_first_half(m.shape.rows, nb);
}
