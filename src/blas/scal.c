/* The operations that go entry by entry. */
#include "blas/blocking.h"

void tl_scale(job *j, matrix m, number alpha, bool lower) {
    m = m.by_columns ? tl_transpose(m) : m;
    for (range rows = {0}; rows.end < m.shape.rows;) {
        rows = tl_row_run(m, rows.end);
        int64_t left = lower ? min64(rows.begin, m.shape.cols) : m.shape.cols;
        const range parts[] = {{0, left}, {left, min64(rows.end, m.shape.cols)}};
        for (int i = 0; i <= lower; i++) {
            const matrix block = tl_submatrix(m, rows, parts[i]);
            const view entries = tl_view(block), from = number_is(alpha, 0) ? (view){0} : entries;
            if (!view_is_empty(entries))
                tl_launch(
                    j, tl_sole_device(block),
                    &(task){KERNEL_ADD, .add = {entries, from, number_is(alpha, 0) ? ONE : alpha,
                                                i ? TAKE_HERMITIAN : TAKE_ALL, .overwrite = true}});
        }
    }
}

static void scale_columns(job *j, matrix a, int64_t first, const void *alpha) {
    (void)first;
    tl_scale(j, a, *(const number *)alpha, false);
}

void tl_scal(job *j, number alpha, matrix a) {
    tl_by_windows(j, a, READS_RESULT, scale_columns, &alpha);
}

void tl_shift_diagonal(job *j, double shift, matrix a) {
    tl_will_overwrite(j, a);
    for (range rows = {0}; rows.end < a.shape.rows;) {
        rows = tl_diagonal_run(a, rows.end);
        rows.end = min64(rows.end, rows.begin + j->plan.nb);
        const matrix tile = tl_submatrix(a, rows, rows);
        tl_launch(j, tl_sole_device(tile),
                  &(task){KERNEL_ADD, .add = {tl_view(tile), .alpha = {shift, 0},
                                              .take = TAKE_HERMITIAN, .unit = true}});
    }
}

void tl_report_first_zero(job *j, matrix t, int64_t earlier) {
    const view scanned = view_rows(t.shape, 0, t.unit ? 0 : t.shape.rows);
    if (j->async_info)
        tl_launch(j, 0,
                  &(task){KERNEL_DIAGONAL, .diagonal = {scanned, .first_zero = j->async_info,
                                                        .earlier = (int)earlier}});
}
