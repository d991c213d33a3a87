/* logdet. */
#include "api/generated/entries.h"

operand tl_take_logdet(call *c, double *logdet) {
    return (operand){view_packed(logdet, ELEMENT_D, 1, 1),
                     .place = tl_take_result(c, "logdet", logdet, sizeof *logdet)};
}

int tl_deliver_logdet(const call *c, int status, operand result, double *found) {
    return status || c->order
               ? status
               : tl_copy_now(result, (operand){.array = view_packed(found, ELEMENT_D, 1, 1)});
}

static int logdet_of(call *c, operand a, operand result) {
    double logdet = 0;
    const request asked = {&tl_logdet_algorithm, c->order ? (void *)result.array.data : &logdet,
                           .operands = {a}};
    return tl_deliver_logdet(c, tl_run(c, &asked), result, &logdet);
}

int tl_finish_logdet(call *c, operand a, double *logdet) {
    const operand result = tl_take_logdet(c, logdet);
    return TL_CALL(c, "logdet", logdet_of(c, a, result));
}

int tl_logdet_entry(element type, int layout, char uplo, int64_t n, const void *a, int64_t lda,
                    double *logdet, const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_order(&c, n);
    return tl_finish_logdet(&c, tl_take_triangle(&c, "a", a, lda), logdet);
}
