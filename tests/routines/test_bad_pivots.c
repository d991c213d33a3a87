/* Matrices that are not positive definite, and triangles that are singular: the info, the message,
 * and what is left in the arrays. Many of these inputs have broken other Cholesky libraries. */
#include "fixture.h"

/* Four precisions, both triangles and each kind of memory, with default and small tiles, and in
 * both faster modes.
 */
static int variants(void) {
    return tested_backend() ? 4 * 24 : 8;
}

static recipe variant(int which, int64_t n) {
    static const memory_kind kinds[] = {MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_DEVICE};
    set("TILE_NB", which >= 24 ? "16" : "auto");
    set("TILE_MATH", which >= 72 ? "auto-always" : which >= 48 ? "emulated-always" : "native");
    return (recipe){"potrf",      (element)(which % 4), n,
                    .padding = 1, .upper = which & 4,   .memory = kinds[which / 8 % 3]};
}

/* Sets one entry, whose row and column count from 1, and expects this info. */
static void assert_info_with(recipe r, int64_t row, int64_t col, double value, int info) {
    fixture f = fixture_create(r);
    set_given(&f, row - 1, col - 1, value);
    assert_int_equal(fixture_run(&f), info);
    assert_leading_factor(&f, info - 1);
    release_all();
}

TEST_IN_ROUNDS(nan_gives_the_first_pivot_it_reaches, variants(), 0) {
    const recipe r = variant(round, 100);
    assert_info_with(r, 41, 41, NAN, 41);
    assert_info_with(r, 41, 8, NAN, 41);
    assert_info_with(r, 90, 3, INFINITY, 90);
    assert_info_with(r, 70, 70, -INFINITY, 70);
}

TEST_IN_ROUNDS(a_zero_pivot_is_bad, variants(), 0) {
    const recipe r = variant(round, 2);
    fixture f = fixture_create(r);
    for (int i = 0; i < 3; i++)
        set_given(&f, i > 0, i > 1, 1);
    assert_error(fixture_run(&f), 2, "order 2 is not positive definite");
}

TEST_IN_ROUNDS(the_first_bad_pivot_counts_and_leaves_nothing_behind, variants(), 0) {
    const recipe r = variant(round, 150);
    static const int firsts[] = {1, 65, 77};
    for (int i = 0; i < 3; i++) {
        fixture f = fixture_create(r);
        set_given(&f, firsts[i] - 1, firsts[i] - 1, 1e-9);
        set_entry(f.given.a, 0, 0, i ? get_entry(f.given.a, 0, 0) : (number){0, 0});
        set_given(&f, 140, 140, -1);
        assert_int_equal(fixture_run(&f), firsts[i]);
        assert_leading_factor(&f, firsts[i] - 1);
        release_all();
    }
    /* As after a retry with a larger nugget. */
    assert_works(r);
}

/* Row 90 of L grows far past sqrt(a(90,90)), which is where emulated sums would wrap. */
TEST_IN_ROUNDS(an_indefinite_matrix_with_a_positive_diagonal, variants(), 0) {
    const recipe r = variant(round, 100);
    static const double entries[] = {200, 290, 1e3, 7e3, 1e12};
    for (int i = 0; i < 5; i++)
        assert_info_with(r, 90, 5, entries[i], 90);
}

TEST_IN_ROUNDS(an_infinite_pivot_is_accepted, variants(), 0) {
    const recipe r = variant(round, 100);
    fixture f = fixture_create(r);
    set_given(&f, 40, 40, INFINITY);
    assert_int_equal(fixture_run(&f), 0);
    assert_true(get_entry(f.result.a, 40, 40).re == INFINITY);
    for (int64_t i = 41; i < r.n; i++) {
        assert_true(get_entry(f.result.a, i, 40).re == 0 && get_entry(f.result.a, i, 40).im == 0);
        assert_true(isfinite(get_entry(f.result.a, i, i).re));
    }
    assert_leading_factor(&f, 40);
}

TEST_IN_ROUNDS(imaginary_parts_on_the_diagonal_are_ignored, 2 * variants(), 0) {
    const recipe r = variant(round / 2, round % 2 ? 70 : 1);
    fixture f = fixture_create(r);
    for (int64_t i = 0; i < r.n; i++)
        set_entry(f.given.a, i, i, (number){r.n == 1 ? 4 : get_entry(f.given.a, i, i).re, 3});
    assert_int_equal(fixture_run(&f), 0);
    for (int64_t i = 0; i < r.n; i++)
        assert_true(get_entry(f.result.a, i, i).im == 0);
    if (r.n == 1)
        assert_true(get_entry(f.result.a, 0, 0).re == 2);
    else
        assert_leading_factor(&f, r.n);
}

TEST(an_early_failure_stops_early) {
    require_devices();
    set("TILE_NB", "8");
    recipe r = {"potrf", ELEMENT_D, .n = 800};
    assert_info_with(r, 3, 3, -1, 3);
    assert_true(count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL) < r.n * r.n / 2 * 8 / 5);
}

TEST_IN_ROUNDS(the_message_tells_a_nan_from_a_negative_pivot, 24, 900) {
    static const int columns[] = {40, 7, 35, 40};
    bool nan = round % 4 < 3;
    set("TILE_NB", round / 4 % 2 ? "16" : "auto");
    set("TILE_MATH", round / 8 == 2 ? "emulated-always" : "native");
    fixture f = fixture_create(random_recipe(seed, "potrf", 70));
    set_given(&f, 40, columns[round % 4], nan ? (double)NAN : -1);
    assert_error(fixture_run(&f), 41, "order 41");
    assert_int_equal(strstr(tile_last_error(), "NaN") != NULL, nan);
}

/* Pivot 41 is negative or NaN, and a later one is bad too. The extension starts after row 30, and
 * the last ones are asynchronous. */
TEST_IN_ROUNDS(routines_that_factor_keep_the_factor_before_the_pivot_and_b, 36, 500) {
    recipe r = random_recipe(seed, among("posv extend", round), 90);
    r.kind = DOMINANT;
    r.k = round % 2 ? 60 : r.k;
    set("TILE_NB", round % 4 < 2 ? "16" : "auto");
    fixture f = fixture_create(tested_backend() && round % 2 && round >= 24 ? in_queue(r) : r);
    set_given(&f, 40, round % 3 ? 40 : 7, round % 3 == 1 ? -1 : (double)NAN);
    set_given(&f, 80, 80, -1);
    assert_int_equal(fixture_run(&f), 41);
    assert_leading_factor(&f, 40);
    assert_true(is_unchanged(&f, B));
}

/* A unit diagonal is not read, so its zeros do no harm. */
TEST_IN_ROUNDS(a_singular_triangle_is_named_and_nothing_is_changed, 36, 300) {
    set("TILE_NB", round % 4 ? "16" : "auto");
    fixture f = fixture_create(random_recipe(seed, among("trtri potri trtrs", round), 80));
    set_given(&f, 36, 36, 0);
    set_given(&f, 70, 70, 0);
    assert_int_equal(fixture_run(&f), f.given.diag == 'U' ? 0 : 37);
    if (f.given.diag == 'U') {
        assert_right(&f);
    } else {
        assert_mentions(tile_last_error(), "diagonal entry 37 is zero");
        assert_true(is_unchanged(&f, A) && is_unchanged(&f, B));
    }
}

/* A = I, so A - B B^H first fails at the first row of B with a norm of 1 or more. An update fails
 * only at a NaN. */
TEST_IN_ROUNDS(a_failed_downdate_names_the_first_pivot_and_keeps_every_bit, 15, 2) {
    const bool updates = round >= 12;
    recipe r = random_recipe(seed, updates ? "update" : "downdate", 200);
    r.k = round % 3 ? 70 : 1;
    set("TILE_NB", round % 2 ? "auto" : "24");
    fixture f = fixture_create(r);
    const dense b = scaled(1.0 / 256, random_dense(seed, r.type, r.n, r.k));
    *dense_at(b, 140, r.k - 1) = round % 4 && !updates ? 2 : NAN;
    *dense_at(b, 180, 0) = 2;
    set_operand(&f.given, A, identity(r.n));
    set_operand(&f.given, B, b);
    assert_int_equal(fixture_run(&f), 141);
    if (updates)
        assert_mentions(tile_last_error(), "NaN");
    else
        assert_true(is_unchanged(&f, A) && is_unchanged(&f, B));
}

TEST_IN_ROUNDS(pstrf_stops_at_a_nan_where_lapack_does, 16, 8) {
    static const int64_t places[][2] = {{0, 0}, {17, 17}, {39, 39}, {20, 3}};
    recipe r = random_recipe(seed, "pstrf", 40);
    r.type = (element)(round % 4);
    set("TILE_NB", round % 2 ? "auto" : "24");
    fixture f = fixture_create(r);
    set_given(&f, places[round / 4][0], places[round / 4][1], NAN);
    assert_int_equal(fixture_run_peer(&f), 1);
    const int rank = f.result.rank;
    assert_int_equal(fixture_run(&f), 1);
    assert_int_equal(f.result.rank, rank);
    assert_int_equal(rank, round < 2 ? 0 : r.n - 1);
}
