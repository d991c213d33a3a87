/* trtri, lauum and potri. */
#include "algorithms/inverse.h"
#include "api/routines.h"
#include "driver/report.h"
#include "host/kernels.h"

#include <stdlib.h>

/* LAPACK leaves a singular triangle as it is. */
static int find_zero_pivot(operand a) {
    view diagonal;
    int status = tl_read_line(a, -1, &diagonal);
    int info = status ? status : tl_host_first_zero(diagonal);
    free(diagonal.data);
    if (info > 0)
        tl_report_singular();
    return info;
}

int tl_finish_inverse(call *c, operand a, inverse_routine routine, bool unit) {
    static const char *const names[] = {"trtri", "lauum", "potri"};
    if (!tl_call_begin(c, names[routine]))
        return c->status;
    inverse_steps steps = {routine != ROUTINE_LAUUM, unit, routine != ROUTINE_TRTRI};
    int info = steps.invert && !unit && !c->order ? find_zero_pivot(a) : 0;
    return tl_call_end(c, info ? info
                               : tl_run(c, &(request){&tl_inverse_algorithm, &steps,
                                                      .operands = {tl_written(a)}}));
}

int tl_call_inverse(element type, inverse_routine routine, int layout, char uplo, char diag,
                    int64_t n, void *a, int64_t lda, const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    bool unit = routine == ROUTINE_TRTRI && tl_take_diag(&c, diag);
    tl_take_order(&c, n);
    operand triangle = tl_take_triangle(&c, a, lda);
    if (routine != ROUTINE_LAUUM)
        tl_take_info(&c);
    return tl_finish_inverse(&c, triangle, routine, unit);
}
