/* The factorization with pivoting (pstrf), of a definite matrix and of one of rank k. */
#include "entry.h"

#include <stdlib.h>

static int *pivots_of(const routine_call *c) {
    return (void *)c->x.data;
}

static int pstrf(routine_call *c) {
    return FOR_TYPE(c->type, tile_, pstrf, c->layout, c->uplo, c->n, ARRAY(c->a), pivots_of(c),
                    &c->rank, c->tolerance);
}

static int lapacke_pstrf(routine_call *c) {
    void *work = allocate(2 * c->n, sizeof(double));
    const int info = LAPACKE_ON_TRIANGLE(c, pstrf, c->n, ARRAY(c->a), pivots_of(c), &c->rank,
                                         c->tolerance, work);
    free(work);
    return info;
}

/* v in A's order, or NULL if the pivots are no permutation. */
static number *unpivoted(const routine_call *c, const number *v) {
    number *moved = allocate(c->n, sizeof *moved);
    for (int64_t i = 0; i < c->n; i++) {
        int64_t to = (int64_t)pivots_of(c)[i] - 1;
        if (to < 0 || to >= c->n || moved[to].re != 0) {
            free(moved);
            return NULL;
        }
        moved[to] = v[i];
    }
    return moved;
}

/* Whether the pivots fall. The first is the largest of A's diagonal, and none is far under LAPACK's
 * default tolerance. */
static bool pivots_fall(view l, view a) {
    double previous = 0;
    for (int64_t i = 0; i < a.rows; i++)
        previous = worse(previous, view_real(a, i, i));
    double rounding = previous * unit_roundoff(a.type), tolerance = (double)a.rows * rounding;
    for (int64_t i = 0; i < l.cols; i++) {
        double pivot = view_real(l, i, i) * view_real(l, i, i);
        if (pivot > previous + tolerance + 8 * rounding || pivot < tolerance / 2)
            return false;
        previous = pivot;
    }
    return has_positive_diagonal(l);
}

/* LAPACK's |P^T A P - L L^H| / (n |A| u), or NaN unless the pivots are a permutation, fall, and end
 * where they should. */
static double pstrf_ratio(const routine_call *given, const routine_call *c) {
    const view before = given->a, l = view_cols(c->a, 0, c->rank);
    if (c->rank < 0 || c->rank > c->n || c->status != (c->rank < c->n) || !pivots_fall(l, before))
        return (double)NAN;
    number *v = random_vector(c->n), *moved = unpivoted(c, v);
    double ratio = (double)NAN;
    if (moved) {
        linear_map a = {before, HERMITIAN};
        number *expected = apply(a, moved), *half = apply((linear_map){l, LOWER_ADJOINT}, v);
        number *found = apply((linear_map){l, LOWER}, half);
        for (int64_t i = 0; i < c->n; i++)
            found[i] = minus(found[i], expected[pivots_of(c)[i] - 1]);
        ratio = quotient(length_of(found, c->n), (double)c->n * norm_of(a) * length_of(v, c->n),
                         before.type);
        free(expected);
        free(half);
        free(found);
    }
    free(moved);
    free(v);
    return ratio;
}

/* A tolerance far above the rounding errors makes the rank certain. From rank n on the matrix is
 * the generated one, since a random square's Gram matrix may be nearly singular. */
static void vary_low_rank(routine_call *c, uint64_t *seed) {
    if (c->k >= c->n) {
        set_operand(c, A, operand_of(c, ORIGINAL));
        return;
    }
    c->tolerance = 1.0 / 64;
    set_operand(c, A, gram_of(random_dense(seed, c->type, c->n, c->k)));
}

static double pstrf_equation(const routine_call *given, const routine_call *result) {
    const int64_t n = given->n, rank = has_width(given->routine) ? min64(n, given->k) : n;
    const dense a = hermitian_of(operand_of(given, A)),
                l = block_of(operand_of(result, A), 0, 0, n, rank), permutation = zeros(n, n);
    bool right = result->rank == rank && result->status == (rank < n);
    for (int64_t i = 0; right && i < n; i++) {
        const int pivot = pivots_of(result)[i];
        right = pivot >= 1 && pivot <= n &&
                (i == 0 || i >= rank ||
                 creal(*dense_at(l, i, i)) <= 1.001 * creal(*dense_at(l, i - 1, i - 1)));
        if (right)
            *dense_at(permutation, i, pivot - 1) = 1;
    }
    if (!right || distance(gram_of(permutation), identity(n)) != 0)
        return (double)NAN;
    return error_beside(given->type, gram_of(l), congruent(permutation, a),
                        (rank < n ? 8 : 1) * size_of(a), n + given->k);
}

/* What both entries share. */
#define PSTRF                                                                                      \
    .tile = pstrf, .peer = lapacke_pstrf, .ratio = pstrf_ratio, .needs_even_rows = true,           \
    .equation = pstrf_equation, .generators = 1 << DOMINANT

/* clang-format off */
const routine pivoted_routines[] = {
    {"pstrf", "layout uplo n a lda x", {{MATRIX, WRITTEN}, [X] = {PIVOTS, WRITTEN}}, PSTRF,
     .flops = {.n3 = 1.0 / 3}},
    {"pstrf-low-rank", "layout uplo n a lda x",
     {{LOW_RANK_MATRIX, WRITTEN}, [X] = {PIVOTS, WRITTEN}}, PSTRF,
     .flops = {.nk2 = 1},
     .vary = vary_low_rank},
    {0},
};
/* clang-format on */
