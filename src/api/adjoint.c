/* potrf_adjoint. */
#include "api/generated/entries.h"
#include "api/matrix.h"

/* In an upper triangle's view the factor and both gradients are conjugate, to no effect. */
static int reverse(call *c, operand a, operand g) {
    return view_is_empty(a.array)
               ? 0
               : tl_run(c, &(request){&tl_adjoint_algorithm, .operands = {a, tl_written(g)},
                                      .cut_alike = true});
}

int tl_adjoint_entry(element type, int layout, char uplo, int64_t n, const void *a, int64_t lda,
                     const void *g, int64_t ldg, const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_order(&c, n);
    operand factor = tl_take_triangle(&c, "a", a, lda);
    operand gradient = tl_take_triangle(&c, "g", g, ldg);
    return TL_CALL(&c, "potrf_adjoint", reverse(&c, factor, gradient));
}

int tile_matrix_potrf_adjoint(tile_matrix *m, tile_matrix *g) {
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    operand gradient = tl_take_second(&c, "g", g, m, HOLDS_MATRIX);
    tl_matrix_require(&c, m, HOLDS_FACTOR);
    if (!tl_call_begin(&c, "potrf_adjoint"))
        return c.status;
    return tl_matrix_end(&c, g, reverse(&c, tl_matrix_operand(m), gradient), MATRIX_FILLED);
}
