/* potrs and posv. */
#include "api/dispatch.h"
#include "api/matrix.h"
#include "api/report.h"
#include "host/blas.h"

/* Measured on an H100 and its 16 cores: see docs/performance.md. */
static const double host_bytes_a_second = 10e9, host_flops_a_second = 300e9;
static const double staged_bytes_a_second = 30e9, device_seconds_at_least = 350e-6;

/* A TILE_MIN_N that is set decides alone. */
static const char *why_stay_on_host(const call *c, view b) {
    if (!tl_is_large(c, b.rows))
        return "n is below TILE_MIN_N";
    double n = (double)b.rows, entries = n * (double)b.cols, size = (double)element_size(b.type);
    double flops = 2 * n * entries * size / sizeof(double) * (element_is_complex(b.type) ? 2 : 1);
    double solving = n * n * size / host_bytes_a_second + flops / host_flops_a_second;
    double copying =
        device_seconds_at_least + (n * n / 2 + 2 * entries) * size / staged_bytes_a_second;
    return c->settings.min_n == AUTOMATIC && copying > solving
               ? "copying would take longer than solving"
               : NULL;
}

static void solve_in_job(tiled *work, void *b) {
    tl_potrs(work, b);
}

/* Returns 0 if the host may solve for the columns that are left, if any are. */
static int solve_on_devices(call *c, operand a, operand b, sides *progress) {
    turn t;
    job j;
    bool in_host_memory = !a.dealt && !is_on_device(a.place);
    const char *why_host = in_host_memory ? why_stay_on_host(c, b.array) : NULL;
    /* A factor on one device would take longer to deal than to use. */
    if (why_host || (why_host = tl_job_for(c, &t, &j, a, !in_host_memory))) {
        if (!c->status)
            tl_report_host(c->context, why_host);
        return c->status;
    }
    if (in_host_memory)
        j.home = tl_home_of(a, &j.team);
    else if (!a.dealt)
        j.parts = &a.array;
    j.math = MATH_NATIVE;
    progress->home = tl_home_of(b, &j.team);
    if (a.dealt || !is_on_device(b.place))
        j.sides = b.array;
    tl_follow_default_queue(&j, b);
    tiled work;
    int status = tl_run_job(&t, &j, &work, solve_in_job, progress);
    tl_turn_end(&t);
    if (status && (progress->overwritten || a.dealt))
        return progress->overwritten || progress->solved ? tl_data_lost(status) : status;
    c->written |= progress->solved > 0;
    return status ? tl_take_over(c, &work, status) : 0;
}

static int solve_on_host(const call *c, operand a, operand b, int64_t solved) {
    b.array = view_cols(b.array, solved, b.array.cols - solved);
    operand factor, rest;
    int status = tl_borrow(a, &factor);
    if (!status && !(status = tl_borrow(b, &rest))) {
        tl_host_potrs(rest.array, tl_as_lower(c, factor.array));
        status = tl_give_back(b, rest, true);
    }
    tl_give_back(a, factor, false);
    return status && solved ? tl_data_lost(status) : status;
}

/* `b` is in host memory, or on a device that holds some of `a`. */
static int solve_within_reach(call *c, operand a, operand b, bool factoring) {
    sides progress = {.home = {b.array, MEMORY_PAGEABLE, 0}, .conjugate = c->upper};
    bool in_one_job = factoring && !a.dealt && !is_on_device(a.place);
    int info = factoring ? tl_factor(c, a, in_one_job ? &progress : NULL) : 0;
    if (info || view_is_empty(b.array))
        return info;
    c->written |= factoring;
    int status = in_one_job ? 0 : solve_on_devices(c, a, b, &progress);
    if (status || progress.solved == b.array.cols)
        return status;
    return solve_on_host(c, a, b, progress.solved);
}

static int solve_in_order(call *c, operand a, operand b, bool factoring) {
    sides all = {.home = {b.array, MEMORY_DEVICE, 0}, .conjugate = c->upper};
    if (factoring)
        return tl_factor(c, a, view_is_empty(b.array) ? NULL : &all);
    if (view_is_empty(b.array))
        return 0;
    return tl_run_in_order(c, (job){.shape = a.array, .parts = &a.array}, solve_in_job, &all);
}

int tl_solve(call *c, operand a, operand b, bool factoring) {
    if (c->order)
        return solve_in_order(c, a, b, factoring);
    int status = tl_demote_if_oversized(&a);
    if (status)
        return status;
    if (!is_on_device(b.place) || is_same_device(a.place, b.place) ||
        (a.dealt && tl_holder(&a.dealt->team, b.place) >= 0))
        return solve_within_reach(c, a, b, factoring);
    operand copy;
    if ((status = tl_borrow(b, &copy)))
        return status;
    int info = solve_within_reach(c, a, copy, factoring);
    status = tl_give_back(b, copy, !info);
    return info ? info : status;
}

int tl_call_solve(element type, bool factoring, int layout, char uplo, int64_t n, int64_t nrhs,
                  const void *a, int64_t lda, void *b, int64_t ldb, const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_order(&c, n);
    tl_take_count(&c, "nrhs", nrhs);
    operand triangle = tl_take_triangle(&c, a, lda);
    operand right = tl_take_columns(&c, "b", b, ldb, nrhs);
    if (factoring)
        tl_take_info(&c);
    if (!tl_call_begin(&c, factoring ? "posv" : "potrs"))
        return c.status;
    return tl_call_end(&c, tl_solve(&c, triangle, right, factoring));
}
