#include "operands.h"

#include <stdlib.h>

static view allocated(const operands *s, int64_t rows, int64_t cols, bool row_major) {
    view v = {NULL,        rows,      cols, (row_major ? cols : rows) + s->padding,
              s->in->type, row_major, false};
    v.data = allocate(view_storage(v), 1);
    return v;
}

/* In the storage order that makes the triangle a lower one. */
static view last_rows(const operands *s, int64_t rows) {
    return allocated(s, rows, s->in->n, s->upper != (s->layout == TILE_ROW_MAJOR));
}

static view written_from(const operands *s, const input *in, int64_t rows) {
    view v = last_rows(s, rows);
    input_write(in, v, in->n - rows, 0);
    return v;
}

static view random_block(const operands *s, int64_t k, bool wide) {
    int64_t n = s->in->n;
    view v = allocated(s, wide ? k : n, wide ? n : k, s->layout == TILE_ROW_MAJOR);
    write_random(v, 1);
    return v;
}

static view triangle(operands *s, operand_kind which) {
    view *v = &s->made[which];
    if (v->data)
        return *v;
    input other = input_generated(DOMINANT, s->in->type, s->in->n, 2);
    *v = written_from(s, which == OTHER_MATRIX ? &other : s->in, s->in->n);
    input_free(&other);
    if (which == THE_FACTOR && call_tile(*v, s->layout))
        die("the routine needs a factor: %s", tile_last_error());
    return *v;
}

static view by_openblas(invocation c, blas_routine which, char trans, view in, view out) {
    const operation op = {.blas = which};
    run_on_host(&(invocation){&op, c.layout, c.uplo, 'L', trans, c.n, c.k, in, .out = out});
    return out;
}

static view low_rank_matrix(const operands *s, const invocation *c) {
    view g = random_block(s, c->k, false);
    view a = by_openblas(*c, BLAS_SYRK, 'N', g, last_rows(s, c->n));
    free(g.data);
    return a;
}

/* L Y, where Y's 2-norm is under 1. */
static view correction(operands *s, const invocation *c) {
    view y = random_block(s, c->k, false);
    double scale = 0.5 / (sqrt((double)c->n) + sqrt((double)c->k));
    for (int64_t j = 0; j < y.cols; j++)
        for (int64_t i = 0; i < y.rows; i++) {
            number entry = get_entry(y, i, j);
            set_entry(y, i, j, (number){scale * entry.re, scale * entry.im});
        }
    return by_openblas(*c, BLAS_TRMM, s->upper ? 'C' : 'N', triangle(s, THE_FACTOR), y);
}

static view operand_for(operands *s, operand_kind which, const invocation *c) {
    if (which == NO_OPERAND)
        return (view){.type = s->in->type};
    if (which < LOW_RANK_MATRIX)
        return triangle(s, which);
    bool wide = c->op->blas == BLAS_SYRK ? c->trans != 'N' : c->side == 'R';
    free(s->made[which].data);
    s->made[which] = which == LOW_RANK_MATRIX ? low_rank_matrix(s, c)
                     : which == RANDOM_BLOCK  ? random_block(s, c->k, wide)
                     : which == CORRECTION    ? correction(s, c)
                                              : written_from(s, s->in, c->k);
    return s->made[which];
}

invocation invocation_on(operands *s, const operation *op, int64_t k, char side, char trans) {
    invocation c = {op, s->layout, s->upper ? 'U' : 'L', .n = s->in->n, .k = has_width(op) ? k : 0};
    if (op->sided)
        c.side = side;
    if (op->blas)
        c.trans = trans;
    /* A real matrix has one transpose, and herk takes only the conjugate one. */
    if (c.trans == 'C' && !element_is_complex(s->in->type))
        c.trans = 'T';
    if (c.trans == 'T' && element_is_complex(s->in->type) && op->blas == BLAS_SYRK)
        c.trans = 'C';
    c.in = operand_for(s, op->reads, &c);
    c.out = operand_for(s, op->writes, &c);
    if (op->pivoted)
        c.pivots = allocate(c.n, sizeof *c.pivots);
    if (op->expect)
        op->expect(&c, triangle(s, THE_MATRIX));
    return c;
}

void operands_free(operands *s) {
    for (operand_kind which = NO_OPERAND; which < OPERANDS; which++)
        free(s->made[which].data);
}

int64_t written_diagonal(const invocation *c) {
    return c->op->writes == RANDOM_BLOCK ? c->out.cols : c->out.cols - c->out.rows;
}
