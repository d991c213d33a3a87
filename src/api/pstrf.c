/* pstrf. */
#include "api/generated/entries.h"
#include "driver/report.h"

#include <stdlib.h>

static int factor(call *c, operand a, operand piv, int *rank, double tolerance) {
    const int64_t n = a.array.rows;
    *rank = 0;
    if (!n)
        return 0;
    pstrf_args run = {tolerance, .piv = malloc((size_t)n * sizeof *run.piv)};
    if (!run.piv)
        return tl_fail(TILE_ERROR_MEMORY, "no host memory for the permutation");
    int status = tl_run(c, &(request){&tl_pstrf_algorithm, &run, .operands = {tl_written(a)}});
    if (!status)
        status = tl_copy_now(piv, (operand){.array = view_of_bytes(run.piv, piv.array.rows)});
    free(run.piv);
    *rank = run.rank;
    tl_report_rank(run.rank);
    return status ? status : run.rank < n;
}

int tl_pstrf_entry(element type, int layout, char uplo, int64_t n, const void *a, int64_t lda,
                   int *piv, int *rank, double tol) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, NULL);
    tl_take_order(&c, n);
    operand hermitian = tl_take_triangle(&c, "a", a, lda);
    view order = view_of_bytes(piv, c.shape.rows * (int64_t)sizeof *piv);
    operand permutation = {order, .place = tl_take_result(&c, "piv", piv, order.rows)};
    tl_take_host_result(&c, "rank", rank, sizeof *rank);
    return TL_CALL(&c, "pstrf", factor(&c, hermitian, permutation, rank, tol));
}
