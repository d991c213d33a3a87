/* potrf, potrs and posv. */
#include "api/generated/entries.h"
#include "core/number.h"
#include "driver/report.h"

#include <math.h>
#include <stdlib.h>

/* Searches the pivot's whole row, since a host array may not have been given the pivot back. */
int tl_explain_pivot(operand a, int info) {
    view row = {0};
    bool read = info > 0 && !tl_read_line(a, info - 1, &row);
    for (int64_t col = 0; read && col < info; col++) {
        number entry = get_entry(row, 0, col);
        if (isnan(entry.re) || (col < info - 1 && isnan(entry.im)))
            tl_report_nan();
    }
    free(row.data);
    return info;
}

int tl_factor(call *c, operand a) {
    return tl_explain_pivot(
        a, tl_run(c, &(request){&tl_potrf_algorithm, .operands = {tl_written(a)}}));
}

int tl_solve(call *c, operand a, operand b, bool factoring) {
    if (view_is_empty(b.array))
        return factoring ? tl_factor(c, a) : 0;
    a = tl_as_lower(c, a);
    b = tl_written(b);
    if (!factoring)
        return tl_run(c, &(request){&tl_potrs_algorithm, .operands = {a, b}});
    return tl_explain_pivot(
        a, tl_run(c, &(request){&tl_posv_algorithm, .operands = {tl_written(a), b}}));
}

int tl_potrf_entry(element type, int layout, char uplo, int64_t n, const void *a, int64_t lda,
                   const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_order(&c, n);
    operand triangle = tl_take_triangle(&c, "a", a, lda);
    tl_take_info(&c);
    return TL_CALL(&c, "potrf", tl_factor(&c, triangle));
}

/* potrs, or with `factoring` posv. */
int tl_solve_entry(element type, bool factoring, int layout, char uplo, int64_t n, int64_t nrhs,
                   const void *a, int64_t lda, const void *b, int64_t ldb,
                   const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_order(&c, n);
    tl_take_count(&c, "nrhs", nrhs);
    operand triangle = tl_take_triangle(&c, "a", a, lda);
    operand right = tl_take_columns(&c, "b", b, ldb, nrhs);
    if (factoring)
        tl_take_info(&c);
    return TL_CALL(&c, factoring ? "posv" : "potrs", tl_solve(&c, triangle, right, factoring));
}
