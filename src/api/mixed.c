/* dsposv and zcposv: refinement where it can be had, and otherwise posv. */
#include "api/generated/entries.h"
#include "core/tuning.h"

int tl_solve_mixed(call *c, operand a, operand b, operand x, int *iter) {
    int64_t n = a.array.rows;
    refine_args run = {.iter = n ? NOT_TRIED : 0};
    const request refine = {&tl_refine_algorithm, &run,
                            .operands = {tl_as_lower(c, a), b, tl_written(x)},
                            .fallback = FALL_BACK_NEVER};
    if (n && b.array.cols <= max64(FEW_REFINED_COLUMNS, n / REFINED_COLUMNS_SHARE) &&
        tl_run(c, &refine))
        run.iter = NOT_TRIED;
    *iter = run.iter;
    int status = *iter >= 0 ? 0 : tl_copy_now(x, b);
    return status || *iter >= 0 ? status : tl_solve(c, a, x, true);
}

bool tl_begin_mixed(call *c, operand b_and_x[2], int64_t nrhs, const void *b, int64_t ldb,
                    const void *x, int64_t ldx, const int *iter) {
    b_and_x[0] = tl_take_columns(c, "b", b, ldb, nrhs);
    b_and_x[1] = tl_take_columns(c, "x", x, ldx, nrhs);
    tl_take_host_result(c, "iter", iter, sizeof *iter);
    return tl_call_begin(c, element_is_complex(c->shape.type) ? "cposv" : "sposv");
}

int tl_mixed_entry(element type, int layout, char uplo, int64_t n, int64_t nrhs, const void *a,
                   int64_t lda, const void *b, int64_t ldb, const void *x, int64_t ldx, int *iter) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, NULL);
    tl_take_order(&c, n);
    tl_take_count(&c, "nrhs", nrhs);
    operand triangle = tl_take_triangle(&c, "a", a, lda), columns_of[2];
    if (!tl_begin_mixed(&c, columns_of, nrhs, b, ldb, x, ldx, iter))
        return c.status;
    return tl_call_end(&c, tl_solve_mixed(&c, triangle, columns_of[0], columns_of[1], iter));
}
