/* pbtrf and potrf_arrow: right-looking Cholesky, in which a panel updates only what it reaches. */
#include "algorithms/algorithms.h"
#include "blas/front.h"
#include "host/band.h"

/* When the host takes over, it repeats the updates of the stored panels, which stayed behind. */
static void run_factor(job *j, const matrix m[], void *arguments) {
    const envelope *a = &((envelope_args *)arguments)->a;
    const int64_t stored = tl_take_over_columns(j);
    (void)m;
    if (tl_is_unblocked(j, a)) {
        j->info = tl_host_pbtrf(a, stored);
        return;
    }
    front f;
    tl_open_front(&f, j, a, FRONT_OF_UPDATES);
    f.resumed = stored;
    tl_start_front_factor(&f);
    for (front_panel p = {0}; tl_next_front_panel(&f, &p);) {
        if (p.cols.begin < stored) {
            tl_front_herk(&f, &p);
            continue;
        }
        tl_front_potrf(&f, &p); /* L(j, j) = chol(A(j, j)) */
        tl_front_trsm(&f, &p);  /* L(r, j) = A(r, j) L(j, j)^-H */
        tl_front_herk(&f, &p);  /* A(r, r) -= L(r, j) L(r, j)^H */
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
