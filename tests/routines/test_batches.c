/* What is special to batches: an info for each matrix, mixed sizes, strides, and huge counts. */
#include "fixture.h"

/* Enough of them get a kernel of their own. */
TEST_IN_ROUNDS(many_solves_of_middling_order, 10, 150) {
    recipe r = random_recipe(seed, "potrs-batched", round % 5 ? 37 : 70);
    r.count = 8 * r.n + 1;
    r.k = draw(seed, 1, 2);
    assert_works(in_memory(r, device_memory()));
}

/* More matrices than a grid has rows. Each is 2 x 2 of its own, and every thousandth is all ones.
 */
TEST(six_hundred_thousand_of_order_two) {
    enum { COUNT = 600000 };
    const memory_kind memory = device_memory();
    fixture f = fixture_create((recipe){"potrf-batched", ELEMENT_D, 2, .memory = memory,
                                        .count = COUNT, .x_memory = memory});
    double(*given)[4] = (void *)f.given.a.data, (*found)[4] = (void *)f.result.a.data;
    for (int i = 0; i < COUNT; i++) {
        given[i][0] = 1;
        given[i][1] = i % 1000 + 1;
        given[i][3] = given[i][1] * given[i][1] + (i % 1000 ? 4 : 0);
    }
    assert_int_equal(fixture_run(&f), 0);
    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += ints_of(&f)[i] != (i % 1000 ? 0 : 2) || found[i][1] != given[i][1] ||
                 (i % 1000 && found[i][3] != 2);
    assert_int_equal(wrong, 0);
    assert_true(kept_to_its_own(&f));
}

TEST_IN_ROUNDS(each_matrix_has_its_own_info, 20, 200) {
    static const int64_t orders[] = {7, 16, 30, 50, 100};
    recipe r = random_recipe(seed, "potrf-batched", orders[round % 5]);
    int last = (int)r.n - 1;
    r.count = 7;
    fixture f = fixture_create(r);
    set_entry(member_of(&f.given, 1).a, last - 1, last - 1, (number){-1, 0});
    set_entry(member_of(&f.given, 1).a, last, last, (number){-1, 0});
    set_entry(member_of(&f.given, 2).a, last, 2, (number){(double)NAN, 0});
    set_entry(member_of(&f.given, 4).a, 0, 0, (number){0, 0});
    set_entry(member_of(&f.given, 5).a, 3, 3, (number){(double)INFINITY, 0});
    set_entry(member_of(&f.given, 6).a, 1, 1,
              (number){view_real(member_of(&f.given, 6).a, 1, 1), 3});
    assert_int_equal(fixture_run(&f), 0);
    const int expected[] = {0, last, last + 1, 0, 1, 0, 0};
    assert_memory_equal(ints_of(&f), expected, sizeof expected);
    for (int i = 0; i < 7; i++) {
        range good = {0, i == 5 ? 3 : expected[i] ? expected[i] - 1 : r.n};
        assert_true(factor_ratio(view_part(member_of(&f.given, i).original, good, good),
                                 view_part(member_of(&f.result, i).a, good, good),
                                 ONE_PROBE) < PASSING_RATIO);
    }
    assert_true(kept_to_its_own(&f));
}

TEST_IN_ROUNDS(each_of_mixed_size_has_its_own_info, 12, 6) {
    static const int64_t orders[] = {2, 70, 0, 140, 33, 9};
    static const int bad[] = {2, 41, 0, 135, 0, 1};
    recipe r = random_recipe(seed, "potrf-vbatched", 140);
    r.count = 6;
    r.orders = orders;
    fixture f = fixture_create(round % 3 == 0 && tested_backend() ? in_queue(r) : r);
    for (int i = 0; i < r.count; i++)
        if (bad[i])
            set_entry(member_of(&f.given, i).a, bad[i] - 1, i % 2 ? 0 : bad[i] - 1,
                      (number){i % 2 ? (double)NAN : 0, 0});
    assert_int_equal(fixture_run(&f), 0);
    assert_memory_equal(ints_of(&f), bad, sizeof bad);
}

TEST_IN_ROUNDS(a_singular_factor_stays_and_the_others_are_inverted, 48, 2) {
    static const int64_t orders[] = {1, 5, 8, 9, 16, 17, 32, 33, 47, 65, 100, 130};
    recipe r = random_recipe(seed, "potri-batched", orders[round % 12]);
    const int64_t zero = draw(seed, 0, r.n - 1);
    r.count = draw(seed, 3, 6);
    fixture f = fixture_create(round % 5 == 0 && tested_backend() ? in_queue(r) : r);
    set_entry(member_of(&f.given, 2).a, zero, zero, (number){0, 0});
    set_entry(member_of(&f.given, 2).a, r.n - 1, r.n - 1, (number){0, 0});
    assert_int_equal(fixture_run(&f), 0);
    for (int i = 0; i < r.count; i++) {
        const routine_call given = member_of(&f.given, i), result = member_of(&f.result, i);
        assert_int_equal(ints_of(&f)[i], i == 2 ? zero + 1 : 0);
        assert_true(i == 2 ? same_bits(&given, &result, A)
                           : equation_error_of(&given, &result) <= 1);
    }
    assert_true(kept_to_its_own(&f));
}

/* On a device it goes by the plain routine, and from the host it may not fit a chunk. */
TEST_IN_ROUNDS(one_may_be_far_larger_than_the_rest, 12, 5) {
    recipe r = random_recipe(seed, among("potrf-vbatched potrs-vbatched", round), 530);
    r.orders = (int64_t[]){3, 530, 0, 40};
    r.count = 4;
    r.k = 2;
    set("TILE_DEVICE_MEMORY", round / 2 % 2 ? "2M" : "auto");
    assert_works(round % 4 < 2 && r.memory == MEMORY_DEVICE ? in_queue(r) : r);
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

TEST(strided_forms) {
    double l[] = {2, 1, 7, 2, 1, 1, 7, 1}, b[] = {2, 3, 4, 6}, logdets[2];
    int infos[2];
    assert_false(tile_logdet_strided_batched(TILE_COL_MAJOR, 'L', 2, l, 2, 4, logdets, 2));
    assert_true(fabs(logdets[0] - log(16)) < 1e-15 && logdets[1] == 0);
    assert_false(tile_trsm_strided_batched(TILE_COL_MAJOR, 'L', 'L', 'N', 'N', 2, 1, 3, l, 2, 0, b,
                                           2, 2, 2));
    assert_memory_equal(b, ((double[]){3, 3, 6, 6}), sizeof b);
    assert_false(tile_potri_strided_batched(TILE_COL_MAJOR, 'L', 2, l, 2, 4, infos, 2));
    assert_memory_equal(l, ((double[]){5.0 / 16, -0.125, 7, 0.25, 2, -1, 7, 1}), sizeof l);
}
