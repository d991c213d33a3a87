/* Left-looking Cholesky: each panel is loaded once, takes its updates, and is finished for good. */
#include "algorithms/potrf.h"

/* The end of the next sum to subtract. The first columns of L often hold most of A, and one long
 * sum would round all later terms at their size. Emulated sums are exact, and tf32
 * ones far from it anyway, so for those longer is better. */
static int64_t end_of_sum(const tiled *a, range k) {
    if (a->plan.moduli || a->plan.tf32)
        return k.end;
    int64_t nb = a->plan.tiling.nb;
    return min64(k.end, max64(round_up(FIRST_SUM, nb), 2 * k.begin));
}

/* A(j:, j) -= L(j:, k) L(j, k)^H */
static void subtract(tiled *a, range panel, const columns *source, range k) {
    for (int64_t end; k.begin < k.end; k.begin = end) {
        end = end_of_sum(a, k);
        tl_update(a, panel, source, (range){k.begin, end}, PRIORITY_BULK);
    }
}

static void subtract_from_window(tiled *a, const columns *source) {
    for (range panel = tl_panel_at(a, a->window.cols.begin);
         range_length(source->cols) && range_length(panel) && tl_going(a);
         panel = tl_panel_at(a, panel.end)) {
        tl_load(a, panel);
        subtract(a, panel, source, source->cols);
    }
}

static void factor_window(tiled *a) {
    int64_t begin = a->window.cols.begin;
    range newest = {begin, begin};
    for (range panel = tl_panel_at(a, begin); range_length(panel) && tl_going(a);
         panel = tl_panel_at(a, panel.end)) {
        tl_load(a, panel);
        /* All but the newest panel can be subtracted while that one is still being factored. */
        subtract(a, panel, &a->window, (range){begin, newest.begin});
        tl_update(a, panel, &a->window, newest, PRIORITY_LOOKAHEAD);
        tl_factor_diagonal(a, panel);
        tl_solve_below(a, panel);
        tl_keep_pace(a);
        newest = panel;
    }
}

void tl_potrf(tiled *a) {
    if (!tl_going(a))
        return;
    tl_progress_start(a);
    tl_scale_rows(a);
    while (tl_next_window(a)) {
        subtract_from_window(a, &a->previous);
        for (range k = {0, a->previous.cols.begin}; k.begin < k.end && tl_going(a);) {
            const columns *older = tl_fetch(a, (range){k.begin, end_of_sum(a, k)});
            subtract_from_window(a, older);
            k.begin = older->cols.end;
        }
        factor_window(a);
    }
    tl_settle(a, tl_order(a));
}
