/* trtri, lauum and potri: on one device, or on the host where the matrix does not fit. */
#include "algorithms/inverse.h"
#include "api/dispatch.h"
#include "api/report.h"
#include "host/kernels.h"
#include "runtime/transfer.h"

#include <stdlib.h>

typedef struct {
    operand a;
    inverse_steps steps;
    int64_t written; /* the columns of a host array that hold the result */
} inversion;

const char *tl_inverse_name(inverse_routine routine) {
    static const char *const names[] = {"trtri", "lauum", "potri"};
    return names[routine];
}

static worktop lay_out(const inversion *i, int64_t nb, carver *memory, view *matrix) {
    view a = i->a.array;
    *matrix = is_on_device(i->a.place) ? a : carve(memory, a);
    worktop w = {.nb = nb, .spare_bytes = tl_triangular_spare(a, nb)};
    w.spare = carve_bytes(memory, w.spare_bytes);
    return w;
}

static int64_t spare_for(const inversion *i, int64_t nb_setting) {
    carver sizes = {0};
    view matrix;
    lay_out(i, tl_tiling(&(problem){i->a.array, 1, nb_setting, .untiled = true}).nb, &sizes,
            &matrix);
    return sizes.used;
}

static void invert_in_job(tiled *work, void *argument) {
    inversion *i = argument;
    view matrix;
    worktop w = lay_out(i, work->plan.tiling.nb, &(carver){work->spaces[0].spare, 0}, &matrix);
    w.graph = &work->graph;
    tiling whole = tl_undealt(matrix);
    home array = {i->a.array, MEMORY_PAGEABLE, 0};
    bool copied = !is_on_device(i->a.place);
    if (work->async_info)
        tl_submit(w.graph, 0, QUEUE_BULK,
                  &(task){KERNEL_DIAGONAL, .info = view_of_int(work->async_info),
                          .in = {view_rows(matrix, 0, i->steps.unit ? 0 : matrix.rows)}});
    if (copied && matrix.rows)
        tl_scatter(work, &whole, &matrix, array, true);
    if (matrix.rows)
        tl_inverse(&w, matrix, i->steps);
    if (copied && matrix.rows)
        i->written = tl_gather(work, &whole, &matrix, array, true);
}

static int invert_on_host(const inversion *i) {
    operand copy;
    int status = tl_borrow(i->a, &copy);
    if (status)
        return i->written ? tl_data_lost(status) : status;
    tl_inverse_on_host(copy.array, i->written, i->steps);
    return tl_give_back(i->a, copy, true);
}

/* LAPACK leaves a singular triangle as it is. */
static int find_zero_pivot(operand a) {
    view diagonal;
    int status = tl_fetch_diagonal(a, &diagonal);
    int info = status ? status : tl_host_first_zero(diagonal);
    free(diagonal.data);
    if (info > 0)
        tl_report_singular();
    return info;
}

int tl_invert(call *c, operand a, inverse_routine routine, bool unit) {
    inversion i = {a, {routine != ROUTINE_LAUUM, unit, routine != ROUTINE_TRTRI}, 0};
    if (c->order)
        return tl_run_in_order(
            c, (job){.shape = a.array, .untiled = true, .spare = spare_for(&i, c->settings.nb)},
            invert_in_job, &i);
    int status = tl_demote_if_oversized(&i.a);
    if (status || (i.steps.invert && !unit && (status = find_zero_pivot(i.a))))
        return status;
    turn t;
    job j;
    const char *why_host = tl_job_for(c, &t, &j, i.a, true);
    if (c->status)
        return c->status;
    if (why_host) {
        tl_report_host(c->context, why_host);
        return invert_on_host(&i);
    }
    tiled work;
    status = tl_run_untiled(&t, &j, spare_for(&i, j.nb), &work, invert_in_job, &i);
    if (!status)
        return 0;
    if (is_on_device(i.a.place) && tl_job_started(&work))
        return tl_data_lost(status);
    c->written = i.written > 0;
    status = tl_take_over(c, &work, status);
    return status ? status : invert_on_host(&i);
}

int tl_call_inverse(element type, inverse_routine routine, int layout, char uplo, char diag,
                    int64_t n, void *a, int64_t lda, const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    bool unit = routine == ROUTINE_TRTRI && tl_take_diag(&c, diag);
    tl_take_order(&c, n);
    operand matrix = tl_take_triangle(&c, a, lda);
    if (routine != ROUTINE_LAUUM)
        tl_take_info(&c);
    if (!tl_call_begin(&c, tl_inverse_name(routine)))
        return c.status;
    return tl_call_end(&c, tl_invert(&c, matrix, routine, unit));
}
