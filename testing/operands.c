#include "operands.h"

#include <stdlib.h>

static view shape_of(const routine_call *c, content what, int64_t padding) {
    const bool by_rows = c->layout == TILE_ROW_MAJOR;
    if (what == ABSENT)
        return view_packed(NULL, c->type, 0, 0);
    if (what >= INFO) /* an int is as large as a float */
        return view_packed(NULL, what == LOGDET ? ELEMENT_D : ELEMENT_S, what == PIVOTS ? c->n : 1,
                           1);
    view v = {NULL, c->n, c->k, 0, c->type, by_rows, false};
    if (is_triangle(what))
        v = (view){NULL, c->n, c->n, 0, c->type, (c->uplo == 'U') != by_rows, false};
    else if (what == GRAM_BLOCK ? c->trans != 'N' : c->side == 'R')
        v = (view){NULL, c->k, c->n, 0, c->type, by_rows, false};
    v.ld = max64(1, (v.row_major ? v.cols : v.rows) + padding);
    return v;
}

static char letter_or_first(const char *letters, char chosen) {
    return (char)(!letters ? 0 : chosen ? chosen : *letters);
}

routine_call new_call(routine_call c, int64_t a_padding, int64_t b_padding) {
    const routine *r = c.routine;
    c.k = has_width(r) ? c.k : 0;
    c.count = r->batching ? max64(1, c.count) : 1;
    c.side = letter_or_first(r->sides, c.side);
    c.trans = letter_or_first(r->transposes, c.trans);
    if (c.trans == 'T' && content_of(r, B) == GRAM_BLOCK && element_is_complex(c.type))
        c.trans = 'C'; /* herk takes only the conjugate transpose */
    c.diag = 'N';
    c.norm = '1';
    c.alpha = c.beta = c.itype = 1;
    c.tolerance = -1;
    c.how = ONE_PROBE;
    for (operand_id which = A; which <= ORIGINAL; which++)
        c.views[which] =
            shape_of(&c, content_of(r, which), which == B || which == X ? b_padding : a_padding);
    return c;
}

view storage_of(const routine_call *c, operand_id which) {
    return view_of_bytes(c->views[which].data, c->count * view_storage(c->views[which]));
}

trapezoid written_part(const routine_call *c, operand_id which) {
    const content what = content_of(c->routine, which);
    const view v = c->views[which];
    if (what == PARTIAL_FACTOR)
        return (trapezoid){view_rows(v, c->n - c->k, c->k), c->n - c->k};
    return (trapezoid){v, !is_triangle(what) ? v.cols : c->diag == 'U' ? -1 : 0};
}

typedef struct {
    const routine_call *c;
    const input *in;
    uint64_t seed;
} writing;

static void write_originals(int part, int parts, void *argument) {
    const writing *w = argument;
    for (int64_t i = part; i < w->c->count; i += parts) {
        const bool own = i > 0 && !w->c->one_factor && w->in->kind != FROM_FILE;
        input in = own ? input_generated(w->in->kind, w->in->type, w->in->n, w->seed + (uint64_t)i)
                       : *w->in;
        in.nugget = w->in->nugget;
        input_write(&in, member_of(w->c, i).original, 0, 0);
        if (own)
            input_free(&in);
    }
}

void write_original(const routine_call *c, const input *in, uint64_t seed) {
    in_parallel((c->count - 1) * c->n * c->n, write_originals, &(writing){c, in, seed});
}

static void write_other_matrix(view v, uint64_t seed) {
    input other = input_generated(DOMINANT, v.type, v.rows, seed + 1);
    input_write(&other, v, 0, 0);
    input_free(&other);
}

/* G G^H for a random G. */
static void write_low_rank_matrix(const routine_call *c, uint64_t seed) {
    routine_call gram = new_call((routine_call){routine_named("syrk"), c->type, c->layout,
                                                .uplo = c->uplo, .n = c->n, .k = c->k},
                                 0, 0);
    gram.a = c->a;
    gram.beta = 0;
    gram.b.data = allocate(view_storage(gram.b), 1);
    write_random(gram.b, seed);
    run_peer(&gram);
    free(gram.b.data);
}

static int factor_batch(routine_call c, int (*run)(routine_call *c)) {
    int *infos = allocate(c.count, sizeof *infos);
    c.routine = routine_named("potrf-batched");
    c.x = view_packed(infos, ELEMENT_S, 1, 1);
    c.one_factor = c.async = false;
    int info = run(&c);
    for (int64_t i = 0; i < c.count && !info; i++)
        info = infos[i];
    free(infos);
    return info;
}

int write_a(const routine_call *c, int (*run)(routine_call *c), uint64_t seed) {
    const content what = content_of(c->routine, A);
    if (what == OTHER_MATRIX)
        write_other_matrix(c->a, seed);
    else if (what == LOW_RANK_MATRIX)
        write_low_rank_matrix(c, seed);
    else if (c->a.data != c->original.data)
        for (int64_t i = 0; i < c->count; i++) {
            const routine_call m = member_of(c, i);
            copy_trapezoid(m.a, m.original, 0);
        }
    if (what == PARTIAL_FACTOR)
        return factor_by(run, view_block(c->a, 0, 0, c->n - c->k, c->n - c->k));
    if (what != FACTOR)
        return 0;
    return c->routine->batching ? factor_batch(*c, run) : factor_by(run, c->a);
}

/* L Y, for a random Y whose 2-norm is under 1. */
static void write_correction(routine_call c, uint64_t seed) {
    write_random(c.b, seed);
    c.routine = routine_named("trmm");
    c.side = 'L';
    c.trans = c.uplo == 'U' ? 'C' : 'N';
    c.alpha = 0.5 / (sqrt((double)c.n) + sqrt((double)c.k));
    run_peer(&c);
}

void write_b(const routine_call *c, uint64_t seed) {
    const content what = content_of(c->routine, B);
    if (what == OTHER_MATRIX)
        write_other_matrix(c->b, seed);
    else if (what == CORRECTION)
        write_correction(*c, seed);
    else if (what != ABSENT)
        for (int64_t i = 0; i < c->count; i++)
            write_random(member_of(c, i).b, seed + (uint64_t)i);
}

view list_of(const routine_call *c, list_id which) {
    union {
        char *pointer;
        int64_t number;
    } *entries = allocate(c->count, sizeof *entries);
    for (int64_t i = 0; i < c->count; i++) {
        const routine_call m = member_of(c, which == A_POINTERS && c->one_factor ? 0 : i);
        const view v = which == B_POINTERS || which == B_LEADING ? m.b : m.a;
        if (which < ORDERS)
            entries[i].pointer = view_is_empty(v) ? NULL : v.data;
        else
            entries[i].number = which == ORDERS ? m.n : v.ld;
    }
    return view_of_bytes(entries, c->count * (int64_t)sizeof *entries);
}
