/* lansy, lanhe and pocon. */
#include "api/generated/entries.h"
#include "api/matrix.h"
#include "core/number.h"

#include <math.h>

/* The type of a result. A tile_matrix's results are always doubles instead. */
static element real_of(element type) {
    return element_is_single(type) ? ELEMENT_S : ELEMENT_D;
}

static char take_norm(call *c, char norm) {
    char letter = tl_take_letter(c, "norm", norm, "M1OIFE");
    return (char)(letter == 'E' ? 'F' : letter);
}

/* Takes `value`, and does the rest of the call. */
static int finish_norm(call *c, char norm, operand a, element type, void *value) {
    lansy_args run = {norm, 0};
    tl_take_host_result(c, "value", value, element_size(type));
    if (!tl_call_begin(c, element_is_complex(c->shape.type) ? "lanhe" : "lansy"))
        return c->status;
    int status =
        a.array.rows ? tl_run(c, &(request){&tl_lansy_algorithm, &run, .operands = {a}}) : 0;
    if (!status)
        write_number(type, value, (number){run.value, 0});
    return tl_call_end(c, status);
}

/* Takes `anorm` and `rcond`, and does the rest. */
static int finish_estimate(call *c, operand a, double anorm, element type, void *rcond) {
    pocon_args run = {anorm, .rcond = !a.array.rows};
    c->argument++;
    if (isnan(anorm) || anorm < 0)
        tl_refuse(c, "anorm is %g: it must be A's 1-norm", anorm);
    tl_take_host_result(c, "rcond", rcond, element_size(type));
    if (!tl_call_begin(c, "pocon"))
        return c->status;
    bool decided = !a.array.rows || anorm == 0 || isinf(anorm);
    int status =
        decided ? 0
                : tl_run(c, &(request){&tl_pocon_algorithm, &run, .operands = {tl_as_lower(c, a)}});
    if (!status)
        write_number(type, rcond, (number){run.rcond, 0});
    return tl_call_end(c, status);
}

int tl_lansy_entry(element type, int layout, char norm, char uplo, int64_t n, const void *a,
                   int64_t lda, void *value) {
    call c;
    tl_call_open(&c, 0, type, layout, NULL);
    norm = take_norm(&c, norm);
    tl_take_uplo(&c, uplo);
    tl_take_order(&c, n);
    return finish_norm(&c, norm, tl_take_triangle(&c, "a", a, lda), real_of(type), value);
}

int tl_pocon_entry(element type, int layout, char uplo, int64_t n, const void *a, int64_t lda,
                   double anorm, void *rcond) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, NULL);
    tl_take_order(&c, n);
    return finish_estimate(&c, tl_take_triangle(&c, "a", a, lda), anorm, real_of(type), rcond);
}

int tile_matrix_lansy(tile_matrix *m, char norm, double *value) {
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    norm = take_norm(&c, norm);
    tl_matrix_require(&c, m, HOLDS_MATRIX);
    return finish_norm(&c, norm, tl_matrix_operand(m), ELEMENT_D, value);
}

int tile_matrix_pocon(tile_matrix *m, double anorm, double *rcond) {
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    tl_matrix_require(&c, m, HOLDS_FACTOR);
    return finish_estimate(&c, tl_matrix_operand(m), anorm, ELEMENT_D, rcond);
}
