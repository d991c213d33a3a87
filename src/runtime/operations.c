#include "runtime/tiled.h"

static range below(const tiled *a, range panel) {
    return (range){panel.end, tl_order(a)};
}

static view in_window(const tiled *a, int device, range rows, range panel) {
    return tl_part(a, &a->window.values, device, rows, panel);
}

/* Gives `tiles`, of the panel's own block row, to every device with rows below the panel. A copy
 * lives in the inbox of the one queue that reads it, until that queue's next copy replaces it. */
static void share(tiled *a, range panel, view tiles, queue_id queue, view copies[MAX_DEVICES]) {
    const tiling *t = &a->plan.tiling;
    int owner = tl_owner(t, panel.begin);
    for (int d = 0; d < t->devices; d++) {
        copies[d] = (view){0};
        if (d == owner || !tl_rows_from(t, d, panel.end))
            continue;
        copies[d] = view_over(a->spaces[d].inbox + queue * a->plan.inbox, tiles, LINE_STEP);
        tl_count(a->graph.workers[owner], TILE_COUNT_BYTES_SENT, view_bytes(tiles));
        tl_count(a->graph.workers[d], TILE_COUNT_BYTES_RECEIVED, view_bytes(tiles));
    }
    tl_send(a->staging, &a->graph, owner, tiles, copies, queue, a->peer_copies);
    copies[owner] = tiles;
}

static void update_natively(tiled *a, int device, queue_id queue, range panel,
                            const columns *source, range k, view row) {
    /* The diagonal tile goes apart, so that no work and no write falls above the diagonal. */
    bool tf32 = a->plan.tf32;
    task diagonal = {KERNEL_HERK, in_window(a, device, panel, panel), .in = {row}};
    /* A tf32 factor is in memory of our own, where such writes do no harm. */
    if (tf32)
        diagonal = (task){KERNEL_GEMM, diagonal.out, .in = {row, row}, .tf32 = true};
    if (device == tl_owner(&a->plan.tiling, panel.begin))
        tl_submit(&a->graph, device, queue == QUEUE_SOLVE ? QUEUE_FACTOR : QUEUE_DIAGONAL,
                  &diagonal);
    tl_submit(&a->graph, device, queue,
              &(task){.kernel = KERNEL_GEMM,
                      .out = in_window(a, device, below(a, panel), panel),
                      .in = {tl_part(a, &source->values, device, below(a, panel), k), row},
                      .tf32 = tf32});
}

void tl_update(tiled *a, range panel, const columns *source, range k, priority rank) {
    const tiling *t = &a->plan.tiling;
    bool emulated = a->plan.moduli && rank == PRIORITY_BULK;
    queue_id queue = rank == PRIORITY_BULK
                         ? (queue_id)(QUEUE_BULK + panel.begin / t->nb % BULK_QUEUES)
                         : QUEUE_SOLVE;
    for (int64_t begin = k.begin; begin < k.end; begin += a->plan.inbox_width) {
        range part = {begin, min64(k.end, begin + a->plan.inbox_width)};
        view rows[MAX_DEVICES];
        share(a, panel, tl_part(a, &source->values, tl_owner(t, panel.begin), panel, part), queue,
              rows);
        for (int d = 0; d < t->devices; d++)
            if (!view_is_empty(rows[d]))
                (emulated ? tl_emulate_update : update_natively)(a, d, queue, panel, source, part,
                                                                 rows[d]);
    }
}

void tl_factor_diagonal(tiled *a, range panel) {
    int owner = tl_owner(&a->plan.tiling, panel.begin);
    task work = {.kernel = KERNEL_POTRF,
                 .out = in_window(a, owner, panel, panel),
                 .info = tl_info_word(a, owner),
                 .offset = panel.begin};
    tl_expect_info(a, panel, tl_submit(&a->graph, owner, QUEUE_FACTOR, &work));
}

void tl_solve_below(tiled *a, range panel) {
    const tiling *t = &a->plan.tiling;
    view factors[MAX_DEVICES];
    share(a, panel, in_window(a, tl_owner(t, panel.begin), panel, panel), QUEUE_SOLVE, factors);
    for (int d = 0; d < t->devices; d++)
        tl_submit(&a->graph, d, QUEUE_SOLVE,
                  &(task){.kernel = KERNEL_TRSM,
                          .out = in_window(a, d, below(a, panel), panel),
                          .in = {factors[d]}});
    /* The next panel reads these columns natively. Those after it read the residues. */
    tl_split(a, &a->window, panel.end, panel);
}
