/* Chooses the kernel that factors. */
#include "select/select.h"

tile_choice tl_select_tiles(const tuning *t, kernel kind, view out, int64_t count, bool alone) {
    const int64_t edge = tl_tile_edge(out.type), down = ceil_div(out.rows, edge);
    const int64_t longest = kind == KERNEL_TRSM ? t->tiles.widest_short : LONGEST_CHAIN_BOUND;
    const bool single = element_is_single(out.type);
    /* Neighbours on its multiprocessor slow a block of the chain, where that sets the time. */
    const bool limited = kind == KERNEL_POTRF && alone && down > t->tiles.largest_free &&
                         down <= LONGEST_CHAIN_BOUND;
    return (tile_choice){.whole_matrices =
                             !single && count >= max64(t->tiles.fewest_whole,
                                                       t->tiles.whole_for_each_row * out.rows),
                         .crowded = count > 1 || single || out.cols > longest * edge,
                         .most_blocks = !limited                         ? 0
                                        : down <= t->tiles.largest_alone ? 1
                                                                         : 2};
}

envelope_choice tl_select_envelope(const tuning *t, const pbtrf_args *work) {
    const pattern *p = &work->pattern;
    const int64_t rows =
        work->cols.begin < p->n ? p->kd + 3 * p->block / 2 + p->border : p->border / 2;
    const int64_t height = ceil_div(rows, tl_tile_edge(work->a.type));
    const bool tall = height > t->envelope.tallest_deep;
    const int64_t group = !tall ? 1 : height <= t->envelope.tallest_in_pairs ? 2 : 4;
    const int64_t groups = min64(height, height * height / t->envelope.in_flight + 1);
    return (envelope_choice){tall, height <= t->envelope.tallest_alone, (int)group,
                             (int)(group * max64(1, groups))};
}

/* A matrix gets one warp if the batch fills the GPU, and otherwise one for each strip of rows. */
int tl_select_warps(const tuning *t, int64_t order, int64_t count) {
    int64_t warps = 1;
    while (warps < LARGEST_GROUP && LARGEST_SMALL_ORDER * warps < order &&
           (count * warps < t->batch.warps_to_fill || order > t->batch.rows_for_a_warp * warps))
        warps *= 2;
    return (int)warps;
}

/* Whether warps beat the tile kernel, as they do if much of its last tiles would be padding. */
static bool suits_warps(const tuning *t, const batch_args *batch) {
    const int64_t n = batch->out.rows, two_tiles = 2 * (int64_t)TILE_EDGE;
    const bool ragged = (n - 1) % TILE_EDGE < (n <= TILE_EDGE ? TILE_EDGE * 3 / 4 : TILE_EDGE / 2);
    if (n > t->batch.largest_by_warps || (n > two_tiles && batch->out.type == ELEMENT_C))
        return false;
    if (n <= LARGEST_SMALL_ORDER || batch->out.type == ELEMENT_Z)
        return n <= two_tiles || batch->count >= t->batch.many;
    return ragged && batch->count >= t->batch.many / (n > TILE_EDGE && n <= two_tiles ? 8 : 1);
}

potrf_choice tl_select_batch_potrf(const tuning *t, const batch_args *batch) {
    if (batch->out.rows <= LARGEST_SHARING_A_WARP)
        return POTRF_BY_LANES;
    return batch->sizes.orders || suits_warps(t, batch) ? POTRF_BY_WARPS : POTRF_BY_TILES;
}
