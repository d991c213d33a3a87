/* trsm, trmm and potrs with a triangle whose three blocks lie apart. */
#include "algorithms/algorithms.h"

typedef struct {
    halves l;
    const packed_sweep_args *how;
} sweep;

/* The corner carries one half of b to the other: after that half's solve, or before its product. */
static void apply(job *j, bool solving, matrix source, matrix corner, matrix target, matrix from,
                  matrix to) {
    if (solving) {
        tl_trsm(j, LEFT, ONE, source, from);
        tl_gemm(j, -1, corner, from, to);
        tl_trsm(j, LEFT, ONE, target, to);
    } else {
        tl_trmm(j, LEFT, ONE, target, to);
        tl_gemm(j, 1, corner, from, to);
        tl_trmm(j, LEFT, ONE, source, from);
    }
}

static void sweep_columns(job *j, matrix b, int64_t first, const void *argument) {
    const sweep *s = argument;
    const halves l = s->l;
    const matrix head = tl_rows(b, tl_all_rows(l.top)),
                 tail = tl_rows(b, (range){l.top.shape.rows, b.shape.rows});
    (void)first;
    if (!number_is(s->how->alpha, 1))
        tl_scal(j, s->how->alpha, b);
    if (number_is(s->how->alpha, 0))
        return;
    if (s->how->by_lower)
        apply(j, s->how->solving, l.top, l.corner, l.bottom, head, tail);
    if (s->how->by_adjoint)
        apply(j, s->how->solving, tl_adjoint(l.bottom), tl_adjoint(l.corner), tl_adjoint(l.top),
              tail, head);
}

static int64_t plan_sweep(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)arguments;
    return tl_plan_sweep_of_blocks(j, m[0], m[1], budget);
}

static void run_sweep(job *j, const matrix m[], void *arguments) {
    const packed_sweep_args *how = arguments;
    const halves l = {tl_graded(tl_with_unit_diagonal(m[0], how->unit), GRADED_ROWS),
                      tl_graded(m[2], GRADED_ROWS),
                      tl_graded(tl_with_unit_diagonal(m[3], how->unit), GRADED_ROWS)};
    tl_by_windows(j, m[1], READS_RESULT, sweep_columns, &(sweep){l, how});
}

static const char *why_host(const settings *s, const matrix m[]) {
    return tl_why_host_sweeps(s, m[1].shape, 1);
}

const algorithm tl_packed_sweep_algorithm = {plan_sweep, run_sweep, why_host};
