/* pbtrf and potrf_arrow: left-looking Cholesky, in which a panel reads only the columns that reach
 * it. */
#include "algorithms/algorithms.h"
#include "blas/front.h"
#include "host/band.h"

/* When the host takes over, it repeats the stored panels' updates of the tip, which stayed behind.
 */
static void run_factor(job *j, const matrix m[], void *arguments) {
    const envelope *a = &((envelope_args *)arguments)->a;
    const int64_t stored = tl_take_over_columns(j);
    (void)m;
    if (tl_is_unblocked(j, a)) {
        j->info = tl_host_pbtrf(a, stored);
        return;
    }
    front f;
    tl_open_front(&f, j, a, FRONT_OF_FACTOR);
    f.resumed = stored;
    tl_start_front_factor(&f);
    for (front_panel p = {0}; tl_next_front_panel(&f, &p);) {
        const bool is_new = p.cols.begin >= stored;
        if (p.cols.begin < a->pattern.n)
            tl_load_panel(&f, &p, tl_columns_reaching(&f, &p));
        if (is_new)
            tl_front_pbtrf(&f, &p);
        tl_update_tip(&f, &p);
        if (is_new)
            tl_store_panel(&f, &p);
    }
    tl_close_front(&f);
}

static int64_t plan_factor(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)m;
    return tl_plan_front_factor(j, &((envelope_args *)arguments)->a, budget);
}

static const char *why_host(const settings *s, const matrix m[]) {
    return tl_why_host_fronts(s, m[0], 1);
}

const algorithm tl_envelope_factor_algorithm = {plan_factor, run_factor, why_host};
