#include "runtime/tiled.h"

void tl_lay_out(tiled *a, char *const arenas[], const view *parts) {
    const plan *p = &a->plan;
    for (int d = 0; d < p->tiling.devices; d++) {
        workspace *space = &a->spaces[d];
        carver next = {arenas[d], 0};
        space->words = carve_bytes(&next, WORDS_BYTES);
        for (int q = 0; q < COMPUTE_QUEUES; q++)
            a->graph.scratch[d][q] = (scratch){carve_bytes(&next, p->scratch[q]), p->scratch[q]};
        space->inbox = carve_bytes(&next, COMPUTE_QUEUES * p->inbox);
        space->residue_inbox = carve_bytes(&next, COMPUTE_QUEUES * p->residue_inbox);
        space->all_scales = view_packed(carve_bytes(&next, p->scales), ELEMENT_D, tl_order(a), 1);
        space->own_scales = view_packed(carve_bytes(&next, p->scales), ELEMENT_D,
                                        tl_rows_from(&p->tiling, d, 0), 1);
        space->sides = carve_bytes(&next, p->sides);
        space->exchange = carve_bytes(&next, 2 * p->exchange);
        space->spare = carve_bytes(&next, p->spare);
        space->values = carve_bytes(&next, p->values * (p->streamed ? p->windows : 1));
        space->residues = carve_bytes(&next, 0);
        a->whole.parts[d] =
            parts ? parts[d] : tl_share_over(&p->tiling, d, 0, tl_order(a), space->values);
    }
}

view tl_part(const tiled *a, const slab *s, int device, range rows, range cols) {
    const tiling *t = &a->plan.tiling;
    int64_t first = tl_rows_before(t, device, rows.begin);
    return view_block(s->parts[device], first - tl_rows_before(t, device, s->first_row),
                      cols.begin - s->first_col, tl_rows_before(t, device, rows.end) - first,
                      range_length(cols));
}

/* Places `cols` in one window's memory, `offset` entries from its start. Their residues go in
 * the window's `half` 0 or 1. */
static void place(const tiled *a, columns *c, range cols, int64_t first_row, int64_t window,
                  int64_t offset, int64_t half) {
    const plan *p = &a->plan;
    window %= p->windows;
    c->cols = cols;
    c->residues.first_row = first_row;
    c->residues.first_col = cols.begin;
    c->values = p->streamed ? c->residues : a->whole;
    for (int d = 0; d < p->tiling.devices; d++) {
        const workspace *space = &a->spaces[d];
        if (p->streamed)
            c->values.parts[d] = tl_share_over(&p->tiling, d, first_row, range_length(cols),
                                               space->values + window * p->values +
                                                   offset * element_size(p->tiling.shape.type));
        if (p->moduli)
            c->residues.parts[d] = tl_residues_over(
                space->residues + window * p->moduli * p->plane + half * (p->plane / 2),
                tl_rows_from(&p->tiling, d, first_row), range_length(cols));
    }
}

static int64_t fetch_entries(const plan *p, int64_t first_row) {
    return tl_tallest_share(&p->tiling, first_row) * tl_fetch_width(p, first_row);
}

bool tl_next_window(tiled *a) {
    const plan *p = &a->plan;
    int64_t begin = a->window.cols.end;
    bool only = tl_has_only_window(p);
    if (p->streamed)
        tl_settle(a, only ? begin : a->previous.cols.end);
    if (begin == tl_order(a) || !tl_going(a))
        return false;
    a->previous = only ? (columns){.cols = {begin, begin}} : a->window;
    range cols = {begin, min64(tl_order(a), begin + tl_window_width(p, begin))};
    place(a, &a->window, cols, begin, a->windows_opened++, only ? 2 * fetch_entries(p, begin) : 0,
          0);
    return true;
}

range tl_panel_at(const tiled *a, int64_t col) {
    bool last = tl_order(a) - col <= a->plan.last_panel;
    return (range){col, min64(a->window.cols.end, last ? tl_order(a) : col + a->plan.tiling.nb)};
}

const columns *tl_fetch(tiled *a, range cols) {
    int64_t first_row = a->window.cols.begin;
    if (a->plan.streamed)
        tl_settle(a, a->previous.cols.end);
    cols.end = min64(cols.end, cols.begin + tl_fetch_width(&a->plan, first_row));
    /* One buffer fills while the other is read. */
    int64_t half = a->fetches++ % 2;
    place(a, &a->fetched, cols, first_row, a->windows_opened,
          half * fetch_entries(&a->plan, first_row), half);
    if (!tl_going(a))
        return &a->fetched;
    if (a->plan.streamed)
        tl_reload(a, &a->fetched, true);
    tl_split(a, &a->fetched, first_row, cols);
    return &a->fetched;
}

const slab *tl_bring(tiled *a, range cols) {
    if (!a->plan.streamed) {
        if (!a->windows_opened)
            tl_next_window(a);
        while (a->home.array.data && a->loaded < cols.end && tl_going(a))
            tl_load(a, tl_panel_at(a, a->loaded));
        return &a->whole;
    }
    int64_t half = a->fetches++ % 2;
    place(a, &a->fetched, cols, cols.begin, 0, half * fetch_entries(&a->plan, 0), half);
    tl_reload(a, &a->fetched, cols.begin < a->loaded);
    a->loaded = max64(a->loaded, cols.end);
    return &a->fetched.values;
}
