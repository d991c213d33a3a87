/* Left-looking Cholesky: each panel is loaded once, takes its updates, and is finished for good. A
 * window is the columns that the devices work on together, which is usually all of them. */
#include "algorithms/algorithms.h"
#include "blas/panels.h"
#include "host/blas.h"

static matrix factor_on_devices(job *j, matrix a) {
    panels f;
    tl_open_panels(&f, j, a);
    while (tl_next_window(&f)) {
        tl_herk_from_earlier_windows(&f);
        for (range panel = {0}; tl_next_panel(&f, &panel);) {
            tl_panel_herk(&f, panel);  /* A(j:, j) -= L(j:, :j) L(j, :j)^H */
            tl_panel_potrf(&f, panel); /* L(j, j) = chol(A(j, j)) */
            tl_panel_trsm(&f, panel);  /* L(j+1:, j) = A(j+1:, j) L(j, j)^-H */
        }
        tl_herk_to_later_windows(&f);
    }
    return tl_close_panels(&f);
}

/* Finishes what the devices left at `done`, which may be nothing. Returns LAPACK's info. */
static int factor_on_host(view a, frontier done) {
    /* The rows r of a half-stored panel j that did not arrive:
     * L(r, j) = (A(r, j) - L(r, :j) L(j, :j)^H) L(j, j)^-H */
    const range missing = {done.panel.begin + done.rows, a.rows};
    const range panel = {done.panel.begin, min64(done.panel.end, missing.begin)};
    for (range k = {0}; k.end < panel.begin;) {
        k = (range){k.end, tl_end_of_sum((range){k.end, panel.begin}, FIRST_SUM)};
        tl_host_gemm(view_part(a, missing, panel), view_part(a, missing, k), view_part(a, panel, k),
                     -1, 1);
    }
    tl_host_trsm(view_part(a, missing, panel), view_part(a, panel, panel));

    /* L(r, r) = chol(A(r, r) - L(r, :r) L(r, :r)^H) */
    const range rest = {panel.end, a.rows};
    tl_host_herk(view_part(a, rest, rest), view_part(a, rest, (range){0, rest.begin}), -1, 1);
    const int info = range_length(rest) ? tl_host_potrf(view_part(a, rest, rest)) : 0;
    return info ? (int)rest.begin + info : 0;
}

matrix tl_potrf(job *j, matrix a) {
    if (j->graph.devices)
        return factor_on_devices(j, a);
    view stored = a.shape;
    stored.conjugate = false; /* a conjugate's factor is the factor's conjugate */
    j->info = j->done.info ? j->done.info : factor_on_host(stored, j->done.factor);
    return a;
}

static int64_t plan_potrf(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)arguments;
    return tl_plan_panels(j, m[0], 0, budget);
}

static void run_potrf(job *j, const matrix m[], void *arguments) {
    (void)arguments;
    tl_potrf(j, m[0]);
}

const algorithm tl_potrf_algorithm = {plan_potrf, run_potrf, NULL};
