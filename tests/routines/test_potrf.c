/* potrf in every variant around the edges of its tiles, and its promise to repeat every bit. */
#include "fixture.h"

TEST(every_variant_around_tile_edges) {
    static const int64_t orders[] = {1, 2, 15, 16, 17, 31, 32, 33, 63, 64, 65, 81};
    uint64_t seed = 1;
    set("TILE_NB", "16");
    for (int variant = 0; variant < 16; variant++)
        for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
            recipe r = random_recipe(&seed, "potrf", orders[i]);
            r.type = (element)(variant / 4);
            r.upper = variant & 1;
            r.row_layout = variant & 2;
            assert_works(r);
        }
    assert_ran_where_asked();
}

/* The CUDA kernels cut a tile further, at multiples of 8, 32 and 64. */
TEST(every_variant_with_default_tiles) {
    static const int64_t orders[] = {7, 9, 33, 63, 64, 65, 127, 128, 129, 200};
    uint64_t seed = 1000;
    for (int variant = 0; variant < 8; variant++)
        for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
            recipe r = random_recipe(&seed, "potrf", orders[i]);
            r.type = (element)(variant / 2);
            r.upper = r.row_layout != (variant & 1);
            assert_works(r);
        }
    assert_ran_where_asked();
}

TEST_IN_ROUNDS(random_orders_and_tile_sizes, 60, 2000) {
    int64_t nb = round % 3 ? draw(seed, 5, 140) : draw(seed, 1, 4);
    set_number("TILE_NB", nb);
    assert_works(random_recipe(seed, "potrf", draw(seed, 1, min64(300, 15 * nb))));
    assert_ran_where_asked();
}

TEST(every_synchronization_policy) {
    static const char *const policies[] = {"spin", "yield", "block", "auto"};
    set("TILE_NB", "50");
    for (uint64_t seed = 7000, i = 0; i < 8; i++) {
        set("TILE_SYNC", policies[i % 4]);
        assert_works(random_recipe(&seed, "potrf", 170));
    }
    assert_ran_where_asked();
}

TEST_IN_ROUNDS(the_same_bits_every_time, 6, 5000) {
    set("TILE_NB", "32");
    const recipe r = random_recipe(seed, "potrf", 400);
    set("TILE_DEVICE_MEMORY", round % 2 ? "700K" : "auto");
    set("TILE_MATH", math_in_turn(round));
    fixture first = fixture_create(r), again = fixture_create(r);
    assert_int_equal(fixture_run(&first), 0);
    for (int repeat = 0; repeat < 2; repeat++) {
        assert_int_equal(fixture_run(&again), 0);
        assert_true(same_bits(&first.result, &again.result, A));
        assert_int_equal(tile_context_release(NULL), 0);
    }
}
