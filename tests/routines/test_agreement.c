/* Every routine of the table passes its checks, in random forms and at the sizes where code paths
 * change. A form is a precision, layout, triangle, padding, memory and set of options. */
#include "fixture.h"

static void assert_works_where_asked(recipe r) {
    const int64_t on_host = count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST);
    assert_works(r);
    if (tested_backend() && !routine_named(r.routine)->stays_on_host)
        assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), on_host);
}

static void draw_tile_size(uint64_t *seed, int64_t least, int64_t most) {
    if (draw(seed, 0, 3))
        set_number("TILE_NB", draw(seed, least, most));
    else
        set("TILE_NB", "auto");
}

TEST_IN_ROUNDS(at_random_sizes, 32 * routine_count(), 1) {
    draw_tile_size(seed, 7, 33);
    recipe r = random_recipe(seed, in_turn(round), draw(seed, 1, 90));
    r.k = draw(seed, 1, draw(seed, 0, 4) ? 20 : r.count ? 40 : 140);
    assert_works_where_asked(r);
}

/* Batches have the most kernels to choose from, so they get more forms. */
TEST(at_orders_around_powers_of_two) {
    static const int64_t orders[] = {1,  2,  3,  5,  8,  9,  16,  17,  31,  32,
                                     33, 47, 64, 65, 70, 97, 100, 128, 130, 150};
    uint64_t seed = 2000;
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
        for (int turn = 0; turn < routine_count(); turn++)
            for (int form = 0; form < (routine_at(turn)->batching ? 4 : 1); form++) {
                draw_tile_size(&seed, 3 + orders[i] / 20, 70);
                assert_works_where_asked(random_recipe(&seed, in_turn(turn), orders[i]));
            }
}

/* The GPU's kernels have bands of 64 rows, and forms for 1, 16 and 64 columns. A mixed solve is
 * left out: LAPACK's stopping test allows a residual of sqrt(n) u, which at this order can make a
 * ratio over 30 by chance. */
TEST_IN_ROUNDS(at_widths_around_those_of_the_kernels, 6 * routine_count(), 4000) {
    static const int64_t widths[] = {1, 2, 16, 17, 64, 65};
    recipe r = random_recipe(seed, in_turn(round), 191 + round % 5);
    r.k = widths[round / routine_count()];
    r.count = min64(r.count, 2);
    if (!routine_named(r.routine)->refines)
        assert_works_where_asked(r);
}

/* With no right-hand side, posv still factors. */
TEST(on_empty_problems) {
    static const int64_t shapes[][2] = {{20, 0}, {0, 3}, {0, 0}};
    uint64_t seed = 6000;
    for (int round = 0; round < 9 * routine_count(); round++) {
        const int64_t *shape = shapes[round / routine_count() % 3];
        recipe r = random_recipe(&seed, in_turn(round), shape[0]);
        r.k = shape[1];
        assert_works(r);
    }
    assert_int_equal(tile_dpotrf(TILE_COL_MAJOR, 'L', 0, NULL, 1), 0);
    assert_int_equal(tile_dpotrs(TILE_COL_MAJOR, 'L', 1, 0, &(double){1}, 1, NULL, 1), 0);
}

/* The forms for a tile_matrix have no alpha or diag. The last rounds leave the devices no room, so
 * the matrix is kept on the host. */
TEST_IN_ROUNDS(through_a_tile_matrix, 10 * routine_count(), 8000) {
    const int lap = round / routine_count();
    recipe r = random_recipe(seed, in_turn(round), lap ? draw(seed, 60, 170) : 0);
    r.k = draw(seed, 1, lap % 2 ? 70 : 16);
    r.varied = !r.side;
    r.resident = true;
    set("TILE_NB", lap % 3 ? "24" : "auto");
    set("TILE_DEVICE_MEMORY", lap < 8 ? "auto" : "40K");
    if (routine_named(r.routine)->on_matrix)
        assert_works(r);
}

/* With more than 16 tiles to a side, a strip is wider than a tile. */
TEST_IN_ROUNDS(through_a_tile_matrix_of_wide_strips, 2 * routine_count(), 9000) {
    recipe r = random_recipe(seed, in_turn(round), draw(seed, 260, 300));
    r.k = draw(seed, 1, 70);
    r.varied = !r.side;
    r.resident = true;
    set("TILE_NB", "16");
    set("TILE_MATH", round < routine_count() ? "native" : "emulated-always");
    if (routine_named(r.routine)->on_matrix)
        assert_works(r);
}

TEST_IN_ROUNDS(in_a_queue, 8 * routine_count(), 10000) {
    require_devices();
    const int lap = round / routine_count();
    recipe r = in_queue(random_recipe(seed, in_turn(round), lap ? draw(seed, 5, 110) : 0));
    r.k = lap == 1 ? 0 : draw(seed, 1, r.count ? 40 : 70);
    set("TILE_NB", lap % 2 ? "auto" : "24");
    if (routine_named(r.routine)->async)
        assert_works_where_asked(r);
}
