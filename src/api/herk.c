/* syrk and herk. */
#include "api/generated/entries.h"
#include "api/matrix.h"

/* Returns op(A), or for the view of an upper triangle its conjugate. */
static operand take_factor(call *c, bool adjoint, const void *a, int64_t lda, int64_t k) {
    return tl_conjugated((adjoint ? tl_take_rows : tl_take_columns)(c, "a", a, lda, k),
                         adjoint != c->upper);
}

static const char *name_of(const call *c) {
    return element_is_complex(c->shape.type) ? "herk" : "syrk";
}

static int update(call *c, operand sum, operand a, double alpha, double beta) {
    if (view_is_empty(sum.array) || (beta == 1 && (alpha == 0 || !a.array.cols)))
        return 0;
    return tl_run(c, &(request){&tl_herk_algorithm, (double[]){alpha, beta},
                                .operands = {tl_written(sum), a}});
}

int tl_herk_entry(element type, int layout, char uplo, char trans, int64_t n, int64_t k,
                  double alpha, const void *a, int64_t lda, double beta, const void *c, int64_t ldc,
                  const stream_order *order) {
    call state;
    tl_call_start(&state, 0, type, layout, uplo, order);
    bool adjoint = tl_take_adjoint(&state, "trans", trans);
    tl_take_order(&state, n);
    tl_take_count(&state, "k", k);
    state.argument++; /* alpha */
    operand factor = take_factor(&state, adjoint, a, lda, k);
    state.argument++; /* beta */
    operand triangle = tl_take_triangle(&state, "c", c, ldc);
    return TL_CALL(&state, name_of(&state), update(&state, triangle, factor, alpha, beta));
}

int tile_matrix_syrk(tile_matrix *m, char trans, int64_t k, double alpha, const void *a,
                     int64_t lda, double beta) {
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    bool adjoint = tl_take_adjoint(&c, "trans", trans);
    tl_take_count(&c, "k", k);
    c.argument++; /* alpha */
    operand factor = take_factor(&c, adjoint, a, lda, k);
    tl_matrix_require(&c, m, beta == 0 ? ~0U : HOLDS_MATRIX);
    if (!tl_call_begin(&c, name_of(&c)))
        return c.status;
    return tl_matrix_end(&c, m, update(&c, tl_matrix_operand(m), factor, alpha, beta),
                         MATRIX_FILLED);
}
