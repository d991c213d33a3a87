/* potrf with TILE_MATH=emulated: its accuracy, its tolerance and its use of memory. */
#include "fixture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

TEST_IN_ROUNDS(every_generator_is_as_exact_as_lapack, 16, 100) {
    set("TILE_MATH", "emulated-always");
    recipe r = random_recipe(seed, "potrf", round < 12 ? draw(seed, 150, 400) : 801);
    r.kind = (generator)(round % GENERATORS);
    set_number("TILE_NB", round < 12 ? draw(seed, 1, 64) : 256);
    assert_works(r);
    assert_mentions(tile_last_run(), "math=emulated");
}

TEST_IN_ROUNDS(the_error_is_within_a_tolerance_that_saves_work, 9, 300) {
    static const char *const tolerances[] = {"1e-3", "1e-8", "1e-11"};
    set("TILE_MATH", "emulated-always");
    set("TILE_NB", "32");
    recipe r = random_recipe(seed, "potrf", 300);
    r.type = !round ? ELEMENT_S : round % 4 == 3 ? ELEMENT_Z : ELEMENT_D;
    r.kind = round < 3 || round % 3 == 0 ? (round % 2 ? WISHART : DOMINANT)
             : round < 6                 ? MATERN
                                         : SCALED;
    set("TILE_TOLERANCE", tolerances[round % 3]);
    fixture f = fixture_create(r);
    assert_int_equal(fixture_run(&f), 0);
    assert_mentions(tile_last_run(), "(to TILE_TOLERANCE)");
    double error = verdict_of(&f).error * unit_roundoff(r.type),
           allowed = strtod(tolerances[round % 3], NULL);
    assert_true(error <= allowed && error > allowed * 1e-5);
}

TEST(a_failure_that_the_tolerance_may_have_caused_names_it) {
    const recipe r = {"potrf", ELEMENT_D, 400, .kind = GAUSSIAN};
    set("TILE_MATH", "emulated-always");
    set("TILE_NB", "32");
    set("TILE_TOLERANCE", "1e-3");
    fixture f = fixture_create(r);
    assert_true(fixture_run(&f) > 0);
    assert_mentions(tile_last_error(), "TILE_TOLERANCE");
    set("TILE_TOLERANCE", "1e-15");
    assert_works(r);
    assert_null(strstr(tile_last_run(), "TILE_TOLERANCE"));
}

TEST_IN_ROUNDS(residues_take_turns_under_a_cap, 8, 200) {
    set("TILE_MATH", "emulated-always");
    set("TILE_NB", "16");
    recipe r = random_recipe(seed, "potrf", 520);
    bool streamed = round % 2 && r.memory != MEMORY_DEVICE;
    int64_t share = (r.n / tile_device_count(NULL) + 16) * r.n * element_size(r.type);
    set_number("TILE_DEVICE_MEMORY", streamed ? share : 3 * share);
    assert_works(r);
    assert_int_equal(strstr(tile_last_run(), "out of core") != NULL, streamed);
    assert_mentions(tile_last_run(), "math=emulated");
}

/* The caps leave room for a few panels of all rows, so there are several windows to widen. */
TEST_IN_ROUNDS(windows_widen_as_their_rows_run_out, 4, 400) {
    set("TILE_MATH", "emulated-always");
    set("TILE_NB", "16");
    recipe r = random_recipe(seed, "potrf", draw(seed, 400, 500));
    r.type = (element)round;
    int64_t share = (r.n / tile_device_count(NULL) + 16) * r.n * element_size(r.type);
    set_number("TILE_DEVICE_MEMORY", 7 * share / 4);
    assert_works(r);
    assert_null(strstr(tile_last_run(), "out of core"));
    assert_mentions(tile_last_run(), "math=emulated");
}

/* Its row has no unit, and LAPACK gives that row finite entries and the column zeros. */
TEST_IN_ROUNDS(an_infinite_diagonal_entry_leaves_the_rest_as_in_floating_point, 6, 400) {
    set("TILE_NB", "16");
    recipe r = random_recipe(seed, "potrf", 150);
    r.kind = DOMINANT;
    fixture runs[2];
    for (int emulated = 0; emulated < 2; emulated++) {
        set("TILE_MATH", emulated ? "emulated-always" : "native");
        runs[emulated] = fixture_create(r);
        set_given(&runs[emulated], 100, 100, INFINITY);
        assert_int_equal(fixture_run(&runs[emulated]), 0);
    }
    assert_mentions(tile_last_run(), "math=emulated");
    for (int64_t i = 0; i < r.n; i++)
        for (int64_t j = 0; j <= i; j++) {
            number native = get_entry(runs[0].result.a, i, j),
                   found = get_entry(runs[1].result.a, i, j);
            assert_true(native.re == found.re ||
                        hypot(native.re - found.re, native.im - found.im) <=
                            16 * unit_roundoff(r.type) * view_real(runs[0].result.a, 0, 0));
        }
}

/* Every entry of a column of L is the same, so rounding to the nearest would err all one way. */
TEST(a_tolerance_holds_where_rounding_errors_would_add_up) {
    enum { N = 2000, PANEL = 400 };
    const double tolerance = 1e-6, entry = 0.0223456789;
    double *a = allocate((int64_t)N * N, sizeof *a), worst = 0;
    for (int64_t j = 0; j < N; j++)
        for (int64_t i = j; i < N; i++)
            a[i + j * N] = i == j                            ? 1
                           : j < N - PANEL && i >= N - PANEL ? entry
                           : j < N - PANEL                   ? 0
                                                             : (N - PANEL) * entry * entry;
    set("TILE_MATH", "emulated-always");
    set_number("TILE_NB", PANEL);
    set("TILE_TOLERANCE", "1e-6");
    assert_int_equal(tile_dpotrf(TILE_COL_MAJOR, 'L', N, a, N), 0);
    assert_mentions(tile_last_run(), "(to TILE_TOLERANCE)");
    for (int64_t i = N - PANEL; i < N; i++) {
        double squares = 0;
        for (int64_t j = 0; j <= i; j++)
            squares += a[i + j * N] * a[i + j * N];
        worst = fmax(worst, fabs(squares - 1));
    }
    assert_true(worst <= tolerance);
    free(a);
}

TEST(the_report_says_why_native_ran) {
    set("TILE_NB", "16");
    set("TILE_MATH", "emulated");
    assert_works((recipe){"potrf", ELEMENT_D, 100, .kind = MATERN});
    assert_mentions(tile_last_run(), "(native because n is too small");
    set("TILE_MATH", "emulated-always");
    set("TILE_DEVICE_MEMORY", "20K");
    assert_works((recipe){"potrf", ELEMENT_D, 100, .memory = MEMORY_DEVICE});
    assert_mentions(tile_last_run(), "(native because the residues do not fit");
}
