/* potrs, posv and the log-determinant. */
#include "core/tuning.h"
#include "fixture.h"

#include <string.h>
#include <sys/mman.h>

TEST(solves_agree_with_lapack) {
    static const int64_t orders[] = {1, 2, 31, 33, 64, 65, 130, 200};
    for (uint64_t seed = 1, round = 0; round < 96; round++) {
        if (round % 3)
            set_number("TILE_NB", draw(&seed, 5, 70));
        else
            set("TILE_NB", "auto");
        exercise_recipe r =
            random_exercise(&seed, round / 8 % 2 ? RUN_POSV : RUN_POTRS, orders[round % 8]);
        r.nrhs = round % 5 ? r.nrhs : draw(&seed, 17, 90);
        assert_works(r);
    }
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), tested_backend() ? 0 : 96);
}

TEST(larger_and_wider_solves) {
    static const int64_t shapes[][2] = {{1300, 1}, {1100, 70}, {600, 2100}, {3, 5000}};
    for (uint64_t seed = 200, round = 0; round < 8; round++) {
        exercise_recipe r =
            random_exercise(&seed, round < 4 ? RUN_POTRS : RUN_POSV, shapes[round % 4][0]);
        r.nrhs = shapes[round % 4][1];
        assert_works(r);
    }
}

TEST(the_forward_solve_follows_a_factor_that_loads_in_steps) {
    if (!tested_backend())
        skip();
    assert_works(
        (exercise_recipe){RUN_POTRS, {ELEMENT_D, LOADING_STEP + 40, .kind = DOMINANT}, .nrhs = 3});
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
}

TEST(host_arrays_larger_than_the_devices) {
    if (!tested_backend())
        skip();
    set("TILE_NB", "16");
    for (uint64_t seed = 300, round = 0; round < 12; round++) {
        exercise_recipe r = random_exercise(&seed, round % 2 ? RUN_POSV : RUN_POTRS, 500);
        r.a.memory = round % 3 ? MEMORY_PAGEABLE : MEMORY_PINNED;
        r.nrhs = round % 4 < 2 ? r.nrhs : 150;
        set("TILE_MATH", round == 5 || round == 7 ? "emulated-always" : "native");
        set_number("TILE_DEVICE_MEMORY",
                   (500 / tile_device_count(NULL) + 40) * element_size(r.a.type) * 440);
        assert_works(r);
        assert_mentions(tile_last_run(), "out of core");
    }
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
}

TEST(posv_moves_the_matrix_once) {
    if (!tested_backend())
        skip();
    set("TILE_NB", "32");
    exercise_recipe r = {RUN_POTRF, .a = {ELEMENT_D, 300, .kind = MATERN}};
    assert_works(r);
    int64_t for_potrf = count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL);
    r.routine = RUN_POSV;
    r.nrhs = 7;
    assert_works(r);
    assert_int_equal(count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL),
                     2 * for_potrf + r.nrhs * r.a.n * 8);
}

TEST(a_solve_cheaper_than_its_copies_stays_on_the_host) {
    if (!tested_backend())
        skip();
    set("TILE_MIN_N", "auto");
    assert_works((exercise_recipe){RUN_POTRS, {ELEMENT_D, 300, .kind = MATERN}, .nrhs = 1});
    assert_mentions(tile_last_run(), "host because copying would take longer");
    assert_works((exercise_recipe){RUN_POTRS, {ELEMENT_D, 1000, .kind = MATERN}, .nrhs = 500});
    assert_null(strstr(tile_last_run(), "host"));
}

TEST(with_no_right_hand_side_posv_still_factors) {
    for (uint64_t seed = 400, round = 0; round < 12; round++) {
        exercise_recipe r =
            random_exercise(&seed, round % 2 ? RUN_POSV : RUN_POTRS, round < 8 ? 50 : 0);
        r.nrhs = round < 8 ? 0 : 3;
        assert_works(r);
    }
    assert_int_equal(tile_dpotrs(TILE_COL_MAJOR, 'L', 1, 0, &(double){1}, 1, NULL, 1), 0);
}

TEST(a_bad_pivot_leaves_b_alone) {
    set("TILE_NB", "16");
    for (uint64_t seed = 500, round = 0; round < 12; round++) {
        exercise e = exercise_create(random_exercise(&seed, RUN_POSV, 70));
        set_entry(e.given.a, 40, round % 2 ? 40 : 7, (number){round % 2 ? -1 : (double)NAN, 0});
        assert_int_equal(exercise_run(&e), 41);
        assert_true(same_storage(e.given.b, e.result.b, 1) && exercise_kept_to_its_own(&e));
        exercise_destroy(&e);
    }
}

TEST(a_nan_stays_in_its_own_column) {
    uint64_t seed = 600;
    exercise_recipe r = random_exercise(&seed, RUN_POTRS, 100);
    r.nrhs = 5;
    exercise e = exercise_create(r);
    set_entry(e.given.b, 9, 4, (number){(double)NAN, 0});
    assert_int_equal(exercise_run(&e), 0);
    assert_true(isnan(view_real(e.result.b, 0, 4)));
    e.given.b.cols = e.result.b.cols = 4;
    assert_true(ratio_of(e.matrix, &e.given, &e.result, EVERY_COLUMN) < PASSING_RATIO);
    exercise_destroy(&e);
}

TEST(rows_may_be_scaled_over_the_whole_range) {
    for (uint64_t seed = 650, round = 0; round < 8; round++) {
        exercise e = exercise_create(random_exercise(&seed, RUN_POSV, 150));
        int most = element_is_single(e.recipe.a.type) ? 45 : 480;
        scale_rows(e.given.a, most, true);
        scale_rows(e.given.b, most, false);
        assert_int_equal(exercise_run(&e), 0);
        scale_rows(e.given.b, -most, false);
        scale_rows(e.result.b, most, false);
        assert_true(ratio_of(e.matrix, &e.given, &e.result, EVERY_COLUMN) < PASSING_RATIO);
        exercise_destroy(&e);
    }
}

TEST(the_log_determinant_does_not_overflow) {
    for (uint64_t seed = 700, round = 0; round < 12; round++) {
        specimen s = specimen_create(random_recipe(&seed, round ? 400 : 0));
        for (int64_t i = 0; i < s.recipe.n; i++)
            for (int64_t j = 0; j <= i; j++)
                set_entry(s.host, i, j, (number){i == j ? 10 : 0, 0});
        assert_int_equal(specimen_factor(&s), 0);
        double logdet = -1, exact = (double)s.recipe.n * log(10);
        assert_int_equal(FOR_TYPE(s.recipe.type, tile_, logdet, s.layout, uplo_of(s.host, s.layout),
                                  s.recipe.n, (void *)s.array.data, s.array.ld, &logdet),
                         0);
        assert_true(fabs(logdet - exact) <= 4 * exact * unit_roundoff(s.recipe.type));
        specimen_destroy(&s);
    }
    double singular[] = {2, 1, 0, 0}, logdet = 0;
    assert_int_equal(tile_logdet(TILE_COL_MAJOR, 'L', 2, singular, 2, &logdet), 0);
    assert_true(isinf(logdet) && logdet < 0);
}

TEST(leading_dimensions_past_32_bits) {
    const int64_t ld = (INT64_C(1) << 31) + 2;
    const size_t bytes = (size_t)(2 * ld) * sizeof(double);
    double *a = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (a == MAP_FAILED)
        skip();
    double *b = a + 2, *x = a + 4;
    int iter = 0;
    set("TILE_NB", "1");
    for (int mixed = 0; mixed < 2; mixed++) {
        a[0] = 4, a[1] = 2, a[ld + 1] = 5;
        b[0] = 4, b[1] = 2, b[ld] = 2, b[ld + 1] = 5;
        assert_int_equal(mixed ? tile_dsposv(TILE_COL_MAJOR, 'L', 2, 2, a, ld, b, ld, x, ld, &iter)
                               : tile_posv(TILE_COL_MAJOR, 'L', 2, 2, a, ld, b, ld),
                         0);
        const double *found = mixed ? x : b;
        assert_true(found[0] == 1 && found[1] == 0 && found[ld] == 0 && found[ld + 1] == 1);
    }
    a[0] = 2, a[1] = 1, a[ld + 1] = 2;
    assert_int_equal(tile_potri(TILE_COL_MAJOR, 'L', 2, a, ld), 0);
    assert_true(a[0] == 5.0 / 16 && a[1] == -2.0 / 16 && a[ld + 1] == 4.0 / 16);
    munmap(a, bytes);
}

TEST(bad_arguments_get_lapacke_s_codes) {
    double a[4] = {4, 2, 2, 5}, b[6] = {1, 2, 3, 4, 5, 6};
    assert_int_equal(tile_dposv(0, 'L', 2, 3, a, 2, b, 2), -1);
    assert_int_equal(tile_dpotrs(TILE_COL_MAJOR, 'x', 2, 3, a, 2, b, 2), -2);
    assert_int_equal(tile_dposv(TILE_COL_MAJOR, 'L', -2, 3, a, 2, b, 2), -3);
    assert_int_equal(tile_dposv(TILE_COL_MAJOR, 'L', 2, -3, a, 2, b, 2), -4);
    assert_mentions(tile_last_error(), "nrhs is -3");
    assert_int_equal(tile_dpotrs(TILE_COL_MAJOR, 'L', 2, 3, NULL, 2, b, 2), -5);
    assert_int_equal(tile_dposv(TILE_ROW_MAJOR, 'L', 2, 3, a, 1, b, 3), -6);
    assert_int_equal(tile_dposv(TILE_COL_MAJOR, 'L', 2, 3, a, 2, NULL, 2), -7);
    assert_int_equal(tile_dposv(TILE_COL_MAJOR, 'L', 2, 3, a, 2, b, 1), -8);
    assert_int_equal(tile_dposv(TILE_ROW_MAJOR, 'L', 2, 3, a, 2, b, 2), -8);
    assert_mentions(tile_last_error(), "ldb is 2: it must be at least 3");
    assert_int_equal(tile_dlogdet(TILE_COL_MAJOR, 'L', 2, a, 2, NULL), -6);
    assert_true(a[0] == 4 && b[0] == 1);
}
