/* pftrf, pftrs, pftri, tfsm and tfmm, on rectangular full packed storage. Its rectangle holds the
 * three blocks of a triangle, one of them transposed. For an even order they lie like this:
 *
 *     lower:   A11 \ A22^H         upper:   A12
 *              A21                           A11^H \ A22
 */
#include "api/generated/entries.h"

typedef struct {
    operand top, corner, bottom; /* of the lower triangle, which is the adjoint of an upper one */
} blocks;

static operand adjoint_of(operand o) {
    operand adjoint = tl_conjugated(tl_transposed(o), !o.array.conjugate);
    adjoint.triangle = o.triangle;
    return adjoint;
}

static operand block_at(operand o, int64_t row, int64_t col, int64_t rows, int64_t cols,
                        bool lower) {
    return tl_block_of(o, (range){row, row + rows}, (range){col, col + cols}, lower);
}

/* Takes the rectangle, and returns it as it is for a `transr` of 'N'. */
static operand take_rectangle(call *c, bool transposed, const void *a) {
    const int64_t n = c->shape.rows, rows = n + 1 - n % 2, cols = n - n / 2;
    const bool row_major = (c->layout == TILE_ROW_MAJOR) != transposed;
    operand o = tl_take_pointer(c, "a", a,
                                (view){NULL, rows, cols, 1, c->shape.type, row_major, transposed});
    if (n)
        tl_set_leading(c, "a", &o, row_major ? cols : rows);
    return o;
}

static blocks take_blocks(call *c, bool transposed, const void *a) {
    const operand r = take_rectangle(c, transposed, a);
    const int64_t n = c->status ? 0 : c->shape.rows, odd = n % 2, small = n / 2, large = n - small;
    if (!c->upper)
        return (blocks){block_at(r, 1 - odd, 0, large, large, true),
                        block_at(r, small + 1, 0, small, large, false),
                        adjoint_of(block_at(r, 0, odd, small, small, true))};
    const operand corner = block_at(r, 0, 0, small, large, false),
                  first = block_at(r, small + 1, 0, small, small, true),
                  last = adjoint_of(block_at(r, small, 0, large, large, true));
    /* The top block chooses the devices, and so must not be the empty one. */
    return small ? (blocks){first, adjoint_of(corner), last} : (blocks){last, corner, first};
}

static blocks conjugated(blocks a, bool conjugate) {
    a.top.array.conjugate ^= conjugate;
    a.corner.array.conjugate ^= conjugate;
    a.bottom.array.conjugate ^= conjugate;
    return a;
}

static int factor(call *c, blocks a) {
    const int info = tl_factor(c, a.top);
    c->written = !info;
    return info || !a.bottom.array.rows ? info : tl_factor_bottom(c, a.top, a.corner, a.bottom);
}

static int invert(call *c, blocks a) {
    const bool scans = !c->order;
    int info = scans ? tl_find_zero_pivot(a.top) : 0;
    if (scans && !info && (info = tl_find_zero_pivot(a.bottom)) > 0)
        info += (int)a.top.array.rows;
    const request asked = {
        &tl_pftri_algorithm,
        .operands = {tl_written(a.top), tl_written(a.corner), tl_written(a.bottom)}};
    return info ? info : tl_run(c, &asked);
}

/* Takes all the arguments of a routine that works in place. The conjugate matrix has the conjugate
 * result, so the corner can be taken as it is stored. */
static blocks take_in_place(call *c, char transr, char uplo, int64_t n, const void *a) {
    const bool transposed = tl_take_adjoint(c, "transr", transr);
    tl_take_uplo(c, uplo);
    tl_take_order(c, n);
    const blocks triangle = take_blocks(c, transposed, a);
    tl_take_info(c);
    return conjugated(triangle, triangle.corner.array.conjugate);
}

int tl_pftrf_entry(element type, int layout, char transr, char uplo, int64_t n, const void *a) {
    call c;
    tl_call_open(&c, 0, type, layout, NULL);
    const blocks triangle = take_in_place(&c, transr, uplo, n, a);
    return TL_CALL(&c, "pftrf", factor(&c, triangle));
}

int tl_pftri_entry(element type, int layout, char transr, char uplo, int64_t n, const void *a,
                   const stream_order *order) {
    call c;
    tl_call_open(&c, 0, type, layout, order);
    const blocks triangle = take_in_place(&c, transr, uplo, n, a);
    return TL_CALL(&c, "pftri", invert(&c, triangle));
}

static int sweep(call *c, blocks t, operand b, packed_sweep_args how) {
    const request asked = {&tl_packed_sweep_algorithm, &how,
                           .operands = {t.top, tl_written(b), t.corner, t.bottom}};
    return view_is_empty(b.array) ? 0 : tl_run(c, &asked);
}

int tl_pftrs_entry(element type, int layout, char transr, char uplo, int64_t n, int64_t nrhs,
                   const void *a, const void *b, int64_t ldb) {
    call c;
    tl_call_open(&c, 0, type, layout, NULL);
    const bool transposed = tl_take_adjoint(&c, "transr", transr);
    tl_take_uplo(&c, uplo);
    tl_take_order(&c, n);
    tl_take_count(&c, "nrhs", nrhs);
    const blocks l = take_blocks(&c, transposed, a);
    const operand right = tl_take_columns(&c, "b", b, ldb, nrhs);
    const packed_sweep_args how = {
        .solving = true, .by_lower = true, .by_adjoint = true, .alpha = ONE};
    return TL_CALL(&c, "pftrs", sweep(&c, l, right, how));
}

/* B op(T) is the transpose of conj(op(T)^H) B^T. */
int tl_tfsm_entry(element type, bool solving, int layout, char transr, char side, char uplo,
                  char trans, char diag, int64_t m, int64_t n, number alpha, const void *a,
                  const void *b, int64_t ldb) {
    call c;
    packed_sweep_args how = {solving, .alpha = alpha};
    tl_call_open(&c, 0, type, layout, NULL);
    const bool transposed = tl_take_adjoint(&c, "transr", transr);
    const bool from_right = tl_take_letter(&c, "side", side, "LR") == 'R';
    tl_take_uplo(&c, uplo);
    how.by_adjoint = tl_take_adjoint(&c, "trans", trans) ^ from_right ^ c.upper;
    how.by_lower = !how.by_adjoint;
    how.unit = tl_take_diag(&c, diag);
    tl_take_count(&c, "m", m);
    tl_take_count(&c, "n", n);
    tl_set_order(&c, from_right ? n : m);
    c.argument++; /* alpha */
    const blocks t = conjugated(take_blocks(&c, transposed, a), from_right);
    const operand right =
        from_right ? tl_take_rows(&c, "b", b, ldb, m) : tl_take_columns(&c, "b", b, ldb, n);
    return TL_CALL(&c, solving ? "tfsm" : "tfmm", sweep(&c, t, right, how));
}
