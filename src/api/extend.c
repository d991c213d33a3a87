/* potrf_extend: L21 = A21 L11^-H, and L22 = chol(A22 - L21 L21^H). */
#include "api/generated/entries.h"
#include "api/matrix.h"

#include <inttypes.h>
#include <limits.h>

int tl_factor_bottom(call *c, operand top, operand corner, operand bottom) {
    const int64_t n = top.array.rows;
    const request steps[] = {
        {&tl_trsm_algorithm, &(triangular_args){.alpha = ONE},
         .operands = {tl_conjugated(top, !top.array.conjugate), tl_written(tl_transposed(corner))}},
        {&tl_herk_algorithm, (double[]){-1, 1}, .operands = {tl_written(bottom), corner}},
        {&tl_potrf_algorithm, .operands = {tl_written(bottom)}, .info_offset = n}};
    const int skipped = view_is_empty(corner.array) ? 2 : 0;
    const int result = tl_run_steps(c, steps + skipped, 3 - skipped);
    return result > 0 ? (int)n + tl_explain_pivot(bottom, result - (int)n) : result;
}

/* The new rows go in as many steps as their diagonal has strips. */
static int extend(call *c, operand a, int64_t n) {
    int result = 0;
    range added = {0, n};
    do {
        added = (range){added.end, tl_strip_end(tl_matrix_of(a, NULL), added.end)};
        const range old = {0, added.begin};
        result =
            tl_factor_bottom(c, tl_block_of(a, old, old, true), tl_block_of(a, added, old, false),
                             tl_block_of(a, added, added, true));
    } while (!result && added.end < a.array.rows);
    return result;
}

static void take_growth(call *c, int64_t n, int64_t k, int64_t most) {
    tl_take_count(c, "k", k);
    if (!c->status && n + k > most)
        tl_refuse(c, "k is %" PRId64 ": the order can grow by at most %" PRId64, k, most - n);
    tl_set_order(c, c->status ? 0 : n + k);
}

int tl_extend_entry(element type, int layout, char uplo, int64_t n, int64_t k, const void *a,
                    int64_t lda, const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_count(&c, "n", n);
    take_growth(&c, n, k, INT_MAX);
    operand whole = tl_take_triangle(&c, "a", a, lda);
    tl_take_info(&c);
    return TL_CALL(&c, "potrf_extend", extend(&c, whole, n));
}

/* It writes only the new rows, so after any failure the matrix is as it was. */
int tile_matrix_extend(tile_matrix *m, int64_t k, const void *a, int64_t lda) {
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    const int64_t n = m->shape.rows;
    take_growth(&c, n, k, m->reserved);
    operand added = tl_transposed((m->upper ? tl_take_columns : tl_take_rows)(&c, "a", a, lda, k));
    tl_matrix_require(&c, m, HOLDS_MATRIX | HOLDS_FACTOR);
    if (!tl_call_begin(&c, "potrf_extend"))
        return c.status;
    operand whole = tl_matrix_operand(m);
    whole.array.rows = whole.array.cols = n + k;
    c.reported = false;
    int result = tl_copy_block(&c, whole, n, 0, added, INWARD);
    c.reported = true;
    if (!result && k && m->state == MATRIX_FACTORED)
        result = extend(&c, whole, n);
    if (!result)
        m->shape = whole.array;
    return tl_call_end(&c, result);
}
