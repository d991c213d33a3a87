/* dsposv and zcposv: refinement where it can be had, and otherwise posv. */
#include "algorithms/refine.h"
#include "api/dispatch.h"
#include "api/report.h"

#include <limits.h>
#include <stdlib.h>

/* Each step of refinement costs a product and a solve in double precision's time, so with more
 * right-hand sides than this share of n it would take longer than it saves. */
enum { FEW_SIDES = 16, SIDES_SHARE = 256 };

typedef struct {
    linear_system system;
    int devices, iter;
} attempt;

static void refine_in_job(tiled *work, void *argument) {
    attempt *a = argument;
    a->iter = tl_refine(work, &a->system, a->devices);
}

static int refine_on_host(attempt *a) {
    tiled host = {0};
    fenv_t callers_arithmetic; /* the stopping tests reckon with infinities */
    feholdexcept(&callers_arithmetic);
    char *spare = host.spaces[0].spare = malloc((size_t)tl_refinement_spare(&a->system, 0));
    int iter =
        spare && a->system.a.array.ld <= INT_MAX ? tl_refine(&host, &a->system, 0) : NOT_TRIED;
    free(host.host_spare);
    free(spare);
    fesetenv(&callers_arithmetic);
    return iter;
}

/* Returns `iter`. A and B are as they were, whatever happens. `b` and `x` are in host memory or on
 * a's device. */
static int refine(call *c, operand a, operand b, operand x, view diagonal) {
    turn t;
    job j = {0};
    const char *why_host = tl_job_for(c, &t, &j, a, false);
    attempt mixed = {
        {tl_home_of(a, &j.team), tl_home_of(b, &j.team), tl_home_of(x, &j.team), diagonal},
        j.team.count,
        NOT_TRIED};
    mixed.system.a.array = tl_as_lower(c, a.array);
    if (c->status)
        return NOT_TRIED;
    if (why_host) {
        tl_report_host(c->context, why_host);
        return refine_on_host(&mixed);
    }
    j.shape = tl_low_shape(a.array, &mixed.system, mixed.devices);
    if (mixed.devices > 1)
        j.sides = tl_low_shape(b.array, &mixed.system, mixed.devices);
    j.spare = tl_refinement_spare(&mixed.system, mixed.devices);
    j.in_core = true;
    if (j.math == MATH_NATIVE || element_is_complex(a.array.type))
        j.math = MATH_TF32;
    tiled work;
    int status = tl_run_job(&t, &j, &work, refine_in_job, &mixed);
    tl_turn_end(&t);
    return status ? NOT_TRIED : mixed.iter;
}

static int bring_within_reach(operand a, operand o, operand *reachable) {
    *reachable = o;
    return is_on_device(o.place) && !is_same_device(a.place, o.place) ? tl_borrow(o, reachable) : 0;
}

static int try_refinement(call *c, operand a, operand b, operand x, int *iter) {
    view diagonal;
    operand near_b = b, near_x = x;
    int status = tl_fetch_diagonal(a, &diagonal);
    if (!status && !(status = bring_within_reach(a, b, &near_b)) &&
        !(status = bring_within_reach(a, x, &near_x)))
        *iter = refine(c, a, near_b, near_x, diagonal);
    free(diagonal.data);
    tl_give_back(b, near_b, false);
    int returned = tl_give_back(x, near_x, *iter >= 0);
    return status ? status : returned;
}

int tl_solve_mixed(call *c, operand a, operand b, operand x, int *iter) {
    int64_t n = a.array.rows;
    *iter = n ? NOT_TRIED : 0;
    int status = tl_demote_if_oversized(&a);
    if (!status && n && b.array.cols <= max64(FEW_SIDES, n / SIDES_SHARE))
        status = try_refinement(c, a, b, x, iter);
    if (status || (status = c->status) || *iter >= 0 || (status = tl_copy_now(x, b)))
        return status;
    return tl_solve(c, a, x, true);
}

bool tl_begin_mixed(call *c, operand sides_and_solution[2], int64_t nrhs, const void *b,
                    int64_t ldb, void *x, int64_t ldx, const int *iter) {
    sides_and_solution[0] = tl_take_columns(c, "b", b, ldb, nrhs);
    sides_and_solution[1] = tl_take_columns(c, "x", x, ldx, nrhs);
    if (tl_take_result(c, "iter", iter, sizeof *iter).kind == MEMORY_DEVICE)
        tl_refuse(c, "iter must point to host memory");
    return tl_call_begin(c, element_is_complex(c->shape.type) ? "cposv" : "sposv");
}

int tl_call_mixed(element type, int layout, char uplo, int64_t n, int64_t nrhs, void *a,
                  int64_t lda, const void *b, int64_t ldb, void *x, int64_t ldx, int *iter) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, NULL);
    tl_take_order(&c, n);
    tl_take_count(&c, "nrhs", nrhs);
    operand triangle = tl_take_triangle(&c, a, lda), columns_of[2];
    if (!tl_begin_mixed(&c, columns_of, nrhs, b, ldb, x, ldx, iter))
        return c.status;
    return tl_call_end(&c, tl_solve_mixed(&c, triangle, columns_of[0], columns_of[1], iter));
}
