/* Runs and judges one call to any routine. */
#include "operands.h"

#include <stdlib.h>
#include <string.h>

static view first_rows(view v, int64_t rows, bool square, bool narrows) {
    if (narrows && (square || !v.row_major))
        v.ld = max64(1, v.ld - v.rows + rows);
    return view_block(v, 0, 0, rows, square ? rows : v.cols);
}

/* Points the views of `m`, which is a copy of the batch's call, at one matrix. */
static void select_member(routine_call *m, const routine_call *c, int64_t index) {
    m->n = c->orders ? c->orders[index] : c->n;
    m->count = 1;
    m->orders = NULL;
    for (operand_id which = A; which <= ORIGINAL; which++) {
        const view *first = &c->views[which];
        const int64_t place = c->scattered && which != X ? c->count - 1 - index : index;
        if (!first->data)
            continue;
        if (c->orders && which != X)
            m->views[which] = first_rows(*first, m->n, which != B, c->scattered);
        m->views[which].data = first->data + place * view_storage(*first);
    }
}

routine_call member_of(const routine_call *c, int64_t index) {
    routine_call m = *c;
    select_member(&m, c, index);
    return m;
}

int run_tile(routine_call *c) {
    return c->status = (c->resident ? c->routine->on_matrix : c->routine->tile)(c);
}

int run_peer(routine_call *c) {
    if (!c->routine->batching)
        return c->status = c->routine->peer(c);
    routine_call m = *c;
    for (int64_t i = 0; i < c->count; i++) {
        select_member(&m, c, i);
        const int info = c->routine->peer(&m);
        if (content_of(c->routine, X) == INFO)
            memcpy(m.x.data, &info, sizeof info);
    }
    return c->status = 0;
}

int make_resident(routine_call *c) {
    const char precision = "sdcz"[c->type];
    const int status = tile_matrix_create(&c->resident, precision, c->layout, c->uplo, c->n);
    if (status)
        return status;
    return content_of(c->routine, A) == FACTOR ? tile_matrix_load_factor(c->resident, ARRAY(c->a))
                                               : tile_matrix_load(c->resident, ARRAY(c->a));
}

/* A pivoted factorization returns 1 if the rank is less than n. */
bool succeeded(const routine_call *c) {
    return c->status == 0 || (c->status == 1 && content_of(c->routine, X) == PIVOTS);
}

double flops_of(const routine_call *c) {
    const __typeof__(c->routine->flops) f = c->routine->flops;
    double flops = 0;
    for (int64_t i = 0; i < c->count; i++) {
        const double n = (double)(c->orders ? c->orders[i] : c->n), k = (double)c->k;
        flops += n * (n * (f.n3 * n + f.n2 + f.n2k * k) + f.n1 + f.nk2 * k * k) + f.k3 * k * k * k;
    }
    return (element_is_complex(c->type) ? 4 : 1) * flops;
}

typedef struct {
    check *judge;
    const routine_call *given, *result;
    double *figures;
} judging;

static void judge_members(int part, int parts, void *argument) {
    const judging *j = argument;
    for (int64_t i = part; i < j->given->count; i += parts) {
        const routine_call given = member_of(j->given, i), result = member_of(j->result, i);
        const bool failed = content_of(given.routine, X) == INFO && *(int *)(void *)result.x.data;
        j->figures[i] = failed ? (double)NAN : j->judge(&given, &result);
    }
}

static double worst_member(check *judge, const routine_call *given, const routine_call *result,
                           int64_t work) {
    judging j = {judge, given, result, allocate(given->count, sizeof(double))};
    in_parallel(work, judge_members, &j);
    double worst = 0;
    for (int64_t i = 0; i < given->count; i++)
        worst = worse(worst, j.figures[i]);
    free(j.figures);
    return worst;
}

double ratio_of(const routine_call *given, const routine_call *result) {
    return worst_member(given->routine->ratio, given, result,
                        (given->count - 1) * given->n * given->n);
}

/* On one thread, since dense matrices have one owner. */
double equation_error_of(const routine_call *given, const routine_call *result) {
    const int mark = ownership_mark();
    const double error = worst_member(given->routine->equation, given, result, 0);
    release_since(mark);
    return error;
}

static view as_lower(const routine_call *c, operand_id which) {
    view v = c->views[which];
    v.conjugate = is_triangle(content_of(c->routine, which)) && c->uplo == 'U';
    return v;
}

dense operand_of(const routine_call *c, operand_id which) {
    return dense_from(as_lower(c, which), is_triangle(content_of(c->routine, which)));
}

void set_operand(const routine_call *c, operand_id which, dense m) {
    dense_store(as_lower(c, which), m, is_triangle(content_of(c->routine, which)));
}
