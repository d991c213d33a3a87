/* trsm, trmm and trtrs. */
#include "api/generated/entries.h"
#include "api/matrix.h"

typedef struct {
    bool right;
    char trans;
    bool solving;
    triangular_args run;
} application;

/* B op(A) is the transpose of op(A)^T B^T, and an upper triangle is that of its view. */
static int apply(call *c, operand a, operand b, application how) {
    how.run.transposed = (how.trans != 'N') ^ how.right ^ c->upper;
    if (view_is_empty(b.array) && !(c->order && how.run.checks))
        return 0;
    return tl_run(c, &(request){how.solving ? &tl_trsm_algorithm : &tl_trmm_algorithm, &how.run,
                                .operands = {tl_conjugated(a, how.trans == 'C'), tl_written(b)}});
}

static operand take_b(call *c, bool right, const void *b, int64_t ldb, int64_t k) {
    return (right ? tl_take_rows : tl_take_columns)(c, "b", b, ldb, k);
}

static const char *name_of(bool solving) {
    return solving ? "trsm" : "trmm";
}

int tl_triangular_entry(element type, bool solving, int layout, char side, char uplo, char trans,
                        char diag, int64_t m, int64_t n, number alpha, const void *a, int64_t lda,
                        const void *b, int64_t ldb, const stream_order *order) {
    call c;
    application how = {.solving = solving, .run = {.alpha = alpha}};
    tl_call_open(&c, 0, type, layout, order);
    how.right = tl_take_letter(&c, "side", side, "LR") == 'R';
    tl_take_uplo(&c, uplo);
    how.trans = tl_take_letter(&c, "trans", trans, "NTC");
    how.run.unit = tl_take_diag(&c, diag);
    tl_take_count(&c, "m", m);
    tl_take_count(&c, "n", n);
    tl_set_order(&c, how.right ? n : m);
    c.argument++; /* alpha */
    operand t = tl_take_triangle(&c, "a", a, lda);
    operand right = take_b(&c, how.right, b, ldb, how.right ? m : n);
    return TL_CALL(&c, name_of(solving), apply(&c, t, right, how));
}

int tl_trtrs_entry(element type, int layout, char uplo, char trans, char diag, int64_t n,
                   int64_t nrhs, const void *a, int64_t lda, const void *b, int64_t ldb,
                   const stream_order *order) {
    call c;
    application how = {.solving = true, .run = {.alpha = ONE, .checks = true}};
    tl_call_start(&c, 0, type, layout, uplo, order);
    how.trans = tl_take_letter(&c, "trans", trans, "NTC");
    how.run.unit = tl_take_diag(&c, diag);
    tl_take_order(&c, n);
    tl_take_count(&c, "nrhs", nrhs);
    operand t = tl_take_triangle(&c, "a", a, lda), right = take_b(&c, false, b, ldb, nrhs);
    tl_take_info(&c);
    if (!tl_call_begin(&c, "trtrs"))
        return c.status;
    int info = how.run.unit || order ? 0 : tl_find_zero_pivot(t);
    return tl_call_end(&c, info ? info : apply(&c, t, right, how));
}

static int with_matrix(tile_matrix *m, bool solving, char side, char trans, int64_t k, void *b,
                       int64_t ldb) {
    call c;
    application how = {.solving = solving, .run = {.alpha = ONE}};
    if (!tl_matrix_start(&c, m))
        return c.status;
    how.right = tl_take_letter(&c, "side", side, "LR") == 'R';
    how.trans = tl_take_letter(&c, "trans", trans, "NTC");
    tl_take_count(&c, "k", k);
    operand right = take_b(&c, how.right, b, ldb, k);
    tl_matrix_require(&c, m, HOLDS_FACTOR | HOLDS_MATRIX);
    return TL_CALL(&c, name_of(solving), apply(&c, tl_matrix_operand(m), right, how));
}

int tile_matrix_trsm(tile_matrix *m, char side, char trans, int64_t k, void *b, int64_t ldb) {
    return with_matrix(m, true, side, trans, k, b, ldb);
}

int tile_matrix_trmm(tile_matrix *m, char side, char trans, int64_t k, void *b, int64_t ldb) {
    return with_matrix(m, false, side, trans, k, b, ldb);
}
