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

static view part_of(matrix a, range rows, range cols) {
    return tl_view(tl_submatrix(a, rows, cols));
}

/* The rows r of a half-stored panel j that did not arrive:
 * L(r, j) = (A(r, j) - L(r, :j) L(j, :j)^H) L(j, j)^-H */
static void finish_panel_on_host(matrix a, range missing, range panel) {
    for (range k = {0}; k.end < panel.begin;) {
        k = (range){k.end, min64(panel.begin, tl_strip_end(a, k.end))};
        k.end = tl_end_of_sum(k, FIRST_SUM);
        tl_host_gemm(part_of(a, missing, panel), part_of(a, missing, k), part_of(a, panel, k), -1,
                     1);
    }
    tl_host_trsm(part_of(a, missing, panel), part_of(a, panel, panel));
}

/* Finishes what the devices left at `done`, which may be nothing. Returns LAPACK's info. */
static int factor_on_host(matrix a, frontier done) {
    const int64_t n = a.shape.rows;
    const range missing = {done.panel.begin + done.rows, n};
    range cols = {done.panel.begin, min64(done.panel.end, missing.begin)};
    finish_panel_on_host(a, missing, cols);
    while (cols.end < n) {
        /* L(j, j) = chol(A(j, j) - L(j, :j) L(j, :j)^H) */
        cols = (range){cols.end, tl_strip_end(a, cols.end)};
        for (range k = {0}; k.end < cols.begin;) {
            k = (range){k.end, min64(cols.begin, tl_strip_end(a, k.end))};
            tl_host_herk(part_of(a, cols, cols), part_of(a, cols, k), -1, 1);
        }
        const int info = tl_host_potrf(part_of(a, cols, cols));
        if (info)
            return (int)cols.begin + info;
        if (cols.end < n)
            finish_panel_on_host(a, (range){cols.end, n}, cols);
    }
    return 0;
}

matrix tl_potrf(job *j, matrix a) {
    if (j->graph.devices)
        return factor_on_devices(j, a);
    matrix stored = a;
    stored.shape.conjugate = false; /* a conjugate's factor is the factor's conjugate */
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
