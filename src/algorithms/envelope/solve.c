/* pbtrs and tbsm, and their forms for blocks: substitution, a panel of L at a time. */
#include "algorithms/algorithms.h"
#include "blas/front.h"
#include "host/band.h"

typedef struct {
    const envelope_args *how;
    front *l; /* or NULL, if the host works where the band is */
} sweeps;

static void forwards(job *j, front *l, matrix b) {
    for (front_panel p = {0}; tl_next_front_panel(l, &p);) {
        tl_load_panel(l, &p, (range){0});
        tl_trsm(j, LEFT, ONE, tl_front_block(l, p.cols, p.cols), tl_rows(b, p.cols));
        for (int g = 0; g < ROW_GROUPS; g++)
            tl_gemm(j, -1, tl_front_block(l, p.below[g], p.cols), tl_rows(b, p.cols),
                    tl_rows(b, p.below[g]));
    }
}

static void backwards(job *j, front *l, matrix b) {
    for (front_panel p = {0}; tl_previous_front_panel(l, &p);) {
        tl_load_panel(l, &p, (range){0});
        for (int g = 0; g < ROW_GROUPS; g++)
            tl_gemm(j, -1, tl_adjoint(tl_front_block(l, p.below[g], p.cols)),
                    tl_rows(b, p.below[g]), tl_rows(b, p.cols));
        tl_trsm(j, LEFT, ONE, tl_adjoint(tl_front_block(l, p.cols, p.cols)), tl_rows(b, p.cols));
    }
}

static void solve_columns(job *j, matrix b, int64_t first, const void *argument) {
    const sweeps *s = argument;
    (void)first;
    for (int adjoint = !s->how->by_lower; adjoint <= s->how->by_adjoint; adjoint++)
        if (s->l)
            (adjoint ? backwards : forwards)(j, s->l, b);
        else
            tl_host_tbsm(&s->how->a, s->how->upper, adjoint, tl_view(b));
}

static void run_solve(job *j, const matrix m[], void *arguments) {
    const envelope_args *how = arguments;
    front l;
    const sweeps s = {how, tl_solves_unblocked(j, &how->a, m[1].shape.cols) ? NULL : &l};
    if (s.l) {
        tl_open_front(&l, j, &how->a, FRONT_OF_PANELS);
        /* BLAS conjugates a factor only where it also transposes it. */
        l.conjugate = (l.dense.layout == BY_ROWS) != m[1].shape.row_major;
        l.flips = l.conjugate != how->upper;
    }
    tl_by_windows(j, m[1], READS_RESULT, solve_columns, &s);
}

static int64_t plan_solve(job *j, const matrix m[], void *arguments, int64_t budget) {
    return tl_plan_front_solve(j, &((envelope_args *)arguments)->a, m[1], budget);
}

static const char *why_host(const settings *s, const matrix m[]) {
    return tl_why_host_front_sweeps(s, m[0], m[1].shape);
}

const algorithm tl_envelope_solve_algorithm = {plan_solve, run_solve, why_host};
