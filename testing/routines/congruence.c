/* Routines that multiply a Hermitian matrix by a factor or its inverse from both sides: the
 * reduction of a generalized eigenproblem (sygst), and potrf's derivative (adjoint). */
#include "entry.h"

#include <pthread.h>
#include <stdlib.h>

enum { BAND = 32 };

static int sygst(routine_call *c) {
    return TILE_KIND(c, sygst, hegst, c->itype, c->uplo, c->n, ARRAY(c->b), ARRAY(c->a));
}

static int lapacke_sygst(routine_call *c) {
    return FOR_KIND(c->type, LAPACKE_, sygst_work, hegst_work, LAPACK_COL_MAJOR, c->itype,
                    stored_uplo(c), c->n, ARRAY(c->b), ARRAY(c->a));
}

/* Compares with substitution in L, since a residual passes any result if L is ill-conditioned. */
static double sygst_ratio(const routine_call *given, const routine_call *result) {
    linear_map l = {given->a, LOWER};
    number *v = random_vector(given->n), *found = apply((linear_map){result->b, HERMITIAN}, v);
    double condition = norm_of(l) / length_of(v, given->n);
    substitute(l, true, v);
    condition *= length_of(v, given->n);
    number *expected = apply((linear_map){given->b, HERMITIAN}, v);
    substitute(l, false, expected);
    for (int64_t i = 0; i < given->n; i++)
        found[i] = minus(found[i], expected[i]);
    double ratio =
        quotient(length_of(found, given->n),
                 length_of(expected, given->n) * (condition + sqrt((double)given->n)), given->type);
    free(expected);
    free(found);
    free(v);
    return ratio;
}

static void vary_sygst(routine_call *c, uint64_t *seed) {
    c->itype = (int)draw(seed, 1, 3);
    set_operand(c, B, hermitian_of(random_dense(seed, c->type, c->n, c->n)));
}

static double sygst_equation(const routine_call *given, const routine_call *result) {
    const dense l = operand_of(given, A), t = given->itype == 1 ? inverse_of(l) : operated(l, 'C');
    return error_of(result, B, congruent(t, hermitian_of(operand_of(given, B))));
}

static int adjoint(routine_call *c) {
    return TILE(c, potrf_adjoint, c->uplo, c->n, ARRAY(c->a), ARRAY(c->b));
}

/* Takes tril(2 G L) v from y, with only the real parts on the diagonal. */
typedef struct {
    view g, l;
    const number *v;
    number *y;
    double magnitudes;
    pthread_mutex_t lock;
} gradient_probe;

/* Entry i of that product is the sum over m of G(i,m) times row m of L, up to column i, times v.
 * So a running sum along each row of L spares the n^3 operations of G L. */
static double add_band(const gradient_probe *p, range band, number *y) {
    number running[BAND] = {{0}};
    double magnitudes = 0;
    for (int64_t i = 0; i < p->l.rows; i++)
        for (int64_t m = band.begin; m < band.end; m++) {
            number g = get_entry(p->g, max64(i, m), min64(i, m)), *sum = &running[m - band.begin];
            g.im *= i < m ? -1 : i > m;
            number step = i <= m ? times(get_entry(p->l, m, i), p->v[i]) : (number){0};
            number product = times(g, *sum);
            y[i].re += product.re + times(g, step).re;
            y[i].im += product.im;
            *sum = (number){sum->re + step.re, sum->im + step.im};
            magnitudes += (fabs(g.re) + fabs(g.im)) * (fabs(sum->re) + fabs(sum->im));
        }
    return magnitudes;
}

static void add_bands(int part, int parts, void *argument) {
    gradient_probe *p = argument;
    int64_t n = p->l.rows;
    number *y = allocate(n, sizeof *y);
    double magnitudes = 0;
    for (int64_t m = (int64_t)part * BAND; m < n; m += (int64_t)parts * BAND)
        magnitudes += add_band(p, (range){m, min64(n, m + BAND)}, y);
    pthread_mutex_lock(&p->lock);
    for (int64_t i = 0; i < n; i++)
        p->y[i] = minus(p->y[i], times((number){2, 0}, y[i]));
    p->magnitudes += 2 * magnitudes;
    pthread_mutex_unlock(&p->lock);
    free(y);
}

/* The given gradient by L must be the lower triangle of 2 G L, where G is the result. */
static double adjoint_ratio(const routine_call *given, const routine_call *result) {
    number *v = random_vector(given->n);
    gradient_probe p = {result->b, given->a,
                        v,         apply((linear_map){given->b, LOWER}, v),
                        0,         PTHREAD_MUTEX_INITIALIZER};
    in_parallel(given->n * given->n, add_bands, &p);
    double residual = length_of(p.y, given->n);
    free(p.y);
    free(v);
    return quotient(residual, p.magnitudes * sqrt((double)given->n), given->type);
}

static void vary_adjoint(routine_call *c, uint64_t *seed) {
    set_operand(c, B, random_dense(seed, c->type, c->n, c->n));
}

static double adjoint_equation(const routine_call *given, const routine_call *result) {
    const dense l = operand_of(given, A), by_factor = operand_of(given, B);
    const double size =
        size_of(by_factor) * size_of(inverse_of(l)) / sqrt((double)max64(1, given->n));
    return error_beside(given->type, operand_of(result, B), lower_of(adjoint_of(l, by_factor)),
                        size, given->n);
}

/* What both entries share. */
#define CONGRUENCE                                                                                 \
    {{FACTOR, READ}, {OTHER_MATRIX, WRITTEN}}, .async = ASYNC, .needs_even_rows = true,            \
                                               .generators = 1 << DOMINANT

/* clang-format off */
const routine congruence_routines[] = {
    {"sygst", "layout itype uplo n b ldb a lda", CONGRUENCE,
     .tile = sygst, .peer = lapacke_sygst, .flops = {.n3 = 1},
     .ratio = sygst_ratio, .vary = vary_sygst, .equation = sygst_equation},
    {"adjoint", "layout uplo n a lda b ldb", CONGRUENCE,
     .tile = adjoint, .replaces_potrf = true, .flops = {.n3 = 2.0 / 3},
     .ratio = adjoint_ratio, .vary = vary_adjoint, .equation = adjoint_equation},
    {0},
};
/* clang-format on */
