/* Problems that are large or wide enough for other methods than the small ones get. */
#include "core/tuning.h"
#include "fixture.h"

static void assert_works_with(uint64_t *seed, const char *name, int64_t n, int64_t k) {
    recipe r = random_recipe(seed, name, n);
    r.k = k;
    assert_works(r);
}

TEST_IN_ROUNDS(factors, 4, 3000) {
    recipe r = random_recipe(seed, "potrf", round == 1 ? 2100 : draw(seed, 600, 1300));
    r.type = (element)round;
    assert_works(r);
    assert_ran_where_asked();
}

TEST_IN_ROUNDS(inverses, 6, 100) {
    assert_works_with(seed, among("trtri lauum potri", round), 601 + 97 * round, 0);
}

TEST_IN_ROUNDS(tall_and_wide_solves, 8, 200) {
    static const int64_t shapes[][2] = {{1300, 1}, {1100, 70}, {600, 2100}, {3, 5000}};
    assert_works_with(seed, round < 4 ? "potrs" : "posv", shapes[round % 4][0],
                      shapes[round % 4][1]);
}

TEST(the_forward_solve_follows_a_factor_that_loads_in_steps) {
    require_devices();
    assert_works((recipe){"potrs", ELEMENT_D, LOADING_STEP + 40, .kind = DOMINANT, .k = 3});
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
}

TEST_IN_ROUNDS(a_triangular_solve_looks_ahead_from_16_tiles_on, 12, 7) {
    set("TILE_NB", "8");
    recipe r = random_recipe(seed, among("trtrs trsm", round), 128 + 7 * round);
    r.k = 33 + round;
    assert_works(in_memory(r, device_memory()));
}

/* It changes its kernel with the order and the depth. */
TEST_IN_ROUNDS(deep_and_large_gram_matrices, (is_on_gpu() ? 24 : 3), 7) {
    static const int64_t shapes[][2] = {{130, 20}, {130, 21}, {70, 513}, {1537, 3}};
    assert_works_with(seed, "syrk", shapes[round % 4][0], shapes[round % 4][1]);
}

/* Only a GPU has the time for these. Batches have large cases in test_batches.c. */
TEST(every_routine_that_has_an_equation) {
    static const int64_t widths[] = {1, 17, 2, 64, 16, 65};
    if (!is_on_gpu())
        skip();
    uint64_t seed = 2;
    for (int turn = 0; turn < routine_count(); turn++)
        if (routine_at(turn)->equation && !routine_at(turn)->batching &&
            !routine_at(turn)->stays_on_host)
            assert_works_with(&seed, in_turn(turn), 1100, widths[turn % 6]);
    assert_ran_where_asked();
}
