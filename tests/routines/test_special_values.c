/* Values that break shortcuts: complex or infinite diagonals in a factor, NaN, and numbers near the
 * ends of the range. */
#include "fixture.h"

/* Between them, these reach each of the GPU's solve kernels. */
static const recipe solves[] = {{"potrs", .n = 3, .k = 1},
                                {"potrs", .n = 130, .k = 3},
                                {"potrs", .n = 130, .k = 300},
                                {"potrs", .n = 20, .k = 300},
                                {"potrs-batched", .n = 1, .k = 1, .count = 3},
                                {"potrs-batched", .n = 3, .k = 1, .count = 3},
                                {"potrs-batched", .n = 30, .k = 3, .count = 3},
                                {"potrs-batched", .n = 9, .k = 20, .count = 40},
                                {"potrs-batched", .n = 34, .k = 1, .count = 280},
                                {"potrs-batched", .n = 70, .k = 2, .count = 2},
                                {"trtri", .n = 3},
                                {"trtri", .n = 130}};
enum { SOLVES = sizeof solves / sizeof *solves };

static void assert_same_as_lapack(fixture *f) {
    assert_int_equal(fixture_run(f), 0);
    const double apart = distance_from_peer(f);
    if (!(apart < 32) || !kept_to_its_own(f))
        fail_msg("%g u from LAPACK: nrhs %d, upper %d, rows %d, %s", apart, (int)f->given.k,
                 f->recipe.upper, f->recipe.row_layout, tile_last_run());
    release_all();
}

TEST_IN_ROUNDS(solves_with_a_complex_diagonal_agree_with_lapack, FORMS *SOLVES, 0) {
    fixture f = fixture_create(in_form(solves[round / FORMS], round % FORMS));
    for (int64_t i = 0, n = f.given.n; i < n * f.given.count; i++) {
        const view a = member_of(&f.given, i / n).a;
        const double pivot = view_real(a, i % n, i % n);
        set_entry(a, i % n, i % n, (number){pivot, 2 * pivot * uniform((uint64_t)i)});
    }
    assert_same_as_lapack(&f);
}

TEST_IN_ROUNDS(an_infinite_pivot_leaves_the_result_finite, FORMS *(SOLVES + 2), 0) {
    const int shape = round / FORMS;
    const recipe r =
        shape < SOLVES ? solves[shape] : (recipe){"potri", .n = shape == SOLVES ? 3 : 130};
    fixture f = fixture_create(in_form(r, round % FORMS));
    for (int64_t i = 0; i < f.given.count; i++)
        set_entry(member_of(&f.given, i).a, r.n / 2, r.n / 2, (number){(double)INFINITY, 0});
    assert_same_as_lapack(&f);
}

TEST_IN_ROUNDS(trtri_takes_any_diagonal, 8, 200) {
    set("TILE_NB", "24");
    recipe r = random_recipe(seed, "trtri", 90);
    r.kind = DOMINANT;
    r.varied = false;
    fixture f = fixture_create(r);
    for (int64_t i = 0; i < r.n; i++)
        set_entry(f.given.a, i, i, (number){i % 2 ? 9 : -7, 8 * uniform((uint64_t)i)});
    assert_int_equal(fixture_run(&f), 0);
    assert_right(&f);
}

/* A factor with each column turned by its own phase, which leaves L L^H as it is. */
static dense turned_factor(element type, int64_t n) {
    dense l = cholesky_of(generated(DOMINANT, type, n, (uint64_t)n));
    for (int64_t col = 0; col < n; col++)
        for (int64_t row = col; row < n; row++)
            *dense_at(l, row, col) *= col % 3 == 2 ? -1 : cexp((double)(1 + col) * I);
    return rounded(l, type);
}

/* Runs a routine on these operands, in one of the eight complex forms, and returns its A. */
static dense result_in_complex_form(recipe r, int round, dense a, dense b) {
    fixture f = fixture_create(in_form(r, (round % 2 ? ELEMENT_Z : ELEMENT_C) + round / 2 % 4 * 4));
    set_operand(&f.given, A, a);
    set_operand(&f.given, B, b);
    assert_int_equal(fixture_run(&f), 0);
    assert_true(kept_to_its_own(&f) && (!r.count || !*ints_of(&f)));
    return operand_of(&f.result, A);
}

static void assert_near(element type, dense found, dense expected) {
    assert_true(distance(found, expected) < 32 * unit_roundoff(type) * size_of(expected));
}

/* LAPACK's own lauum reads the diagonal as real, and so gets these wrong. */
TEST_IN_ROUNDS(a_complex_diagonal_gets_the_true_inverse, 8 * 5, 0) {
    static const int64_t orders[] = {1, 3, 20, 64, 100};
    set("TILE_NB", "70");
    const element type = round % 2 ? ELEMENT_Z : ELEMENT_C;
    const dense l = turned_factor(type, orders[round / 8]);
    for (int i = 0; i < 3; i++) {
        const recipe r = {among("lauum potri potri-batched", i), .n = l.rows, .count = i == 2};
        const dense found = result_in_complex_form(r, round, l, zeros(0, 0));
        assert_near(type, found, lower_of(i ? inverse_from_factor(l) : gram_of(operated(l, 'C'))));
        for (int64_t d = 0; d < r.n; d++)
            assert_true(cimag(*dense_at(found, d, d)) == 0);
    }
}

/* The widths reach each form of the GPU's kernel, and the last takes two passes. */
TEST_IN_ROUNDS(a_complex_diagonal_gets_the_true_update_downdate_and_extension, 32, 1) {
    static const int64_t widths[] = {1, 9, 40, 70}, n = 90;
    set("TILE_NB", "32");
    const element type = round % 2 ? ELEMENT_Z : ELEMENT_C;
    const int64_t k = widths[round / 8];
    const dense l = turned_factor(type, n), z = random_dense(seed, type, n, k), before = gram_of(l),
                b = rounded(product_of(l, scaled(0.9 / size_of(z), z)), type),
                grown = lower_of(before);
    for (int sign = -1; sign <= 1; sign += 2) {
        const recipe r = {sign > 0 ? "update" : "downdate", .n = n, .k = k};
        assert_near(type, gram_of(result_in_complex_form(r, round, l, b)),
                    sum_of(1, before, sign, gram_of(b)));
    }
    for (int64_t i = 0; i < k * k; i++)
        *dense_at(grown, i % k, i / k) = *dense_at(l, i % k, i / k);
    const recipe r = {"extend", .n = n, .k = n - k};
    assert_near(type, gram_of(result_in_complex_form(r, round, grown, zeros(0, 0))), before);
}

/* With a NaN at (row, col) of L, whether entry (i, j) of trtri's or lauum's result is made from it.
 */
static bool depends(bool inverts, int64_t i, int64_t j, int64_t row, int64_t col) {
    return inverts ? i >= row && j <= col : i <= row && (i == col || j == col);
}

/* Past one small tile, other entries may be lost too, but none may be finite and wrong. */
TEST_IN_ROUNDS(a_nan_reaches_all_that_depends_on_it, 4 * FORMS, 0) {
    set("TILE_NB", "70");
    const bool inverts = round / FORMS % 2;
    const int64_t n = round / FORMS / 2 ? 3 : 100, row = 2 * n / 3, col = n / 2;
    const recipe r = in_form((recipe){inverts ? "trtri" : "lauum", .n = n}, round % FORMS);
    fixture f = fixture_create(r), clean = fixture_create(r);
    set_given(&f, row, col, inverts ? NAN : INFINITY);
    assert_false(fixture_run(&clean) || fixture_run(&f));
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j <= i; j++) {
            number x = get_entry(f.result.a, i, j), y = get_entry(clean.result.a, i, j);
            if (isfinite(x.re) && isfinite(x.im))
                assert_true(!depends(inverts, i, j, row, col) && x.re == y.re && x.im == y.im);
            else if (n == 3)
                assert_true(depends(inverts, i, j, row, col));
        }
    assert_true(kept_to_its_own(&f));
}

TEST(a_nan_stays_in_its_own_column) {
    uint64_t seed = 600;
    recipe r = random_recipe(&seed, "potrs", 100);
    r.k = 5;
    fixture f = fixture_create(r);
    set_entry(f.given.b, 9, 4, (number){(double)NAN, 0});
    assert_int_equal(fixture_run(&f), 0);
    assert_true(isnan(view_real(f.result.b, 0, 4)));
    f.given.b.cols = f.result.b.cols = 4;
    assert_true(ratio_of(&f.given, &f.result) < PASSING_RATIO);
}

/* The tile kernel has a quick way for ordinary pivots, and must notice the others. */
TEST_IN_ROUNDS(subnormal_and_huge_pivots_are_factored, 4 * FORMS, 0) {
    static const int64_t orders[] = {100, 13, 30, 60};
    const recipe r = {round < FORMS ? "potrf" : "potrf-batched", .n = orders[round / FORMS],
                      .count = 2};
    fixture f = fixture_create(in_form(r, round % FORMS));
    view a = f.given.a;
    int most = element_is_single(a.type) ? 63 : 511;
    const int powers[] = {0, -most - 3, 0, 0, most};
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t j = 0; j <= i; j++)
            set_entry(a, i, j,
                      (number){ldexp(1, powers[i % 5] + powers[j % 5]) * (j && i == j ? 2 : 1), 0});
    assert_int_equal(fixture_run(&f), 0);
    /* A = D (1 1^T + diag(0, 1, 1, ..)) D, so L has ones in its first column and diagonal. */
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t j = 0; j <= i; j++)
            assert_true(fabs(ldexp(view_real(f.result.a, i, j), -powers[i % 5]) -
                             (j == 0 || j == i)) < 8 * unit_roundoff(a.type));
}

/* Scales row i by a power of two up to 2^|most|, which -most undoes. A triangle's columns likewise.
 */
static void scale_rows(view v, int most, bool triangle) {
    for (int64_t i = 0; i < v.rows; i++)
        for (int64_t j = 0; j < (triangle ? i + 1 : v.cols); j++) {
            int power = (int)(most * uniform((uint64_t)i)) +
                        (triangle ? (int)(most * uniform((uint64_t)j)) : 0);
            number x = get_entry(v, i, j);
            set_entry(v, i, j, (number){ldexp(x.re, power), ldexp(x.im, power)});
        }
}

/* D A D y = D b is judged as A (D y) = b, where the ratio cannot hide an error behind the scales. A
 * mixed solve must still converge, though the scales are far outside single precision. */
TEST_IN_ROUNDS(rows_may_be_scaled_over_the_whole_range, 16, 650) {
    const bool mixed = round >= 8;
    recipe r = random_recipe(seed, mixed ? "mixed" : "posv", mixed ? 120 : 150);
    r.kind = mixed ? DOMINANT : r.kind;
    const int most = element_is_single(r.type) ? 45 : mixed ? 450 : 480;
    set("TILE_NB", mixed ? "32" : "auto");
    fixture f = fixture_create(r), unscaled = fixture_create(r);
    scale_rows(f.given.a, most, true);
    scale_rows(f.given.b, most, false);
    assert_int_equal(fixture_run(&f), 0);
    assert_in_range(f.result.iter, mixed, 6);
    f.result.b = mixed ? f.result.x : f.result.b;
    scale_rows(f.result.b, most, false);
    assert_true(routine_named("potrs")->ratio(&unscaled.given, &f.result) < PASSING_RATIO);
}

TEST(the_log_determinant_does_not_overflow) {
    for (uint64_t seed = 700, round = 0; round < 12; round++) {
        fixture f = fixture_create(random_recipe(&seed, "potrf", round ? 400 : 0));
        for (int64_t i = 0; i < f.recipe.n; i++)
            for (int64_t j = 0; j <= i; j++)
                set_given(&f, i, j, i == j ? 10 : 0);
        assert_int_equal(fixture_run(&f), 0);
        double logdet = -1, exact = (double)f.recipe.n * log(10);
        assert_int_equal(FOR_TYPE(f.recipe.type, tile_, logdet, f.given.layout, f.given.uplo,
                                  f.recipe.n, ARRAY(f.placed.a), &logdet),
                         0);
        assert_true(fabs(logdet - exact) <= 4 * exact * unit_roundoff(f.recipe.type));
        release_all();
    }
    double singular[] = {2, 1, 0, 0}, logdet = 0;
    assert_int_equal(tile_logdet(TILE_COL_MAJOR, 'L', 2, singular, 2, &logdet), 0);
    assert_true(isinf(logdet) && logdet < 0);
}
