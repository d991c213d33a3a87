/* What a rank with devices plans for itself. See on_grid.h for the usage. */
#include "on_grid.h"

#include <string.h>

/* One rank runs the distributed algorithm only if a transport is named. */
static void require_devices_on_a_grid(void) {
    require_devices();
    if (ranks == 1)
        set("TILE_TRANSPORT", "mpi");
}

static int64_t most_held(void) {
    int64_t most = 0;
    for (int d = 0; d < MAX_DEVICES; d++)
        most = max64(most, tile_context_count(NULL, TILE_COUNT_BYTES_HELD, d));
    return most;
}

/* The cap falls until each rank streams. Some hold their arrays on the device, and some do not. */
GRID_TEST_IN_ROUNDS(a_share_that_does_not_fit_is_streamed, 4, 600) {
    require_devices_on_a_grid();
    set("TILE_NB", "8");
    set("TILE_FALLBACK", "0");
    recipe r = random_recipe(seed, round % 2 ? "potri" : "posv", 288);
    r.type = round < 2 ? ELEMENT_C : ELEMENT_D;
    r.upper = round == 1 || round == 2;
    r.memory = (rank + round / 2) % 2 ? MEMORY_DEVICE : MEMORY_PAGEABLE;
    r.k = r.k > 0;
    assert_int_equal(tile_context_release(NULL), 0);
    /* It starts with room for the panels and half the tiles. */
    const int64_t rows = r.n / places[0], cols = r.n / places[1];
    set_number("TILE_DEVICE_MEMORY",
               (rows * cols / 4 + (round < 2 ? 50 : 72) * (rows + cols) + 4096) *
                   element_size(r.type));
    for (int streamed = 0, everywhere = 0; !everywhere;) {
        assert_works_on_grid(r, round < 2 ? 4 : 18, 1);
        assert_null(strstr(tile_last_run(), "host"));
        streamed = strstr(tile_last_run(), "out of core") != NULL;
        if (!streamed)
            set_number("TILE_DEVICE_MEMORY", most_held() * 7 / 8);
        MPI_Allreduce(&streamed, &everywhere, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    }
}

/* The last rank stays native, and each must still be as exact as LAPACK. */
GRID_TEST_IN_ROUNDS(updates_are_emulated_on_the_ranks_that_ask, 4, 700) {
    require_devices_on_a_grid();
    const bool asks = ranks == 1 || rank < ranks - 1;
    set("TILE_MATH", asks ? "emulated-always" : "native");
    set("TILE_NB", "16");
    recipe r = random_recipe(seed, "potrf", 135);
    r.type = round % 2 ? ELEMENT_S : ELEMENT_D;
    r.upper = round / 2;
    assert_works_on_grid(r, round ? 4 << round : 1, 1);
    assert_mentions(tile_last_run(), asks ? "math=emulated" : "math=native");

    /* A row that is far too long for its scale must not wrap into a good pivot. */
    fixture f = grid_fixture(r);
    set_given(&f, 100, 3, 1e6 * view_real(f.given.a, 100, 100));
    assert_int_equal(run_on_grid(&f, 4, 1), 101);
}

/* One huge diagonal entry makes the guard refuse, on the ranks that have its row or column. */
GRID_TEST_IN_ROUNDS(each_rank_guards_its_own_entries, 8, 800) {
    require_devices_on_a_grid();
    set("TILE_MATH", "auto-always");
    set("TILE_NB", "32");
    recipe r = random_recipe(seed, "potrf", 200);
    r.type = (element)(round % 4);
    r.kind = MATERN8;
    fixture f = grid_fixture(r);
    couple_rows(&f);
    if (round >= 4)
        set_given(&f, 199, 199, 1e30);
    assert_int_equal(run_on_grid(&f, 4 << round % 3, 1), 0);
    assert_true(verdict_of(&f).entrywise <= (double)r.n + 1);
    const double *shares = tile_last_report()->shares;
    int allowed = shares[TILE_FP16_PAIRS] + shares[TILE_INT8] > 0;
    MPI_Allreduce(MPI_IN_PLACE, &allowed, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    assert_int_equal(allowed, round < 4);
}

/* Wide block columns are updated in parts. */
GRID_TEST(wide_panels_make_several_groups) {
    require_devices_on_a_grid();
    set("TILE_NB", "640");
    assert_works_on_grid((recipe){"potrf", ELEMENT_S, 1400, .kind = MATERN}, 32, 1);
}

/* Enough ranks pass it on in strips, of which the last here is short or empty. */
GRID_TEST_IN_ROUNDS(the_diagonal_block_reaches_every_rank, 4, 900) {
    set("TILE_NB", "72");
    recipe r = random_recipe(seed, round % 2 ? "potri" : "potrf", 180);
    r.upper = round / 2;
    assert_works_on_grid(r, 8, 1);
}

GRID_TEST(small_blocks_take_no_more_launches) {
    require_simulated_devices();
    int64_t launches[2];
    set("TILE_NB", "48");
    for (int i = 0; i < 2; i++) {
        assert_works_on_grid((recipe){"potrf", ELEMENT_S, .n = 240}, i ? 1 : 4, 1);
        launches[i] = observed().launches;
    }
    assert_in_range(launches[1], 1, launches[0] * 11 / 10);
}

int main(int argc, char **argv) {
    start_grid(argc, argv);
    return end_grid(run_suite());
}
