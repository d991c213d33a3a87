/* The diagonal of a triangle in any memory, and the log-determinant. */
#include "api/dispatch.h"
#include "api/matrix.h"
#include "api/report.h"
#include "host/kernels.h"

#include <stdlib.h>

int tl_fetch_diagonal(operand a, view *diagonal) {
    int64_t n = a.array.rows;
    view whole = view_diagonal(a.array);
    *diagonal = view_over(malloc((size_t)max64(1, view_bytes(whole))), whole, 1);
    if (!diagonal->data)
        return tl_fail(TILE_ERROR_MEMORY, "no host memory for the diagonal");
    if (!a.dealt)
        return tl_copy_now((operand){.array = *diagonal}, (operand){whole, .place = a.place});
    const tiling *t = &a.dealt->tiling;
    int status = 0;
    for (range run = {0}; run.end < n && !status;) {
        run = tl_run_at(t, run.end);
        int owner = tl_owner(t, run.begin);
        operand part = tl_matrix_part(a.dealt, owner);
        part.array = view_diagonal(view_block(part.array, tl_rows_before(t, owner, run.begin),
                                              run.begin, range_length(run), range_length(run)));
        status = tl_copy_now((operand){.array = view_rows(*diagonal, run.begin, range_length(run))},
                             part);
    }
    return status;
}

static void submit_task(tiled *work, void *scan) {
    tl_submit(&work->graph, 0, QUEUE_BULK, scan);
}

static int logdet_of(call *c, operand a, operand result) {
    if (c->order)
        return tl_run_in_order(c, (job){.shape = a.array, .untiled = true}, submit_task,
                               &(task){KERNEL_DIAGONAL, result.array, .in = {a.array}});
    tl_report_host(c->context, "only the diagonal is read");
    view diagonal;
    int status = tl_fetch_diagonal(a, &diagonal);
    double logdet = status ? 0 : tl_host_logdet(diagonal);
    free(diagonal.data);
    return status ? status
                  : tl_copy_now(result, (operand){.array = view_packed(&logdet, ELEMENT_D, 1, 1)});
}

int tl_finish_logdet(call *c, operand a, double *logdet) {
    operand result = {view_packed(logdet, ELEMENT_D, 1, 1),
                      .place = tl_take_result(c, "logdet", logdet, sizeof *logdet)};
    return tl_call_begin(c, "logdet") ? tl_call_end(c, logdet_of(c, a, result)) : c->status;
}

int tl_call_logdet(element type, int layout, char uplo, int64_t n, const void *a, int64_t lda,
                   double *logdet, const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_order(&c, n);
    return tl_finish_logdet(&c, tl_take_triangle(&c, a, lda), logdet);
}
