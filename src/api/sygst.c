/* sygst and hegst. */
#include "api/generated/entries.h"
#include "api/matrix.h"

static void take_itype(call *c, int itype) {
    c->argument++;
    if (itype < 1 || itype > 3)
        tl_refuse(c, "itype is %d: use 1, 2 or 3", itype);
}

static bool begin(call *c) {
    return tl_call_begin(c, element_is_complex(c->shape.type) ? "hegst" : "sygst");
}

static int reduce(call *c, int itype, operand a, operand b) {
    return view_is_empty(a.array)
               ? 0
               : tl_run(c, &(request){&tl_sygst_algorithm, &itype, .operands = {tl_written(a), b},
                                      .cut_alike = true});
}

int tl_sygst_entry(element type, int layout, int itype, char uplo, int64_t n, const void *a,
                   int64_t lda, const void *b, int64_t ldb, const stream_order *order) {
    call c;
    tl_call_open(&c, 0, type, layout, order);
    take_itype(&c, itype);
    tl_take_uplo(&c, uplo);
    tl_take_order(&c, n);
    operand hermitian = tl_take_triangle(&c, "a", a, lda);
    operand factor = tl_take_triangle(&c, "b", b, ldb);
    return begin(&c) ? tl_call_end(&c, reduce(&c, itype, hermitian, factor)) : c.status;
}

int tile_matrix_sygst(tile_matrix *m, int itype, tile_matrix *b) {
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    take_itype(&c, itype);
    operand factor = tl_take_second(&c, "b", b, m, HOLDS_FACTOR);
    tl_matrix_require(&c, m, HOLDS_MATRIX);
    if (!begin(&c))
        return c.status;
    return tl_matrix_end(&c, m, reduce(&c, itype, tl_matrix_operand(m), factor), MATRIX_FILLED);
}
