/* Factors that no potrf would give: complex or infinite diagonals, and NaN. */
#include "equations.h"
#include "fixture.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Every precision, in both triangles and both layouts. */
enum { FORMS = 16 };

typedef struct {
    routine routine;
    int64_t n, nrhs, count;
} shape;

static exercise create(shape s, int form) {
    memory_kind memory = tested_backend() ? MEMORY_DEVICE : MEMORY_PAGEABLE;
    recipe a = {(element)(form % 4), s.n,   1, form / 4 % 2, form / 8, DOMINANT,
                (uint64_t)s.n,       memory};
    return exercise_create((exercise_recipe){s.routine, a, s.nrhs, s.count, .b_memory = memory});
}

static view copy_of(view first, int64_t count, int64_t spare_bytes) {
    size_t bytes = (size_t)max64(1, count * view_storage(first));
    first.data = memcpy(allocate((int64_t)bytes + spare_bytes, 1), first.data, bytes);
    return first;
}

static bool is_finite(number x) {
    return isfinite(x.re) && isfinite(x.im);
}

/* In units of u, relative to the largest of `theirs`, which must be finite. */
static double difference_between(view ours, view theirs, bool triangle) {
    double difference = 0, size = 0;
    for (int64_t i = 0; i < ours.rows; i++)
        for (int64_t j = 0; j < (triangle ? i + 1 : ours.cols); j++) {
            number x = get_entry(ours, i, j), y = get_entry(theirs, i, j);
            assert_true(is_finite(y));
            difference = worse(difference, fabs(x.re - y.re) + fabs(x.im - y.im));
            size = fmax(size, fabs(y.re) + fabs(y.im));
        }
    return difference == 0 ? 0 : difference / size / unit_roundoff(ours.type);
}

/* Runs, compares every entry with LAPACK's, and destroys. */
static void assert_lapack_s_answer(exercise *e) {
    arguments theirs = e->given;
    theirs.a = copy_of(theirs.a, theirs.count, spare_bytes_after_a(&theirs));
    theirs.b = copy_of(theirs.b, theirs.count, 0);
    assert_int_equal(run_lapacke(&theirs), 0);
    assert_int_equal(exercise_run(e), 0);
    bool inverse = !has_rhs(theirs.routine);
    double difference = 0;
    for (int64_t i = 0; i < theirs.count; i++)
        difference =
            worse(difference,
                  difference_between(member_of_batch(inverse ? e->result.a : e->result.b, i),
                                     member_of_batch(inverse ? theirs.a : theirs.b, i), inverse));
    if (!(difference < 32) || !exercise_kept_to_its_own(e))
        fail_msg("%g u from LAPACK: nrhs %" PRId64 ", upper %d, rows %d, %s", difference,
                 e->recipe.nrhs, e->recipe.a.upper, e->recipe.a.row_layout, tile_last_run());
    free(theirs.a.data);
    free(theirs.b.data);
    exercise_destroy(e);
}

/* Between them, these reach each of the GPU's solve kernels. */
static const shape solves[] = {
    {RUN_POTRS, 3, 1, 1},          {RUN_POTRS, 130, 3, 1},         {RUN_POTRS, 130, 300, 1},
    {RUN_POTRS, 20, 300, 1},       {RUN_POTRS_BATCHED, 1, 1, 3},   {RUN_POTRS_BATCHED, 3, 1, 3},
    {RUN_POTRS_BATCHED, 30, 3, 3}, {RUN_POTRS_BATCHED, 9, 20, 40}, {RUN_POTRS_BATCHED, 34, 1, 280},
    {RUN_POTRS_BATCHED, 70, 2, 2}, {RUN_TRTRI, 3, 0, 1},           {RUN_TRTRI, 130, 0, 1}};

static void for_every_shape(void (*test)(shape, int form)) {
    for (int form = 0; form < FORMS; form++) {
        for (size_t i = 0; i < sizeof solves / sizeof *solves; i++)
            test(solves[i], form);
    }
}

static void with_complex_diagonal(shape s, int form) {
    exercise e = create(s, form);
    for (int64_t i = 0; i < s.n * e.given.count; i++) {
        view a = member_of_batch(e.given.a, i / s.n);
        double pivot = view_real(a, i % s.n, i % s.n);
        set_entry(a, i % s.n, i % s.n, (number){pivot, 2 * pivot * uniform((uint64_t)i)});
    }
    assert_lapack_s_answer(&e);
}

TEST(a_complex_diagonal_gets_lapack_s_answer) {
    for_every_shape(with_complex_diagonal);
}

/* A factor with each column turned by its own phase, which leaves L L^H as it is. */
static dense turned_factor(element type, int64_t n) {
    dense l = cholesky_of(generated(DOMINANT, type, n, (uint64_t)n));
    for (int64_t col = 0; col < n; col++)
        for (int64_t row = col; row < n; row++)
            *dense_at(l, row, col) *= col % 3 == 2 ? -1 : cexp((double)(1 + col) * I);
    return rounded(l, type);
}

static array_form complex_form(int round) {
    return (array_form){round % 2 ? ELEMENT_Z : ELEMENT_C,
                        round / 2 % 2 ? TILE_ROW_MAJOR : TILE_COL_MAJOR, round / 4 % 2 ? 'U' : 'L',
                        tested_backend() ? MEMORY_DEVICE : MEMORY_PAGEABLE, 1};
}

static void assert_near(element type, dense found, dense expected) {
    assert_true(distance(found, expected) < 32 * unit_roundoff(type) * size_of(expected));
}

static void assert_hermitian_result(array a, dense expected) {
    const dense found = array_read(a);
    assert_near(a.form.type, found, lower_of(expected));
    for (int64_t i = 0; i < found.rows; i++)
        assert_true(cimag(*dense_at(found, i, i)) == 0);
}

#define ON(a, name, ...)                                                                           \
    FOR_TYPE((a).form.type, tile_, name, (a).form.layout, (a).form.uplo, __VA_ARGS__)

/* LAPACK's own lauum reads the diagonal as real, and so gets these wrong. */
TEST(and_the_true_inverse) {
    static const int64_t orders[] = {1, 3, 20, 64, 100};
    set("TILE_NB", "70");
    for (int round = 0; round < 8 * 5; round++) {
        const array_form form = complex_form(round);
        const int64_t n = orders[round / 8];
        const dense l = turned_factor(form.type, n),
                    inverse = gram_of(operated(inverse_of(l), 'C'));
        const array a = array_of(l, form), square = array_of(l, form), member = array_of(l, form);
        int info = -1;
        assert_false(ON(a, potri, n, ARRAY(a)) || ON(square, lauum, n, ARRAY(square)) ||
                     ON(member, potri_strided_batched, n, ARRAY(member), 0, &info, 1) || info);
        assert_hermitian_result(a, inverse);
        assert_hermitian_result(member, inverse);
        assert_hermitian_result(square, gram_of(operated(l, 'C')));
        dense_free_all();
    }
}

/* The widths reach each form of the GPU's kernel, and the last takes two passes. */
TEST(and_the_true_update_downdate_and_extension) {
    static const int64_t widths[] = {1, 9, 40, 70}, n = 90;
    set("TILE_NB", "32");
    for (uint64_t seed = 1, round = 0; round < 32; round++) {
        array_form form = complex_form((int)round);
        const int64_t k = widths[round / 8];
        const dense l = turned_factor(form.type, n), z = random_dense(&seed, form.type, n, k),
                    x = rounded(product_of(l, sum_of(0.9 / size_of(z), z, 0, z)), form.type),
                    before = gram_of(l);
        dense grown = lower_of(before);
        for (int64_t i = 0; i < k * k; i++)
            *dense_at(grown, i % k, i / k) = *dense_at(l, i % k, i / k);
        const array up = array_of(l, form), down = array_of(l, form), a = array_of(grown, form);
        form.uplo = 0;
        const array columns = array_of(x, form);
        assert_false(ON(up, potrf_update, n, k, ARRAY(up), ARRAY(columns)) ||
                     ON(down, potrf_downdate, n, k, ARRAY(down), ARRAY(columns)) ||
                     ON(a, potrf_extend, k, n - k, ARRAY(a)));
        assert_near(form.type, gram_of(array_read(up)), sum_of(1, before, 1, gram_of(x)));
        assert_near(form.type, gram_of(array_read(down)), sum_of(1, before, -1, gram_of(x)));
        assert_near(form.type, gram_of(array_read(a)), before);
        dense_free_all();
    }
}

static void with_infinite_pivot(shape s, int form) {
    exercise e = create(s, form);
    for (int64_t i = 0; i < e.given.count; i++)
        set_entry(member_of_batch(e.given.a, i), s.n / 2, s.n / 2, (number){(double)INFINITY, 0});
    assert_lapack_s_answer(&e);
}

TEST(an_infinite_pivot_leaves_the_result_finite) {
    for_every_shape(with_infinite_pivot);
    for (int round = 0; round < 2 * FORMS; round++)
        with_infinite_pivot((shape){RUN_POTRI, round < FORMS ? 3 : 130, 0, 1}, round % FORMS);
}

/* With a NaN at (row, col) of L, whether entry (i, j) of the result is made from it. */
static bool depends(routine r, int64_t i, int64_t j, int64_t row, int64_t col) {
    return r == RUN_TRTRI ? i >= row && j <= col : i <= row && (i == col || j == col);
}

/* Past one small tile, other entries may be lost too, but none may be finite and wrong. */
TEST(a_nan_reaches_all_that_depends_on_it) {
    set("TILE_NB", "70");
    for (int round = 0; round < 4 * FORMS; round++) {
        shape s = {round / FORMS % 2 ? RUN_TRTRI : RUN_LAUUM, round / FORMS / 2 ? 3 : 100, 0, 1};
        const int64_t row = 2 * s.n / 3, col = s.n / 2;
        exercise e = create(s, round % FORMS);
        assert_int_equal(exercise_run(&e), 0);
        view clean = copy_of(e.result.a, 1, 0);
        set_entry(e.given.a, row, col,
                  (number){s.routine == RUN_TRTRI ? (double)NAN : (double)INFINITY, 0});
        assert_int_equal(exercise_run(&e), 0);
        for (int64_t i = 0; i < s.n; i++)
            for (int64_t j = 0; j <= i; j++) {
                number x = get_entry(e.result.a, i, j), y = get_entry(clean, i, j);
                if (is_finite(x))
                    assert_true(!depends(s.routine, i, j, row, col) && x.re == y.re &&
                                x.im == y.im);
                else if (s.n == 3)
                    assert_true(depends(s.routine, i, j, row, col));
            }
        assert_true(exercise_kept_to_its_own(&e));
        free(clean.data);
        exercise_destroy(&e);
    }
}

/* The tile kernel has a quick way for ordinary pivots, and must notice the others. */
TEST(subnormal_and_huge_pivots_are_factored) {
    for (int round = 0; round < 4 * FORMS; round++) {
        static const shape shapes[] = {{RUN_POTRF, 100, 0, 1},
                                       {RUN_POTRF_BATCHED, 13, 0, 2},
                                       {RUN_POTRF_BATCHED, 30, 0, 2},
                                       {RUN_POTRF_BATCHED, 60, 0, 2}};
        exercise e = create(shapes[round / FORMS], round % FORMS);
        view a = e.given.a;
        int most = element_is_single(a.type) ? 63 : 511;
        const int powers[] = {0, -most - 3, 0, 0, most};
        for (int64_t i = 0; i < a.rows; i++)
            for (int64_t j = 0; j <= i; j++)
                set_entry(
                    a, i, j,
                    (number){ldexp(1, powers[i % 5] + powers[j % 5]) * (j && i == j ? 2 : 1), 0});
        assert_int_equal(exercise_run(&e), 0);
        /* A = D (1 1^T + diag(0, 1, 1, ..)) D, so L has ones in its first column and diagonal. */
        for (int64_t i = 0; i < a.rows; i++)
            for (int64_t j = 0; j <= i; j++)
                assert_true(fabs(ldexp(view_real(e.result.a, i, j), -powers[i % 5]) -
                                 (j == 0 || j == i)) < 8 * unit_roundoff(a.type));
        exercise_destroy(&e);
    }
}
