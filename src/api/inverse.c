/* trtri, lauum and potri. */
#include "api/forms.h"
#include "api/routines.h"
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
    return tl_call_begin(c, names[routine]) ? tl_call_end(c, tl_invert(c, a, routine, unit))
                                            : c->status;
}

static int invert(element type, inverse_routine routine, int layout, char uplo, char diag,
                  int64_t n, void *a, int64_t lda, const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    bool unit = routine == ROUTINE_TRTRI && tl_take_diag(&c, diag);
    tl_take_order(&c, n);
    operand triangle = tl_take_triangle(&c, "a", a, lda);
    if (routine != ROUTINE_LAUUM)
        tl_take_info(&c);
    return tl_finish_inverse(&c, triangle, routine, unit);
}

#define FORMS(p, type)                                                                             \
    C_FORMS_WITH_INFO(p##trtri, invert(type, ROUTINE_TRTRI, layout, uplo, diag, n, a, lda, order), \
                      char uplo, char diag, int64_t n, scalar_##p *a, int64_t lda)                 \
    C_FORMS(p##lauum, invert(type, ROUTINE_LAUUM, layout, uplo, 'N', n, a, lda, order), char uplo, \
            int64_t n, scalar_##p *a, int64_t lda)                                                 \
    C_FORMS_WITH_INFO(p##potri, invert(type, ROUTINE_POTRI, layout, uplo, 'N', n, a, lda, order),  \
                      char uplo, int64_t n, scalar_##p *a, int64_t lda)
IN_EACH_PRECISION(FORMS)

#define FORTRAN(p, type)                                                                           \
    FORTRAN_FORM(p##trtri, (*uplo, *diag, INT(n), a, INT(lda)), LETTER uplo, LETTER diag,          \
                 INTEGER n, void *a, INTEGER lda)                                                  \
    FORTRAN_FORM(p##lauum, (*uplo, INT(n), a, INT(lda)), LETTER uplo, INTEGER n, void *a,          \
                 INTEGER lda)                                                                      \
    FORTRAN_FORM(p##potri, (*uplo, INT(n), a, INT(lda)), LETTER uplo, INTEGER n, void *a,          \
                 INTEGER lda)
IN_EACH_PRECISION(FORTRAN)
