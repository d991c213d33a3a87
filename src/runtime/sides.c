#include "runtime/sides.h"

#include "runtime/transfer.h"

/* While a factor is arriving, steps this wide let the arithmetic overlap the copies. */
enum { LOADING_STEP = 2048 };

static bool is_in_place(const tiled *a, const sides *b) {
    return a->plan.tiling.devices == 1 && b->home.kind == MEMORY_DEVICE;
}

static home home_of_group(const sides *b) {
    return (home){b->group, b->home.kind, b->home.device};
}

bool tl_load_sides(tiled *a, sides *b) {
    const tiling *t = &a->plan.tiling;
    int64_t left = b->home.array.cols - b->solved;
    if (!left || !tl_going(a))
        return false;
    if (is_in_place(a, b)) {
        b->parts[0] = b->group = b->home.array;
        b->overwritten = true;
        return true;
    }
    b->group = view_cols(b->home.array, b->solved, min64(left, a->plan.sides_width));
    for (int d = 0; d < t->devices; d++)
        b->parts[d] =
            view_over(a->spaces[d].sides, view_rows(b->group, 0, tl_rows_from(t, d, 0)), LINE_STEP);
    tl_scatter(a, t, b->parts, home_of_group(b), false);
    return true;
}

void tl_store_sides(tiled *a, sides *b) {
    b->overwritten |= b->home.kind == MEMORY_DEVICE && !a->graph.status;
    b->solved += is_in_place(a, b)
                     ? b->group.cols
                     : tl_gather(a, &a->plan.tiling, b->parts, home_of_group(b), false);
}

range tl_step_at(const tiled *a, int64_t col) {
    const plan *p = &a->plan;
    int64_t width = p->streamed ? tl_fetch_width(p, 0) : tl_order(a);
    if (a->home.array.data && !a->confirmed)
        width = min64(width, LOADING_STEP);
    int64_t run = p->tiling.devices > 1 ? round_down(col, p->tiling.block) : 0;
    int64_t begin = run + round_down(col - run, width);
    return (range){begin, min64(begin + width, tl_run_at(&p->tiling, col).end)};
}

static view factor_part(const tiled *a, const slab *l, const sides *b, int device, range rows,
                        range cols) {
    view part = tl_part(a, l, device, rows, cols);
    part.conjugate = b->conjugate;
    return part;
}

static view own_rows(const tiled *a, const sides *b, int device, range rows) {
    int64_t first = tl_rows_before(&a->plan.tiling, device, rows.begin);
    return view_rows(b->parts[device], first,
                     tl_rows_before(&a->plan.tiling, device, rows.end) - first);
}

step_operands tl_step_operands(const tiled *a, const slab *l, const sides *b, range step) {
    int owner = tl_owner(&a->plan.tiling, step.begin);
    return (step_operands){owner, factor_part(a, l, b, owner, step, step),
                           own_rows(a, b, owner, step)};
}

static view exchange_on(const tiled *a, int device, int which, view like) {
    return view_over(a->spaces[device].exchange + which * a->plan.exchange, like, LINE_STEP);
}

static void send_rows(tiled *a, int source, view from, int target, view to) {
    tl_move(a, source, from, target, to, QUEUE_BULK);
    tl_count(a->graph.workers[source], TILE_COUNT_BYTES_SENT, view_bytes(from));
    tl_count(a->graph.workers[target], TILE_COUNT_BYTES_RECEIVED, view_bytes(from));
}

/* The owner goes last, so that its own product holds up no other device. */
void tl_subtract_downward(tiled *a, const slab *l, const sides *b, range step) {
    step_operands s = tl_step_operands(a, l, b, step);
    range below = {step.end, tl_order(a)};
    for (int later = 1; later <= a->plan.tiling.devices; later++) {
        int d = (s.owner + later) % a->plan.tiling.devices;
        view rows = own_rows(a, b, d, below);
        if (view_is_empty(rows))
            continue;
        view solved = d == s.owner ? s.rows : exchange_on(a, d, 0, s.rows);
        if (d != s.owner)
            send_rows(a, s.owner, s.rows, d, solved);
        tl_submit_product(&a->graph, d, QUEUE_BULK, rows, factor_part(a, l, b, d, below, step),
                          solved, (task){0});
    }
}

void tl_subtract_upward(tiled *a, const slab *l, const sides *b, range step) {
    step_operands s = tl_step_operands(a, l, b, step);
    range below = {step.end, tl_order(a)};
    for (int d = 0; d < a->plan.tiling.devices; d++)
        tl_submit_product(&a->graph, d, QUEUE_BULK,
                          d == s.owner ? s.rows : exchange_on(a, d, 0, s.rows),
                          view_adjoint(factor_part(a, l, b, d, below, step)),
                          own_rows(a, b, d, below), (task){.overwrite = d != s.owner});
    for (int d = 0; d < a->plan.tiling.devices; d++) {
        if (d == s.owner || view_is_empty(own_rows(a, b, d, below)))
            continue;
        view arrived = exchange_on(a, s.owner, 1, s.rows);
        send_rows(a, d, exchange_on(a, d, 0, s.rows), s.owner, arrived);
        tl_submit(&a->graph, s.owner, QUEUE_BULK, &(task){KERNEL_ADD, s.rows, .in = {arrived}});
    }
}
