#include "api/envelope.h"

#include "api/routines.h"
#include "driver/report.h"

static bool has_array(const envelope *e) {
    return e->parts[PART_DIAGONAL].data || e->parts[PART_TIP].data;
}

view tl_take_envelope_array(call *c, const char *name, const void *data, int64_t ld, view shape,
                            envelope *e) {
    operand o = tl_take_pointer(c, name, data, shape);
    const bool chooses = !has_array(e) && !view_is_empty(shape);
    if (!c->status && !chooses && !view_is_empty(shape) &&
        (is_on_device(o.place) || is_on_device(e->place)) && !is_same_device(o.place, e->place))
        tl_refuse(c, "%s must be on the same device as the arrays before it, or all on the host",
                  name);
    tl_take_leading(c, name, &o, ld);
    if (chooses)
        e->place = o.place;
    o.array.data = view_is_empty(shape) ? NULL : o.array.data;
    return o.array;
}

/* Runs an algorithm, with B if it takes one. */
static int run(call *c, const algorithm *which, envelope_args *given, operand b) {
    const pattern *p = &given->a.pattern;
    const int64_t height = p->kd + 1 + 3 * p->block / 2 + p->border;
    operand a = {view_packed(NULL, given->a.type, pattern_order(p), height),
                 .place = given->a.place};
    const int status = c->order ? 0 : tl_demote_if_oversized(&a);
    given->a.place = given->gradient.place = c->order ? c->device : a.place;
    return status ? status : tl_run(c, &(request){which, given, .operands = {a, b}});
}

static int factor(call *c, const envelope *a) {
    const int info = run(c, &tl_envelope_factor_algorithm, &(envelope_args){.a = *a}, (operand){0});
    if (info > 0) {
        const view pivot = tl_envelope_diagonal(a, (range){info - 1, info});
        tl_explain_pivot((operand){pivot, .place = a->place}, 1);
    }
    return info;
}

int tl_finish_envelope_factor(call *c, const char *name, const envelope *a) {
    tl_take_info(c);
    return TL_CALL(c, name, factor(c, a));
}

static int invert(call *c, const envelope *l) {
    int zero = 0;
    envelope_args given = {*l, .first_zero = c->order ? c->order->info : &zero};
    c->reported = false;
    const int status = run(c, &tl_envelope_scan_algorithm, &given, (operand){0});
    c->reported = true;
    if (zero)
        tl_report_singular();
    return status ? status
           : zero ? zero
                  : run(c, &tl_envelope_inverse_algorithm, &given, (operand){0});
}

int tl_finish_envelope_inverse(call *c, const char *name, const envelope *l) {
    tl_take_info(c);
    return TL_CALL(c, name, invert(c, l));
}

/* In an upper triangle's view the factor and both gradients are conjugate, to no effect. */
int tl_finish_envelope_adjoint(call *c, const char *name, const envelope *l, const envelope *g) {
    envelope_args given = {*l, .gradient = *g};
    return TL_CALL(c, name, run(c, &tl_envelope_adjoint_algorithm, &given, (operand){0}));
}

static int logdet_of(call *c, const envelope *l, operand result) {
    double logdet = 0;
    envelope_args given = {*l, .logdet = c->order ? (void *)result.array.data : &logdet};
    return tl_deliver_logdet(c, run(c, &tl_envelope_scan_algorithm, &given, (operand){0}), result,
                             &logdet);
}

int tl_finish_envelope_logdet(call *c, const char *name, const envelope *l, double *logdet) {
    const operand result = tl_take_logdet(c, logdet);
    return TL_CALL(c, name, logdet_of(c, l, result));
}

static int solve(call *c, envelope_solve kind, const envelope *a, operand b) {
    const int info = kind == SOLVE_FACTORING ? factor(c, a) : 0;
    const bool both = kind <= SOLVE_BY_FACTOR, adjoint = (kind == SOLVE_BY_ADJOINT) != c->upper;
    envelope_args given = {*a, .by_lower = both || !adjoint, .by_adjoint = both || adjoint,
                           .upper = c->upper};
    c->written = kind == SOLVE_FACTORING;
    return info || view_is_empty(b.array)
               ? info
               : run(c, &tl_envelope_solve_algorithm, &given, tl_written(b));
}

int tl_finish_envelope_solve(call *c, const char *name, envelope_solve kind, const envelope *a,
                             const void *b, int64_t ldb, int64_t nrhs) {
    const operand right = tl_take_columns(c, "b", b, ldb, nrhs);
    if (kind == SOLVE_FACTORING)
        tl_take_info(c);
    return TL_CALL(c, name, solve(c, kind, a, right));
}
