/* trtri, lauum and potri. */
#include "api/generated/entries.h"
#include "driver/report.h"
#include "host/kernels.h"

#include <stdlib.h>

int tl_find_zero_pivot(operand a) {
    view diagonal;
    int status = tl_read_line(a, -1, &diagonal);
    int info = status ? status : tl_host_first_zero(diagonal);
    free(diagonal.data);
    if (info > 0)
        tl_report_singular();
    return info;
}

int tl_invert(call *c, operand a, inverse_routine routine, bool unit) {
    static const algorithm *const algorithms[] = {&tl_trtri_algorithm, &tl_lauum_algorithm,
                                                  &tl_potri_algorithm};
    int info = routine != ROUTINE_LAUUM && !unit && !c->order ? tl_find_zero_pivot(a) : 0;
    return info ? info
                : tl_run(c, &(request){algorithms[routine], &unit, .operands = {tl_written(a)}});
}

int tl_finish_inverse(call *c, operand a, inverse_routine routine, bool unit) {
    static const char *const names[] = {"trtri", "lauum", "potri"};
    return TL_CALL(c, names[routine], tl_invert(c, a, routine, unit));
}

static int invert(element type, inverse_routine routine, int layout, char uplo, char diag,
                  int64_t n, const void *a, int64_t lda, const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    bool unit = routine == ROUTINE_TRTRI && tl_take_diag(&c, diag);
    tl_take_order(&c, n);
    operand triangle = tl_take_triangle(&c, "a", a, lda);
    if (routine != ROUTINE_LAUUM)
        tl_take_info(&c);
    return tl_finish_inverse(&c, triangle, routine, unit);
}

int tl_inverse_entry(element type, inverse_routine routine, int layout, char uplo, int64_t n,
                     const void *a, int64_t lda, const stream_order *order) {
    return invert(type, routine, layout, uplo, 'N', n, a, lda, order);
}

int tl_trtri_entry(element type, int layout, char uplo, char diag, int64_t n, const void *a,
                   int64_t lda, const stream_order *order) {
    return invert(type, ROUTINE_TRTRI, layout, uplo, diag, n, a, lda, order);
}
