/* Where the work and the data go: out of core under a cap on device memory, over several devices,
 * and to the host where a device would be slower or has no room. */
#include "fixture.h"

static int64_t devices(void) {
    return tile_device_count(NULL);
}

/* The cap is in entries of the recipe's precision. */
static void assert_streams(recipe r, int64_t cap) {
    set("TILE_FALLBACK", "0");
    set_number("TILE_DEVICE_MEMORY", cap * element_size(r.type));
    assert_works(r);
    if (!is_among(r.routine, "extend lansy") && !strstr(tile_last_run(), "devices=none"))
        assert_mentions(tile_last_run(), "out of core");
    assert_ran_where_asked();
}

/* Those that are left out have tests of their own, but for pstrf, which needs one device to hold
 * its matrix, and logdet, which stays on the host. */
TEST_IN_ROUNDS(every_routine_streams_what_does_not_fit, 3 * routine_count(), 4) {
    require_devices();
    set("TILE_NB", "16");
    recipe r = random_recipe(seed, in_turn(round), 260);
    r.k = r.trans ? 270 : 5;
    if (!r.count &&
        !is_among(r.routine,
                  "potrf potrs posv mixed trtri lauum potri pstrf pstrf-low-rank logdet"))
        assert_streams(in_memory(r, round % 5 ? MEMORY_PAGEABLE : MEMORY_PINNED),
                       260 * (130 / devices() + 20));
}

TEST_IN_ROUNDS(potrf_streams_within_its_cap, 12, 4000) {
    require_devices();
    recipe r = random_recipe(seed, "potrf", draw(seed, 400, 520));
    if (r.memory == MEMORY_DEVICE && devices() == 1)
        r.memory = MEMORY_PAGEABLE;
    int64_t cap = r.n * r.n * element_size(r.type) / devices() * draw(seed, 50, 90) / 100;
    int64_t reloaded = count_of(TILE_COUNT_BYTES_RELOADED, TILE_DEVICE_ALL);
    set_number("TILE_DEVICE_MEMORY", cap);
    set_number("TILE_NB", draw(seed, 16, 20));
    assert_works(r);
    assert_mentions(tile_last_run(), "out of core");
    assert_true(count_of(TILE_COUNT_BYTES_RELOADED, TILE_DEVICE_ALL) > reloaded);
    for (int d = 0; d < devices(); d++)
        assert_in_range(count_of(TILE_COUNT_BYTES_HELD, d), 1, cap);
    assert_ran_where_asked();
}

TEST_IN_ROUNDS(solves_stream_in_either_arithmetic, 12, 300) {
    require_devices();
    set("TILE_NB", "16");
    recipe r = random_recipe(seed, round % 2 ? "posv" : "potrs", 500);
    r.memory = round % 3 ? MEMORY_PAGEABLE : MEMORY_PINNED;
    r.k = round % 4 < 2 ? r.k : 150;
    set("TILE_MATH", round == 5 || round == 7 ? "emulated-always" : "native");
    assert_streams(r, (500 / devices() + 40) * 440);
}

TEST_IN_ROUNDS(inverses_stream_with_the_default_tiles, 18, 400) {
    require_devices();
    const recipe r = random_recipe(seed, among("trtri lauum potri", round), 250);
    assert_streams(in_memory(r, round % 2 ? MEMORY_PAGEABLE : MEMORY_PINNED),
                   r.n * (round % 4 < 2 ? 50 : 100));
}

TEST(a_host_batch_goes_through_little_memory) {
    require_devices();
    uint64_t seed = 300;
    set("TILE_DEVICE_MEMORY", "256K");
    for (int round = 0; round < 8; round++) {
        recipe r =
            random_recipe(&seed, among("potrf-batched potrs-batched", round), round < 6 ? 12 : 150);
        r.count = round < 6 ? 700 : 3;
        assert_works(in_memory(r, MEMORY_PAGEABLE));
    }
    assert_true(count_of(TILE_COUNT_BYTES_HELD_AT_MOST, 0) <= 256 << 10);
    assert_true(count_of(TILE_COUNT_BYTES_LOADED, (int)devices() - 1) > 0);
}

TEST(a_cap_too_small_for_any_tile_means_the_host) {
    require_devices();
    set("TILE_DEVICE_MEMORY", "100");
    assert_works((recipe){"potrf", ELEMENT_D, .n = 90});
    assert_mentions(tile_last_run(), "TILE_DEVICE_MEMORY");
    assert_works((recipe){"potrf", ELEMENT_C, 90, .upper = true, .memory = MEMORY_DEVICE});
    assert_works((recipe){"potrf", ELEMENT_S, 90, .memory = MEMORY_DEVICE});
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 3);
}

TEST_IN_ROUNDS(the_host_inverts_when_not_even_a_tile_fits, 9, 400) {
    require_devices();
    set("TILE_DEVICE_MEMORY", "4K");
    assert_works(random_recipe(seed, among("trtri lauum potri", round), 180));
    assert_mentions(tile_last_run(), "TILE_DEVICE_MEMORY");
}

TEST_IN_ROUNDS(wide_problems_use_every_device, 24, 5) {
    if (devices() < 2)
        skip();
    set("TILE_NB", "16");
    recipe r = random_recipe(seed, among("trsm trmm trtrs syrk adjoint sygst", round), 100);
    const int64_t before = count_of(TILE_COUNT_CALLS, (int)devices() - 1);
    r.k = 60;
    assert_works(r);
    if (!strstr(tile_last_run(), "devices=none"))
        assert_int_equal(count_of(TILE_COUNT_CALLS, (int)devices() - 1), before + 1);
}

TEST_IN_ROUNDS(inverses_pass_tiles_between_devices, 18, 450) {
    if (devices() < 2)
        skip();
    const int64_t received = count_of(TILE_COUNT_BYTES_RECEIVED, 1);
    set_number("TILE_NB", draw(seed, 7, 50));
    assert_works(random_recipe(seed, among("trtri lauum potri", round), draw(seed, 200, 260)));
    assert_true(count_of(TILE_COUNT_BYTES_RECEIVED, 1) > received);
}

TEST(posv_moves_the_matrix_once) {
    require_devices();
    set("TILE_NB", "32");
    recipe r = {"potrf", ELEMENT_D, 300, .kind = MATERN};
    assert_works(r);
    int64_t for_potrf = count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL);
    r.routine = "posv";
    r.k = 7;
    assert_works(r);
    assert_int_equal(count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL),
                     2 * for_potrf + r.k * r.n * 8);
}

TEST(a_solve_cheaper_than_its_copies_stays_on_the_host) {
    require_devices();
    set("TILE_MIN_N", "auto");
    assert_works((recipe){"potrs", ELEMENT_D, 300, .kind = MATERN, .k = 1});
    assert_mentions(tile_last_run(), "host because copying would take longer");
    assert_works((recipe){"potrs", ELEMENT_D, 1000, .kind = MATERN, .k = 500});
    assert_null(strstr(tile_last_run(), "host"));
}
