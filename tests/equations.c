#include "equations.h"

#include <inttypes.h>
#include <lapacke.h>
#include <tile_cuda.h>

/* In the form that the scenario asks for. */
#define CALL(s, real, other, ...)                                                                  \
    (begin(s),                                                                                     \
     (s)->queue ? FOR_KIND((s)->first.type, tile_, real##_async, other##_async, (s)->first.layout, \
                           __VA_ARGS__, (s)->queue)                                                \
                : FOR_KIND((s)->first.type, tile_, real, other, (s)->first.layout, __VA_ARGS__))
#define CALL_WITH_INFO(s, name, ...)                                                               \
    (begin(s), (s)->queue                                                                          \
                   ? info_of(s, FOR_KIND((s)->first.type, tile_, name##_async, name##_async,       \
                                         (s)->first.layout, __VA_ARGS__, (s)->info, (s)->queue))   \
                   : FOR_KIND((s)->first.type, tile_, name, name, (s)->first.layout, __VA_ARGS__))

/* Scalars are given as doubles, and hold few enough bits for any precision. */
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wfloat-conversion"

scenario random_scenario(uint64_t *state, int64_t n, int64_t k) {
    recipe r = random_recipe(state, n), other = random_recipe(state, n);
    array_form first = {r.type, r.row_layout ? TILE_ROW_MAJOR : TILE_COL_MAJOR, r.upper ? 'U' : 'L',
                        r.memory, r.padding};
    return (scenario){*state, n, k, first,
                      .second = {r.type, first.layout, 0, other.memory, other.padding}};
}

static void begin(const scenario *s) {
    if (s->before)
        s->before();
}

static void await(const scenario *s) {
    if (s->launch)
        s->launch();
    if (s->queue)
        tested_backend()->queue_drain(s->queue);
}

static int info_of(const scenario *s, int status) {
    await(s);
    return status ? status : *s->info;
}

static void require(const scenario *s, bool holds, const char *what, double figure) {
    if (!holds)
        fail_msg("%s is %g: seed %" PRIu64 ", k %" PRId64
                 ", layout %d, uplo %c, memories %d %d, %s",
                 what, figure, s->seed, s->k, s->first.layout, s->first.uplo, s->first.memory,
                 s->second.memory, tile_last_run());
}

/* Returns whether there is a result to judge. */
static bool ended(const scenario *s, int result, int expected) {
    await(s);
    if (s->after && !s->after(result))
        return false;
    require(s, result == expected, result < 0 ? tile_last_error() : "info", result);
    return true;
}

/* The inputs are well conditioned, so rounding errors add up as a random walk at most. */
static void require_near(const scenario *s, dense found, dense expected, double size) {
    double units = distance(found, expected) / unit_roundoff(s->first.type);
    require(s, units <= (8 + 2 * sqrt((double)(s->n + s->k))) * size, "the error in units of u",
            units / size);
}

static array_form second_triangle(const scenario *s) {
    array_form form = s->second;
    form.uplo = s->first.uplo;
    return form;
}

static char letter(scenario *s, const char *choices, int count) {
    return choices[draw(&s->seed, 0, count - 1)];
}

static dense easy_factor(scenario *s) {
    return rounded(cholesky_of(generated(DOMINANT, s->first.type, s->n, s->seed)), s->first.type);
}

static void check_triangular(scenario *s, bool solving, bool lapack) {
    const element type = s->first.type;
    const double complex alphas[] = {1, 1, 0, -2.5, element_is_complex(type) ? 0.5 - 1.5 * I : 0.5};
    const double complex alpha = lapack ? 1 : alphas[draw(&s->seed, 0, 4)];
    const char side = letter(s, "LR", lapack ? 1 : 2), trans = letter(s, "NTC", 3),
               diag = letter(s, "NNU", 3), uplo = s->first.uplo;
    const int64_t m = side == 'L' ? s->n : s->k, n = side == 'L' ? s->k : s->n;
    dense l = rounded(
        lower_of(sum_of(0.5 / sqrt((double)s->n + 1), random_dense(&s->seed, type, s->n, s->n),
                        diag == 'U' ? 0 : 2, identity(s->n))),
        type);
    dense b = random_dense(&s->seed, type, m, n);
    for (int64_t i = 0; diag == 'U' && i < s->n; i++)
        *dense_at(l, i, i) = NAN;
    array a = array_of(l, s->first), x = array_of(alpha == 0 ? sum_of(NAN, b, 0, b) : b, s->second);
    int result =
        lapack    ? CALL_WITH_INFO(s, trtrs, uplo, trans, diag, m, n, ARRAY(a), ARRAY(x))
        : solving ? CALL(s, trsm, trsm, side, uplo, trans, diag, m, n, alpha, ARRAY(a), ARRAY(x))
                  : CALL(s, trmm, trmm, side, uplo, trans, diag, m, n, alpha, ARRAY(a), ARRAY(x));
    if (!ended(s, result, 0))
        return;
    for (int64_t i = 0; diag == 'U' && i < s->n; i++)
        *dense_at(l, i, i) = 1;
    dense t = operated(operated(solving ? inverse_of(l) : l, uplo == 'U' ? 'C' : 'N'), trans);
    dense expected = sum_of(alpha, side == 'L' ? product_of(t, b) : product_of(b, t), 0, b);
    require_near(s, array_read(x), expected, size_of(expected));
    assert_true(array_is_unchanged(a));
}

static void check_trsm(scenario *s) {
    check_triangular(s, true, false);
}

static void check_trmm(scenario *s) {
    check_triangular(s, false, false);
}

static void check_trtrs(scenario *s) {
    check_triangular(s, true, true);
}

static void check_syrk(scenario *s) {
    static const double scalars[] = {1, -1, 0, 0.75, 1, -2.5};
    const element type = s->first.type;
    const double alpha = scalars[draw(&s->seed, 0, 5)], beta = scalars[draw(&s->seed, 0, 5)];
    const char trans = letter(s, "NCNT", element_is_complex(type) ? 2 : 4);
    dense x = random_dense(&s->seed, type, s->n, s->k),
          old = hermitian_of(random_dense(&s->seed, type, s->n, s->n));
    array c = array_of(beta == 0 ? sum_of(NAN, old, 0, old) : old, s->first),
          a = array_of(operated(x, trans == 'N' ? 'N' : 'C'), s->second);
    if (!ended(
            s,
            CALL(s, syrk, herk, s->first.uplo, trans, s->n, s->k, alpha, ARRAY(a), beta, ARRAY(c)),
            0))
        return;
    require_near(s, array_read(c), lower_of(sum_of(alpha, gram_of(x), beta, old)),
                 fabs(alpha) * size_of(gram_of(x)) + fabs(beta) * size_of(old));
    assert_true(array_is_unchanged(a));
}

dense congruent(dense t, dense a) {
    return product_of(product_of(t, a), operated(t, 'C'));
}

dense adjoint_of(dense l, dense by_factor) {
    dense inner = product_of(operated(l, 'C'), lower_of(by_factor));
    return congruent(operated(inverse_of(l), 'C'), hermitian_of(sum_of(0.5, inner, 0, inner)));
}

static void check_adjoint(scenario *s) {
    dense l = easy_factor(s), by_factor = random_dense(&s->seed, s->first.type, s->n, s->n);
    array a = array_of(l, s->first), g = array_of(by_factor, second_triangle(s));
    if (!ended(s, CALL(s, potrf_adjoint, potrf_adjoint, s->first.uplo, s->n, ARRAY(a), ARRAY(g)),
               0))
        return;
    require_near(s, array_read(g), lower_of(adjoint_of(l, by_factor)),
                 size_of(lower_of(by_factor)) * size_of(inverse_of(l)) /
                     sqrt((double)max64(1, s->n)));
    assert_true(array_is_unchanged(a));
}

static void check_sygst(scenario *s) {
    const int itype = (int)draw(&s->seed, 1, 3);
    dense l = easy_factor(s), old = hermitian_of(random_dense(&s->seed, s->first.type, s->n, s->n));
    array a = array_of(old, s->first), b = array_of(l, second_triangle(s));
    if (!ended(s, CALL(s, sygst, hegst, itype, s->first.uplo, s->n, ARRAY(a), ARRAY(b)), 0))
        return;
    dense expected = lower_of(congruent(itype == 1 ? inverse_of(l) : operated(l, 'C'), old));
    require_near(s, array_read(a), expected, size_of(expected));
    assert_true(array_is_unchanged(b));
}

double backward_error(element type, dense l, dense a, dense scale) {
    dense residual = sum_of(1, gram_of(l), -1, a);
    double largest = 0;
    for (int64_t col = 0; col < a.cols; col++)
        for (int64_t row = col; row < a.rows; row++)
            largest = worse(largest, cabs(*dense_at(residual, row, col)) /
                                         sqrt(creal(*dense_at(scale, row, row))) /
                                         sqrt(creal(*dense_at(scale, col, col))));
    return largest / unit_roundoff(type);
}

/* These take matrices of any condition and scaling, so only their backward error can be small. */
static void require_factor(const scenario *s, dense l, dense a, dense scale) {
    double error = backward_error(s->first.type, l, a, scale);
    require(s, error <= 16 + 3 * sqrt((double)(s->n + s->k)), "the backward error", error);
    for (int64_t i = 0; i < l.cols; i++)
        assert_true(creal(*dense_at(l, i, i)) > 0 && cimag(*dense_at(l, i, i)) == 0);
}

static dense any_matrix(scenario *s, int64_t n) {
    return generated((generator)draw(&s->seed, 0, FORMULAS - 1), s->first.type, n, s->seed);
}

static void check_extend(scenario *s) {
    dense whole = any_matrix(s, s->n + s->k), given = lower_of(whole);
    dense leading = rounded(cholesky_of(block_of(whole, 0, 0, s->n, s->n)), s->first.type);
    for (int64_t i = 0; i < s->n * s->n; i++)
        *dense_at(given, i % s->n, i / s->n) = leading.entries[i];
    array a = array_of(given, s->first);
    if (!ended(s, CALL_WITH_INFO(s, potrf_extend, s->first.uplo, s->n, s->k, ARRAY(a)), 0))
        return;
    dense l = array_read(a);
    require_factor(s, l, whole, whole);
    assert_true(distance(block_of(l, 0, 0, s->n, s->n), leading) == 0);
}

/* X is L times columns of norm below 1 in all, so A - X X^H is definite too. */
static void check_rotations(scenario *s, bool plus) {
    const element type = s->first.type;
    dense l = rounded(cholesky_of(any_matrix(s, s->n)), type),
          p = random_dense(&s->seed, type, s->n, s->k);
    double length = plus && draw(&s->seed, 0, 1) ? 1e3 : 0.9;
    dense x = rounded(product_of(l, sum_of(length / size_of(p), p, 0, p)), type);
    array a = array_of(l, s->first), b = array_of(x, s->second);
    int result =
        plus ? CALL_WITH_INFO(s, potrf_update, s->first.uplo, s->n, s->k, ARRAY(a), ARRAY(b))
             : CALL_WITH_INFO(s, potrf_downdate, s->first.uplo, s->n, s->k, ARRAY(a), ARRAY(b));
    if (!ended(s, result, 0))
        return;
    dense before = gram_of(l), after = sum_of(1, before, plus ? 1 : -1, gram_of(x));
    require_factor(s, array_read(a), after, plus ? after : before);
    assert_true(array_is_unchanged(b));
}

static void check_update(scenario *s) {
    check_rotations(s, true);
}

static void check_downdate(scenario *s) {
    check_rotations(s, false);
}

/* The rank is k, or n if that is less. */
static void check_pstrf(scenario *s) {
    const int64_t n = s->n, expected = min64(n, s->k);
    dense whole =
        expected == n
            ? generated(DOMINANT, s->first.type, n, s->seed)
            : rounded(gram_of(random_dense(&s->seed, s->first.type, n, expected)), s->first.type);
    /* A full column of ints is as large as one of floats. */
    array a = array_of(whole, s->first),
          order = array_of(zeros(n, 1),
                           (array_form){ELEMENT_S, TILE_COL_MAJOR, .memory = s->second.memory});
    int rank = -1;
    double tolerance = expected == n ? -1 : 1.0 / 64;
    begin(s);
    if (!ended(s,
               FOR_KIND(s->first.type, tile_, pstrf, pstrf, s->first.layout, s->first.uplo, n,
                        ARRAY(a), (void *)order.placed.data, &rank, tolerance),
               expected < n))
        return;
    require(s, rank == expected, "the rank", rank);
    int *piv = (void *)order.given.data;
    if (s->second.memory == MEMORY_PAGEABLE)
        piv = (void *)order.placed.data;
    else if (n)
        assert_int_equal(tested_backend()->copy_now(order.given, order.placed), 0);
    dense l = block_of(array_read(a), 0, 0, n, rank), permutation = zeros(n, n);
    for (int64_t i = 0; i < n; i++) {
        assert_in_range(piv[i], 1, n);
        *dense_at(permutation, i, piv[i] - 1) = 1;
        if (i > 0 && i < rank)
            assert_true(creal(*dense_at(l, i, i)) <= 1.001 * creal(*dense_at(l, i - 1, i - 1)));
    }
    assert_true(distance(gram_of(permutation), identity(n)) == 0);
    require_near(s, gram_of(l), congruent(permutation, whole),
                 (expected < n ? 8 : 1) * size_of(whole));
}

typedef union {
    float in_single;
    double in_double;
} real_result;

static double value_of(const scenario *s, real_result r) {
    return element_is_single(s->first.type) ? r.in_single : r.in_double;
}

static void check_pocon(scenario *s) {
    dense l = rounded(cholesky_of(generated(MATERN, s->first.type, s->n, s->seed)), s->first.type);
    array a = array_of(l, s->first);
    real_result ours = {0}, theirs = {0};
    begin(s);
    if (!ended(s,
               FOR_KIND(s->first.type, tile_, pocon, pocon, s->first.layout, s->first.uplo, s->n,
                        ARRAY(a), 12.5, (void *)&ours),
               0))
        return;
    assert_int_equal(FOR_TYPE(s->first.type, LAPACKE_, pocon, s->first.layout, s->first.uplo,
                              (int)s->n, (void *)a.given.data, (int)a.given.ld, 12.5,
                              (void *)&theirs),
                     0);
    double ratio = value_of(s, ours) / value_of(s, theirs);
    require(s, fabs(ratio - 1) < (element_is_single(s->first.type) ? 0.05 : 1e-8),
            "rcond over LAPACK's", ratio);
    assert_true(array_is_unchanged(a));
}

/* The diagonal's imaginary parts must not count. */
static void check_lansy(scenario *s) {
    const char norm = letter(s, "M1OIFEmf", 8);
    dense given = random_dense(&s->seed, s->first.type, s->n, s->n), whole = hermitian_of(given);
    array a = array_of(given, s->first);
    real_result ours = {0};
    begin(s);
    if (!ended(s,
               FOR_KIND(s->first.type, tile_, lansy, lanhe, s->first.layout, norm, s->first.uplo,
                        s->n, ARRAY(a), (void *)&ours),
               0))
        return;
    double expected = LAPACKE_zlange(LAPACK_COL_MAJOR, norm, (int)s->n, (int)s->n, whole.entries,
                                     (int)max64(1, s->n));
    double units = fabs(value_of(s, ours) - expected) / unit_roundoff(s->first.type);
    require(s, units <= (4 + (double)s->n) * expected, "the norm's error", units / expected);
}

void check_equation(int which, scenario s) {
    static void (*const equations[EQUATIONS])(scenario *) = {
        check_trsm,   check_trmm,   check_trtrs,    check_syrk,  check_adjoint, check_sygst,
        check_extend, check_update, check_downdate, check_pstrf, check_pocon,   check_lansy};
    equations[which](&s);
    dense_free_all();
}
