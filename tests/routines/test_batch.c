/* Batched potrf and potrs. */
#include "fixture.h"

static routine batch_for(uint64_t round) {
    return round % 2 ? RUN_POTRS_BATCHED : RUN_POTRF_BATCHED;
}

TEST(batches_agree_with_lapack) {
    static const int64_t orders[] = {0, 1, 3, 8, 9, 16, 17, 31, 32, 33, 64, 70, 128};
    for (uint64_t seed = 1, round = 0; round < 156; round++) {
        exercise_recipe r = random_exercise(&seed, batch_for(round), orders[round % 13]);
        r.count = r.a.n > 33 ? r.count % 5 + 1 : r.count;
        r.nrhs = r.nrhs && round % 5 == 0 ? draw(&seed, 0, 1) * 20 : r.nrhs;
        assert_works(r);
        if (tested_backend() && r.a.n && (r.nrhs || round % 2 == 0))
            assert_mentions(tile_last_run(), tested_backend()->prefix);
    }
}

/* Enough of them get a kernel of their own. */
TEST(many_solves_of_middling_order) {
    for (uint64_t seed = 150, round = 0; round < 10; round++) {
        exercise_recipe r = random_exercise(&seed, RUN_POTRS_BATCHED, round % 5 ? 37 : 70);
        r.count = 8 * r.a.n + 1;
        r.nrhs = draw(&seed, 1, 2);
        r.a.memory = r.b_memory = tested_backend() ? MEMORY_DEVICE : MEMORY_PAGEABLE;
        assert_works(r);
    }
}

/* More matrices than a grid has rows. Each is 2 x 2 of its own, and every thousandth is all ones.
 */
TEST(six_hundred_thousand_of_order_two) {
    enum { COUNT = 600000 };
    const memory_kind memory = tested_backend() ? MEMORY_DEVICE : MEMORY_PAGEABLE;
    exercise e = exercise_create((exercise_recipe){RUN_POTRF_BATCHED,
                                                   {ELEMENT_D, 2, .memory = memory},
                                                   .count = COUNT,
                                                   .info_memory = memory});
    double(*given)[4] = (void *)e.given.a.data, (*found)[4] = (void *)e.result.a.data;
    for (int i = 0; i < COUNT; i++) {
        given[i][0] = 1;
        given[i][1] = i % 1000 + 1;
        given[i][3] = given[i][1] * given[i][1] + (i % 1000 ? 4 : 0);
    }
    assert_int_equal(exercise_run(&e), 0);
    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += e.result.infos[i] != (i % 1000 ? 0 : 2) || found[i][1] != given[i][1] ||
                 (i % 1000 && found[i][3] != 2);
    assert_int_equal(wrong, 0);
    assert_true(exercise_kept_to_its_own(&e));
    exercise_destroy(&e);
}

TEST(each_matrix_has_its_own_info) {
    static const int64_t orders[] = {7, 16, 30, 50, 100};
    for (uint64_t seed = 200, round = 0; round < 20; round++) {
        exercise_recipe r = random_exercise(&seed, RUN_POTRF_BATCHED, orders[round % 5]);
        int last = (int)r.a.n - 1;
        r.count = 7;
        exercise e = exercise_create(r);
        set_entry(member_of_batch(e.given.a, 1), last - 1, last - 1, (number){-1, 0});
        set_entry(member_of_batch(e.given.a, 1), last, last, (number){-1, 0});
        set_entry(member_of_batch(e.given.a, 2), last, 2, (number){(double)NAN, 0});
        set_entry(member_of_batch(e.given.a, 4), 0, 0, (number){0, 0});
        set_entry(member_of_batch(e.given.a, 5), 3, 3, (number){(double)INFINITY, 0});
        set_entry(member_of_batch(e.given.a, 6), 1, 1,
                  (number){view_real(member_of_batch(e.given.a, 6), 1, 1), 3});
        assert_int_equal(exercise_run(&e), 0);
        const int expected[] = {0, last, last + 1, 0, 1, 0, 0};
        assert_memory_equal(e.result.infos, expected, sizeof expected);
        for (int i = 0; i < 7; i++) {
            range good = {0, i == 5 ? 3 : expected[i] ? expected[i] - 1 : r.a.n};
            assert_true(factor_ratio(view_part(member_of_batch(e.matrix, i), good, good),
                                     view_part(member_of_batch(e.result.a, i), good, good),
                                     ONE_PROBE) < PASSING_RATIO);
        }
        assert_true(exercise_kept_to_its_own(&e));
        exercise_destroy(&e);
    }
}

TEST(a_host_batch_goes_through_little_memory) {
    if (!tested_backend())
        skip();
    for (uint64_t seed = 300, round = 0; round < 8; round++) {
        exercise_recipe r = random_exercise(&seed, batch_for(round), round < 6 ? 12 : 150);
        r.a.memory = r.b_memory = r.info_memory = r.list_memory = MEMORY_PAGEABLE;
        r.count = round < 6 ? 700 : 3;
        set("TILE_DEVICE_MEMORY", "256K");
        assert_works(r);
    }
    assert_true(count_of(TILE_COUNT_BYTES_HELD_AT_MOST, 0) <= 256 << 10);
    assert_true(count_of(TILE_COUNT_BYTES_LOADED, tile_device_count(NULL) - 1) > 0);
}

TEST(strides_may_repeat_a_factor_or_interleave_matrices) {
    double stacked[] = {4, 2, 9, 3, 0, 5, 0, 2}, b[] = {6, 7, 12, 14};
    int infos[2];
    assert_int_equal(tile_potrf_strided_batched(TILE_COL_MAJOR, 'L', 2, stacked, 4, 2, infos, 2),
                     0);
    assert_memory_equal(stacked, ((double[]){2, 1, 3, 1, 0, 2, 0, 1}), sizeof stacked);
    assert_int_equal(
        tile_potrs_strided_batched(TILE_COL_MAJOR, 'L', 2, 1, stacked, 4, 0, b, 2, 2, 2), 0);
    assert_memory_equal(b, ((double[]){1, 1, 2, 2}), sizeof b);
}

TEST(bad_arguments_are_named) {
    double a[8] = {4, 2, 2, 5, 4, 2, 2, 5}, *list[] = {a, NULL};
    int infos[2];
    assert_int_equal(tile_potrf_batched(TILE_COL_MAJOR, 'L', 2, list, 2, infos, 2), -4);
    assert_mentions(tile_last_error(), "a[1] is NULL");
    assert_int_equal(tile_dpotrf_batched(TILE_COL_MAJOR, 'L', 2, NULL, 2, infos, 2), -4);
    assert_int_equal(tile_potrf_batched(TILE_COL_MAJOR, 'L', 2, list, 1, infos, 1), -5);
    assert_int_equal(tile_potrf_batched(TILE_COL_MAJOR, 'L', 2, list, 2, NULL, 1), -6);
    assert_int_equal(tile_potrf_batched(TILE_COL_MAJOR, 'L', 2, list, 2, infos, -1), -7);
    assert_int_equal(tile_potrf_strided_batched(TILE_COL_MAJOR, 'L', 2, a, 2, 3, infos, 2), -6);
    assert_mentions(tile_last_error(), "overlap");
    assert_int_equal(tile_potrf_strided_batched(TILE_COL_MAJOR, 'L', 2, a, 2, INT64_MAX, infos, 2),
                     -6);
    assert_int_equal(tile_potrs_strided_batched(TILE_COL_MAJOR, 'L', 2, 1, a, 2, 4, a, 2, 1, 2),
                     -10);
    assert_int_equal(tile_potrs_strided_batched(TILE_COL_MAJOR, 'L', 2, 1, a, 2, 4, a, 2, 2, -1),
                     -11);
    assert_int_equal(tile_dpotrf_batched(TILE_COL_MAJOR, 'L', 2, NULL, 2, NULL, 0), 0);
    assert_true(a[0] == 4);
    if (!tested_backend())
        return;
    exercise e = exercise_create((exercise_recipe){
        RUN_POTRS_BATCHED, {ELEMENT_D, 4, .memory = MEMORY_DEVICE}, 1, .count = 2});
    assert_int_equal(exercise_run(&e), -8);
    assert_mentions(tile_last_error(), "both on one device");
    exercise_destroy(&e);
}
