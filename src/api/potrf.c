#include "algorithms/potrf.h"
#include "api/dispatch.h"
#include "api/matrix.h"
#include "api/report.h"
#include "core/number.h"

#include <math.h>

/* Measured on an H100: see docs/performance.md. */
enum { SMALLEST_REALIGNED = 9216 };

static void factor_and_solve(tiled *work, void *then) {
    tl_potrf(work);
    if (then)
        tl_potrs(work, then);
}

static int factor_host_array(call *c, operand a, sides *then) {
    turn t;
    job j;
    const char *why_host = tl_job_for(c, &t, &j, a, false);
    if (c->status)
        return c->status;
    if (why_host) {
        tl_report_host(c->context, why_host);
        return tl_potrf_on_host(a.array, (frontier){0});
    }
    j.home = tl_home_of(a, &j.team);
    if (then)
        j.sides = then->home.array;
    tiled work;
    int status = tl_run_job(&t, &j, &work, factor_and_solve, then);
    tl_turn_end(&t);

    if (status && work.stored_directly)
        return tl_data_lost(status);
    if (!status || (work.info && work.stored.panel.begin == work.info - 1))
        return work.info;
    c->written |= work.stores_finished > 0;
    status = tl_take_over(c, &work, status);
    return status ? status : tl_potrf_on_host(a.array, work.stored);
}

/* The last resort for a device array, when its device has no memory left to work in. */
static int factor_through_host(const call *c, operand a) {
    tl_report_host(c->context, tile_last_error());
    operand copy;
    int status = tl_borrow(a, &copy);
    if (status)
        return status;
    int info = tl_potrf_on_host(copy.array, (frontier){0});
    status = tl_give_back(a, copy, true);
    return status ? status : info;
}

static int factor_on_its_devices(call *c, operand a) {
    turn t;
    job j;
    if (tl_job_for(c, &t, &j, a, false))
        return c->status;
    tiled work;
    int status = 0;
    /* cuBLAS's fastest kernels need lines that start on 16 bytes, which is worth a copy. */
    bool copied = !a.dealt && (j.team.count > 1 ||
                               (!view_is_aligned(a.array) && a.array.rows >= SMALLEST_REALIGNED));
    if (copied) {
        j.in_core = j.team.count == 1;
        j.home = tl_home_of(a, &j.team);
        status = tl_run_job(&t, &j, &work, factor_and_solve, NULL);
    }
    /* While nothing has been stored, the array's own device can still do it all. */
    bool in_place = !copied || (status && !work.stored_directly);
    if (in_place && !a.dealt) {
        j.team.count = 1;
        j.home = (home){0};
        j.parts = &a.array;
    }
    if (in_place)
        status = tl_run_job(&t, &j, &work, factor_and_solve, NULL);
    tl_turn_end(&t);
    if (!status)
        return work.info;
    if (!in_place || tl_job_started(&work))
        return tl_data_lost(status);
    return a.dealt || tl_may_fall_back(c, status) ? status : factor_through_host(c, a);
}

/* A NaN in a row reaches its pivot, which a host array may not have been given back. */
static bool row_has_nan(operand a, int64_t row) {
    int64_t local = row;
    if (a.dealt) {
        int owner = tl_owner(&a.dealt->tiling, row);
        local = tl_rows_before(&a.dealt->tiling, owner, row);
        a = tl_matrix_part(a.dealt, owner);
    }
    operand part = {view_block(a.array, local, 0, 1, row + 1), .place = a.place}, copy;
    bool found = false;
    if (tl_borrow(part, &copy))
        return false;
    for (int64_t col = 0; col <= row; col++) {
        number entry = get_entry(copy.array, 0, col);
        found |= isnan(entry.re) || (col < row && isnan(entry.im));
    }
    tl_give_back(part, copy, false);
    return found;
}

int tl_factor(call *c, operand a, sides *then) {
    if (c->order)
        return tl_run_in_order(c, (job){.shape = a.array, .parts = &a.array}, factor_and_solve,
                               then);
    int status = tl_demote_if_oversized(&a);
    if (status)
        return status;
    int info = a.dealt || is_on_device(a.place) ? factor_on_its_devices(c, a)
                                                : factor_host_array(c, a, then);
    if (info > 0 && row_has_nan(a, info - 1))
        tl_report_nan();
    return info;
}

int tl_call_potrf(element type, int layout, char uplo, int64_t n, void *a, int64_t lda,
                  const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_order(&c, n);
    operand triangle = tl_take_triangle(&c, a, lda);
    tl_take_info(&c);
    return tl_call_begin(&c, "potrf") ? tl_call_end(&c, tl_factor(&c, triangle, NULL)) : c.status;
}
