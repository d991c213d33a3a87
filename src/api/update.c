/* potrf_update and potrf_downdate. */
#include "api/generated/entries.h"
#include "api/matrix.h"
#include "driver/report.h"

static const char *name_of(bool plus) {
    return plus ? "potrf_update" : "potrf_downdate";
}

static int rotate(call *c, bool plus, operand a, operand x) {
    if (view_is_empty(x.array) && !c->order)
        return 0;
    int result = tl_run(
        c, &(request){&tl_update_algorithm, &plus, .operands = {tl_written(tl_as_lower(c, a)), x}});
    if (result > 0 && plus)
        tl_report_nan();
    return result;
}

int tl_update_entry(element type, bool plus, int layout, char uplo, int64_t n, int64_t k,
                    const void *a, int64_t lda, const void *x, int64_t ldx,
                    const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_order(&c, n);
    tl_take_count(&c, "k", k);
    operand factor = tl_take_triangle(&c, "a", a, lda);
    operand columns = tl_take_columns(&c, "x", x, ldx, k);
    tl_take_info(&c);
    return TL_CALL(&c, name_of(plus), rotate(&c, plus, factor, columns));
}

static int update_matrix(tile_matrix *m, bool plus, int64_t k, const void *x, int64_t ldx) {
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    tl_take_count(&c, "k", k);
    operand columns = tl_take_columns(&c, "x", x, ldx, k);
    tl_matrix_require(&c, m, HOLDS_FACTOR);
    if (!tl_call_begin(&c, name_of(plus)))
        return c.status;
    int result = rotate(&c, plus, tl_matrix_operand(m), columns);
    if (result > 0 && plus)
        m->state = MATRIX_NOT_DEFINITE;
    return tl_matrix_end(&c, m, result, MATRIX_FACTORED);
}

int tile_matrix_update(tile_matrix *m, int64_t k, const void *x, int64_t ldx) {
    return update_matrix(m, true, k, x, ldx);
}

int tile_matrix_downdate(tile_matrix *m, int64_t k, const void *x, int64_t ldx) {
    return update_matrix(m, false, k, x, ldx);
}
