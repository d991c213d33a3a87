/* Both sweeps read the factor by block columns, which is how it is streamed and dealt. */
#include "algorithms/potrs.h"

#include "algorithms/triangular.h"

/* With few sides a solve is a chain of short steps, and one launch is quickest. Tuned on an H100.
 */
int64_t tl_solve_nb(int64_t columns_of_b) {
    return columns_of_b <= 64 ? INT32_MAX : columns_of_b <= 512 ? 2048 : 512;
}

static void solve_step(tiled *a, const slab *l, const sides *b, range step, bool backward) {
    step_operands s = tl_step_operands(a, l, b, step);
    worktop w = {&a->graph, s.owner,
                 .nb = a->plan.nb_is_set ? a->plan.tiling.nb : tl_solve_nb(s.rows.cols)};
    tl_solve_triangle(
        &w, (triangle){backward ? view_adjoint(s.triangle) : s.triangle, backward, false}, s.rows);
}

void tl_potrs(tiled *l, sides *b) {
    while (tl_load_sides(l, b)) {
        for (range step = {0}; step.end < tl_order(l) && tl_going(l);) {
            step = tl_step_at(l, step.end);
            const slab *factor = tl_bring(l, step);
            solve_step(l, factor, b, step, false);
            tl_subtract_downward(l, factor, b, step);
        }
        for (range step = {tl_order(l), 0}; step.begin > 0 && tl_going(l);) {
            step = tl_step_at(l, step.begin - 1);
            const slab *factor = tl_bring(l, step);
            tl_subtract_upward(l, factor, b, step);
            solve_step(l, factor, b, step, true);
        }
        tl_store_sides(l, b);
    }
}
