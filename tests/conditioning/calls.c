/* Each routine's call, by tile or by its peer. */
#include "compare.h"

#include <cblas.h>
#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

/* Sizes and scalars are small enough for any type that a call takes them in. */
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wfloat-conversion"

typedef struct {
    const hard_problem *p;
    bool by_tile;
    element type;
    int layout;
    char uplo;
    int64_t n, count;
} call;

/* In a batch, the array stands for the last copy. */
static array place(const call *c, dense m, char uplo) {
    array_form form = c->p->form;
    form.uplo = uplo;
    form.layout = c->layout;
    form.memory = c->by_tile ? form.memory : MEMORY_PAGEABLE;
    array a = array_of(m, form);
    /* One more copy follows, since OpenBLAS's complex lauum reads past the end. */
    const size_t bytes = (size_t)view_storage(a.given), copies = (size_t)max64(1, c->count) + 1;
    char *all = allocate((int64_t)copies, bytes);
    for (size_t i = 0; i < copies; i++)
        memcpy(all + i * bytes, a.given.data, bytes);
    a.placed.data = (char *)placed_copy(form.memory, all, copies * bytes) + (copies - 2) * bytes;
    free(all);
    return a;
}

#define ARRAY(a) (void *)(a).placed.data, (a).placed.ld
#define BATCH(c, a)                                                                                \
    (void *)((a).placed.data - ((c)->count - 1) * view_storage((a).placed)), (a).placed.ld,        \
        view_lines((a).placed) * (a).placed.ld

#define TILE(c, real, other, ...)                                                                  \
    assert_int_equal(FOR_KIND((c)->type, tile_, real, other, (c)->layout, __VA_ARGS__), 0)
#define BATCHED(c, name, ...)                                                                      \
    TILE(c, name##_strided_batched, name##_strided_batched, __VA_ARGS__, (c)->count)
/* For the routines that tile and LAPACKE both have. */
#define RESULT_OF_EITHER(c, real, other, ...)                                                      \
    ((c)->by_tile ? FOR_KIND((c)->type, tile_, real, other, (c)->layout, __VA_ARGS__)              \
                  : FOR_KIND((c)->type, LAPACKE_, real, other, (c)->layout, __VA_ARGS__))
#define EITHER(c, name, ...) assert_int_equal(RESULT_OF_EITHER(c, name, name, __VA_ARGS__), 0)

static int *room_for_infos(const call *c) {
    return (void *)zeros(c->count, 1).entries;
}

static dense factor_of(const call *c, dense hermitian) {
    array a = place(c, hermitian, c->uplo);
    if (c->count)
        BATCHED(c, potrf, c->uplo, c->n, BATCH(c, a), room_for_infos(c));
    else
        EITHER(c, potrf, c->uplo, c->n, ARRAY(a));
    return array_read(a);
}

static dense potrf(const call *c) {
    return factor_of(c, c->p->a);
}

static dense potrs(const call *c) {
    array l = place(c, c->p->l, c->uplo), b = place(c, c->p->b, 0);
    if (c->count)
        BATCHED(c, potrs, c->uplo, c->n, c->p->b.cols, BATCH(c, l), BATCH(c, b));
    else
        EITHER(c, potrs, c->uplo, c->n, c->p->b.cols, ARRAY(l), ARRAY(b));
    return array_read(b);
}

static dense potri(const call *c) {
    array l = place(c, c->p->l, c->uplo);
    if (c->count)
        BATCHED(c, potri, c->uplo, c->n, BATCH(c, l), room_for_infos(c));
    else
        EITHER(c, potri, c->uplo, c->n, ARRAY(l));
    return hermitian_of(array_read(l));
}

/* The letter that makes op(L) of the stored triangle. */
static char stored_trans(const call *c, char trans) {
    return "NTC"[(trans == 'N') == (c->uplo == 'L') ? 0 : 1 + element_is_complex(c->type)];
}

static dense solved(const call *c, char trans, dense columns) {
    array l = place(c, c->p->l, c->uplo), b = place(c, columns, 0);
    trans = stored_trans(c, trans);
    if (c->count)
        BATCHED(c, trsm, 'L', c->uplo, trans, 'N', c->n, columns.cols, 1, BATCH(c, l), BATCH(c, b));
    else
        EITHER(c, trtrs, c->uplo, trans, 'N', c->n, columns.cols, ARRAY(l), ARRAY(b));
    return array_read(b);
}

static dense trsm(const call *c) {
    return solved(c, 'N', c->p->b);
}

static dense number_as_matrix(double value) {
    return sum_of(value, identity(1), 0, identity(1));
}

static dense logdet(const call *c) {
    array l = place(c, c->p->l, c->uplo);
    double *sums = (void *)zeros(c->count + 1, 1).entries;
    if (c->count)
        BATCHED(c, logdet, c->uplo, c->n, BATCH(c, l), sums);
    else if (c->by_tile)
        TILE(c, logdet, logdet, c->uplo, c->n, ARRAY(l), sums);
    for (int64_t i = 0; i < c->n && !c->by_tile; i++)
        *sums += 2 * log(creal(*dense_at(c->p->l, i, i)));
    return number_as_matrix(*sums);
}

static dense posv(const call *c) {
    array a = place(c, c->p->a, c->uplo), b = place(c, c->p->b, 0);
    EITHER(c, posv, c->uplo, c->n, c->p->b.cols, ARRAY(a), ARRAY(b));
    return array_read(b);
}

static dense mixed(const call *c) {
    if (!c->by_tile || element_is_single(c->type))
        return posv(c);
    array a = place(c, c->p->a, c->uplo), b = place(c, c->p->b, 0), x = place(c, c->p->b, 0);
    const int64_t n = c->n, nrhs = c->p->b.cols;
    int iter = 0;
    assert_false(
        c->type == ELEMENT_D
            ? tile_dsposv(c->layout, c->uplo, n, nrhs, ARRAY(a), ARRAY(b), ARRAY(x), &iter)
            : tile_zcposv(c->layout, c->uplo, n, nrhs, ARRAY(a), ARRAY(b), ARRAY(x), &iter));
    return array_read(x);
}

static dense trtri(const call *c) {
    array l = place(c, c->p->l, c->uplo);
    EITHER(c, trtri, c->uplo, 'N', c->n, ARRAY(l));
    return array_read(l);
}

static dense lauum(const call *c) {
    array x = place(c, inverse_factor(c->p), c->uplo);
    EITHER(c, lauum, c->uplo, c->n, ARRAY(x));
    return hermitian_of(array_read(x));
}

/* a b by BLAS, in the call's precision. */
static dense multiplied(const call *c, dense a, dense b) {
    const array_form form = {c->type, TILE_COL_MAJOR, .memory = MEMORY_PAGEABLE};
    array left = array_of(a, form), right = array_of(b, form),
          result = array_of(zeros(a.rows, b.cols), form);
    const scalar one = scalar_from(c->type, (number){1, 0}), zero = {0};
#define GEMM(p, alpha, beta)                                                                       \
    cblas_##p##gemm(CblasColMajor, CblasNoTrans, CblasNoTrans, a.rows, b.cols, a.cols, alpha,      \
                    ARRAY(left), ARRAY(right), beta, ARRAY(result))
    if (element_is_complex(c->type))
        element_is_single(c->type) ? GEMM(c, &one, &zero) : GEMM(z, &one, &zero);
    else
        element_is_single(c->type) ? GEMM(s, 1, 0) : GEMM(d, 1, 0);
    return array_read(result);
}

static dense trmm(const call *c) {
    if (!c->by_tile)
        return multiplied(c, c->p->l, whitened(c->p));
    array l = place(c, c->p->l, c->uplo), b = place(c, whitened(c->p), 0);
    TILE(c, trmm, trmm, 'L', c->uplo, stored_trans(c, 'N'), 'N', c->n, c->p->b.cols, 1, ARRAY(l),
         ARRAY(b));
    return array_read(b);
}

static dense syrk(const call *c) {
    if (!c->by_tile)
        return multiplied(c, c->p->l, operated(c->p->l, 'C'));
    array l = place(c, c->p->l, 0), gram = place(c, c->p->a, c->uplo);
    TILE(c, syrk, herk, c->uplo, 'N', c->n, c->n, 1, ARRAY(l), 0, ARRAY(gram));
    return hermitian_of(array_read(gram));
}

static dense adjoint(const call *c) {
    dense g = gradient_by_factor(c->p);
    if (!c->by_tile) {
        dense s = hermitian_of(multiplied(c, operated(c->p->l, 'C'), g));
        dense twice = solved(c, 'C', operated(solved(c, 'C', s), 'C'));
        return rounded(sum_of(0.25, twice, 0.25, operated(twice, 'C')), c->type);
    }
    array l = place(c, c->p->l, c->uplo), result = place(c, g, c->uplo);
    TILE(c, potrf_adjoint, potrf_adjoint, c->uplo, c->n, ARRAY(l), ARRAY(result));
    return hermitian_of(array_read(result));
}

static dense sygst(const call *c, int itype) {
    array a = place(c, pencil_of(c->p, itype), c->uplo), l = place(c, c->p->l, c->uplo);
    assert_false(RESULT_OF_EITHER(c, sygst, hegst, itype, c->uplo, c->n, ARRAY(a), ARRAY(l)));
    return hermitian_of(array_read(a));
}

static dense sygst_1(const call *c) {
    return sygst(c, 1);
}

static dense sygst_2(const call *c) {
    return sygst(c, 2);
}

static dense extend(const call *c) {
    if (!c->by_tile)
        return potrf(c);
    const int64_t old = c->n / 2;
    dense given = lower_of(c->p->a);
    for (int64_t i = 0; i < old * old; i++)
        *dense_at(given, i % old, i / old) = *dense_at(c->p->l, i % old, i / old);
    array a = place(c, given, c->uplo);
    TILE(c, potrf_extend, potrf_extend, c->uplo, old, c->n - old, ARRAY(a));
    return array_read(a);
}

static dense changed(const call *c, int sign) {
    const dense x = change_of(c->p);
    if (!c->by_tile)
        return factor_of(c, rounded(sum_of(1, c->p->a, sign, gram_of(x)), c->type));
    array l = place(c, c->p->l, c->uplo), columns = place(c, x, 0);
    if (sign > 0)
        TILE(c, potrf_update, potrf_update, c->uplo, c->n, x.cols, ARRAY(l), ARRAY(columns));
    else
        TILE(c, potrf_downdate, potrf_downdate, c->uplo, c->n, x.cols, ARRAY(l), ARRAY(columns));
    return array_read(l);
}

static dense update(const call *c) {
    return changed(c, 1);
}

static dense downdate(const call *c) {
    return changed(c, -1);
}

/* The factor, with its rows back in A's order. */
static dense pstrf(const call *c) {
    array a = place(c, c->p->a, c->uplo);
    int *piv = (void *)zeros(c->n, 1).entries, rank = 0;
    EITHER(c, pstrf, c->uplo, c->n, ARRAY(a), piv, &rank, 0);
    dense l = array_read(a), rows = zeros(c->n, c->n);
    for (int64_t i = 0; i < c->n * c->n; i++)
        *dense_at(rows, piv[i % c->n] - 1, i / c->n) = l.entries[i];
    return rows;
}

/* With a norm of 1, the estimate of the inverse's norm, which stays in range. */
static dense pocon(const call *c) {
    array l = place(c, c->p->l, c->uplo);
    scalar rcond = {0};
    EITHER(c, pocon, c->uplo, c->n, ARRAY(l), 1, (void *)&rcond);
    return number_as_matrix(1 / read_number(c->type, &rcond).re);
}

dense result_of(hard_routine which, const hard_problem *p, bool by_tile) {
    static dense (*const calls[HARD_ROUTINES])(const call *c) = {
        potrf, potrs,   potri,   trsm,    logdet, posv,   mixed,    trtri, lauum, trmm,
        syrk,  adjoint, sygst_1, sygst_2, extend, update, downdate, pstrf, pocon};
    const array_form f = p->form;
    /* OpenBLAS's inverses are at their most exact on a lower triangle. */
    return calls[which](by_tile ? &(call){p, true, f.type, f.layout, f.uplo, p->n, p->count}
                                : &(call){p, false, f.type, TILE_COL_MAJOR, 'L', p->n, 0});
}
