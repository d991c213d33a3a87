/* Shapes on both sides of each choice between the GPU's kernels, and at their tiles' edges. */
#include "fixture.h"

#include <math.h>

typedef struct {
    int64_t n, nrhs, count;
} shape;

static recipe recipe_for(const char *name, shape s, int form) {
    return in_form((recipe){name, .n = s.n, .k = s.nrhs, .count = s.count}, form);
}

static void assert_every_form(const char *name, shape s) {
    for (int form = 0; form < FORMS; form++)
        assert_works(recipe_for(name, s, form));
}

TEST(factors_end_anywhere_in_a_tile) {
    static const int64_t orders[] = {16, 17, 33, 49, 64, 65, 97, 113, 192, 201};
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
        assert_every_form("potrf-batched", (shape){orders[i], 0, 2});
}

/* Later tiles run ahead of the one that fails, and have bad pivots of their own. */
TEST(one_launch_finds_the_first_bad_pivot) {
    static const int64_t pivots[] = {0, 7, 31, 32, 63, 64, 71, 127, 128, 320, 447};
    for (int round = 0; round < 4 * (int)(sizeof pivots / sizeof *pivots); round++) {
        const int64_t bad = pivots[round / 4];
        fixture f = fixture_create(recipe_for("potrf", (shape){450, 0, 1}, round % FORMS));
        for (int64_t i = bad; i < f.given.n; i += 1 + round % 3 * 32)
            set_given(&f, i, i, round % 5 ? -1 : (double)NAN);
        assert_int_equal(fixture_run(&f), bad + 1);
        assert_leading_factor(&f, bad);
        release_all();
    }
}

TEST(one_launch_takes_the_columns_of_a_large_matrix_in_groups) {
    for (int upper = 0; upper < 2; upper++)
        assert_works((recipe){"potrf", ELEMENT_D, 4700 + 64 * upper, .upper = upper, .kind = MATERN,
                              .memory = MEMORY_DEVICE});
}

TEST(one_launch_splits_floats_for_a_refined_solve) {
    assert_in_range(assert_works(recipe_for("mixed", (shape){3100, 1, 1}, ELEMENT_D)), 1, 4);
}

/* A Wishart matrix's pivots are long sums of squares, which the tensor cores would round down. */
TEST(emulated_single_precision_panels_lose_no_bits) {
    set("TILE_MATH", "emulated-always");
    set("TILE_NB", "1024");
    for (int upper = 0; upper < 2; upper++) {
        fixture f =
            fixture_create((recipe){"potrf", ELEMENT_S, 2100, .upper = upper, .kind = WISHART});
        assert_int_equal(fixture_run(&f), 0);
        assert_mentions(tile_last_run(), "math=emulated");
        assert_in_range(ceil(verdict_of(&f).error), 1, 16);
        release_all();
    }
}

TEST(a_thousand_matrices_take_a_warp_or_a_block_each) {
    enum { COUNT = 1000, EVERY = 37 };
    for (int form = ELEMENT_D; form < 8; form += 2) {
        const int order = form < 4 ? 65 : 97; /* the second is by tiles, in double */
        fixture f = fixture_create(recipe_for("potrf-batched", (shape){order, 0, COUNT}, form));
        for (int i = 0; i < order; i++) {
            set_entry(member_of(&f.given, i).a, i, i, (number){-1, 0});
            set_entry(member_of(&f.given, i).a, order - 1, order - 1, (number){-1, 0});
        }
        assert_int_equal(fixture_run(&f), 0);
        for (int i = 0; i < COUNT; i++)
            assert_int_equal(ints_of(&f)[i], i < order ? i + 1 : 0);
        for (int i = COUNT - 1; i >= order; i -= EVERY)
            assert_true(factor_ratio(member_of(&f.given, i).original, member_of(&f.result, i).a,
                                     ONE_PROBE) < PASSING_RATIO);
        assert_true(kept_to_its_own(&f));
        release_all();
    }
}

TEST(solves_of_every_width) {
    static const shape shapes[] = {{129, 1, 1},   {129, 4, 1},   {129, 5, 1},   {129, 9, 1},
                                   {97, 65, 1},   {97, 257, 1},  {97, 2049, 1}, {33, 2049, 1},
                                   {32, 2049, 1}, {19, 2070, 1}, {1, 2049, 1}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        assert_every_form("potrs", shapes[i]);
}

TEST(batched_solves_of_every_width) {
    static const shape shapes[] = {{4, 17, 70},  {16, 100, 5}, {32, 24, 5},   {32, 25, 99},
                                   {33, 25, 9},  {65, 49, 20}, {130, 9, 140}, {33, 12, 90},
                                   {33, 13, 90}, {130, 2, 3},  {70, 40, 20},  {17, 16, 9},
                                   {31, 17, 9},  {17, 65, 9},  {3, 33, 70}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        assert_every_form("potrs-batched", shapes[i]);
}

TEST(inverses_around_one_block) {
    static const int64_t orders[] = {1, 32, 33, 63, 64, 65, 129, 256, 257};
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        assert_every_form("trtri", (shape){orders[i], 0, 1});
        assert_every_form("lauum", (shape){orders[i], 0, 1});
    }
}

TEST(residuals_of_one_right_hand_side) {
    for (int form = ELEMENT_D; form < FORMS; form += 2) {
        assert_in_range(assert_works(recipe_for("mixed", (shape){256, 1, 1}, form)), 1, 6);
        assert_in_range(assert_works(recipe_for("mixed", (shape){600, 1, 1}, form)), 1, 6);
    }
    /* Its sums do not fit the scratch at once. */
    assert_in_range(assert_works(recipe_for("mixed", (shape){4100, 1, 1}, ELEMENT_Z)), 1, 6);
}

static void assert_gram_matrix(uint64_t *seed, element type, const int64_t n_and_k[2]) {
    recipe r = in_memory(random_recipe(seed, "syrk", n_and_k[0]), MEMORY_DEVICE);
    r.type = type;
    r.k = n_and_k[1];
    assert_works(r);
}

/* On Hopper these take clusters of 3, 4, 7 and 8 blocks, and the last slice is short. */
TEST_IN_ROUNDS(syrk_shares_the_columns_of_a_deep_factor, 48, 8) {
    static const int64_t shapes[][2] = {{450, 257}, {130, 300}, {70, 513}, {193, 1500}};
    assert_gram_matrix(seed, (element)(round / 4 % 4), shapes[round % 4]);
}

TEST_IN_ROUNDS(complex_syrk_of_moderate_depth_takes_small_squares, 18, 9) {
    static const int64_t shapes[][2] = {{257, 21}, {449, 81}, {288, 160}};
    assert_gram_matrix(seed, ELEMENT_C, shapes[round % 3]);
}
