/* PBTRF by BLAS. It looks right, a step at a time, since that makes the largest products. */
#include "host/blas.h"
#include "host/kernels.h"

#include <string.h>

/* A step ends with its block, unless the blocks are smaller than it. */
static range step_from(const pbtrf_args *p, int64_t col) {
    const int64_t end = min64(col + p->step, col < p->cols.begin ? p->cols.begin : p->cols.end);
    const bool keeps_to_block = 2 * p->pattern.block > p->step;
    return (range){col, keeps_to_block ? min64(end, pattern_block_end(&p->pattern, col)) : end};
}

/* L(k:, k) = A(k:, k) L(k, k)^-H. Returns false after a bad pivot. */
static bool factor_step(const pbtrf_args *p, range k) {
    const view l = tl_pbtrf_block(p, k, k);
    const int found = tl_host_potrf(l);
    if (found) {
        *p->info = *p->info ? *p->info : (int)k.begin + found;
        return false;
    }
    tl_host_trsm(tl_pbtrf_block(p, (range){k.end, pattern_reach(&p->pattern, k)}, k), l);
    tl_host_trsm(tl_pbtrf_border(p, k), l);
    return true;
}

/* A(j:, j) -= L(j:, k) L(j, k)^H, for those of the task's columns j that k reaches. */
static void subtract_step(const pbtrf_args *p, range k) {
    const int64_t reach = pattern_reach(&p->pattern, k);
    const range j = {max64(k.end, p->cols.begin), min64(reach, p->cols.end)},
                below = {j.end, reach};
    if (j.end <= j.begin)
        return;
    const view top = tl_pbtrf_block(p, j, k);
    tl_host_herk(tl_pbtrf_block(p, j, j), top, -1, 1);
    tl_host_gemm(tl_pbtrf_block(p, below, j), tl_pbtrf_block(p, below, k), top, -1, 1);
    tl_host_gemm(tl_pbtrf_border(p, j), tl_pbtrf_border(p, k), top, -1, 1);
}

static void factor_steps(const pbtrf_args *p) {
    for (range k = {0, p->earlier.begin}; k.end < p->cols.end;) {
        k = step_from(p, k.end);
        if (k.begin >= p->cols.begin && !factor_step(p, k))
            return;
        subtract_step(p, k);
    }
}

/* Copies a column's entries from the stored arrays, or back. Only simulated devices come here. */
static void exchange(const pbtrf_args *p, view column, int64_t top, int64_t col, bool back) {
    const size_t size = (size_t)element_size(column.type);
    const pattern *shape = &p->stored.shape;
    const int64_t reach = pattern_reach(shape, (range){col, col + 1});
    for (int64_t row = top; row < top + column.rows; row++) {
        char *own = view_at(column, row - top, 0);
        if (row < reach || row >= shape->n) {
            char *stored = lattice_entry(&p->stored.parts[pattern_part(shape, row, col)], shape,
                                         column.type, row, col);
            memcpy(back ? stored : own, back ? own : stored, size);
        } else if (!back) {
            memset(own, 0, size);
        }
    }
}

static void exchange_columns(const pbtrf_args *p, bool back) {
    const int64_t n = p->pattern.n, height = tl_pbtrf_height(&p->pattern, p->step);
    if (!p->stored.parts[PART_DIAGONAL].data)
        return;
    for (int64_t col = p->cols.begin; col < p->cols.end; col++) {
        const range one = {col, col + 1};
        exchange(p, tl_pbtrf_block(p, (range){col, min64(n, col + height)}, one), col, col, back);
        exchange(p, tl_pbtrf_border(p, one), n, col, back);
    }
}

void tl_host_factor_columns(const pbtrf_args *work) {
    exchange_columns(work, false);
    factor_steps(work);
    exchange_columns(work, true);
}
