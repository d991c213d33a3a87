/* The routines of <tile_mpi.h>: results, infos and mistakes. See on_grid.h for the usage. */
#include "conditioning/compare.h"
#include "on_grid.h"

#include <stdlib.h>
#include <string.h>

/* Blocks run from single entries to more than the matrix, which leaves most ranks with nothing. */
GRID_TEST_IN_ROUNDS(every_routine_agrees_with_lapack, 93, 1) {
    static const int64_t orders[] = {0, 1, 7, 40, 67, 130, 200}, blocks[] = {1, 3, 16, 50, 1000};
    recipe r = random_recipe(seed, among("potrf potrs posv potri", round), orders[round % 7]);
    r.k = r.k && round % 3 == 0 ? 45 * draw(seed, 0, 1) : r.k;
    if (round % 9)
        set_number("TILE_NB", draw(seed, 8, 40));
    else
        set("TILE_NB", "auto");
    assert_works_on_grid(r, blocks[round % 5], draw(seed, 1, 9));
    if (tested_backend() && r.n && round % 4 == 0)
        assert_null(strstr(tile_last_run(), "host"));
}

GRID_TEST(small_blocks_make_wide_panels) {
    uint64_t seed = 100;
    for (int i = 0; i < 3; i++)
        assert_works_on_grid(random_recipe(&seed, among("potrf potrs posv", i), 1150), 64, 4);
    if (tested_backend() && ranks > 1)
        assert_mentions(tile_last_run(), "nb=1024");
}

/* So ill-conditioned a matrix would show any mixing of two ranks' versions of one entry. */
GRID_TEST(ranks_may_differ_in_devices_memory_and_settings) {
    set_number("TILE_NB", 20 + rank);
    if (rank == 1)
        set("TILE_DEVICE_MEMORY", "1K");
    for (uint64_t seed = 200, round = 0; round < 6; round++) {
        recipe r = random_recipe(&seed, round < 4 ? "posv" : "potri", 190);
        r.kind = GAUSSIAN;
        r.memory = rank == 0 ? device_memory() : MEMORY_PAGEABLE;
        r.b_memory = rank == 2 ? device_memory() : MEMORY_PAGEABLE;
        assert_works_on_grid(r, 8, 2);
        assert_int_equal(strstr(tile_last_run(), "devices=host") != NULL,
                         rank == 1 || !tested_backend());
    }
}

static int run_in_blocks_of_7(fixture *f) {
    return run_on_grid(f, 7, 2);
}

GRID_TEST_IN_ROUNDS(ill_conditioned_matrices_are_as_exact_as_in_lapack, 4 * HARD_KINDS, 0) {
    set("TILE_NB", "28");
    const recipe form = {.type = (element)(round % 4), .n = 100, .upper = round % 5 % 2};
    const hard_problem p = hard_problem_of((hard_kind)(round / 4), form, 4);
    for (const comparison *c = comparisons; c->routine; c++)
        if (is_among(c->routine, "potrf potrs posv potri"))
            assert_true(is_as_exact_as_peer(c, &p, run_in_blocks_of_7));
}

GRID_TEST_IN_ROUNDS(every_rank_gets_the_first_bad_pivot, 8, 300) {
    set("TILE_NB", "16");
    recipe r = random_recipe(seed, "posv", 100);
    fixture f = grid_fixture(r);
    set_given(&f, 40, round % 2 ? 40 : 7, round % 2 ? -1 : (double)NAN);
    set_given(&f, 90, 90, -1);
    assert_int_equal(run_on_grid(&f, 5, 3), 41);
    assert_leading_factor(&f, 40);
    assert_true(is_unchanged(&f, B) && kept_to_its_own(&f));
}

GRID_TEST(logdet_is_the_same_on_every_rank) {
    for (uint64_t seed = 400, round = 0; round < 12; round++) {
        recipe r = random_recipe(&seed, "potri", round ? 70 : 0);
        fixture f = grid_fixture(r);
        const int64_t nb = draw(&seed, 1, 9);
        long double sum = 0;
        for (int64_t i = 0; i < r.n; i++)
            sum += 2 * logl(view_real(f.given.a, i, i));
        share a = take_share(f.given.a, nb, nb, r.memory);
        double found = (double)NAN, largest = 0;
        assert_int_equal(FOR_TYPE(r.type, tile_p, logdet, grid, r.upper ? 'U' : 'L', r.n, nb,
                                  (void *)a.array.data, a.array.ld, &found),
                         0);
        return_share(&a, f.result.a);
        assert_true(is_unchanged(&f, A));
        assert_true(fabs(found - (double)sum) <= 1e-13 * (1 + fabs(found)));
        MPI_Allreduce(&found, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        assert_true(found == largest);
        release_all();
    }
    double one = 1;
    assert_int_equal(tile_pdlogdet(grid, 'L', 1, 1, &one, 1, rank == ranks - 1 ? NULL : &one), -7);
}

GRID_TEST_IN_ROUNDS(a_singular_factor_is_named_and_left_alone, 4, 500) {
    recipe r = random_recipe(seed, "potri", 50);
    fixture f = grid_fixture(r);
    set_given(&f, 22, 22, round % 2 ? -0.0 : 0);
    set_given(&f, 40, 40, 0);
    assert_error(run_on_grid(&f, 4, 1), 23, "singular");
    assert_true(is_unchanged(&f, A));
}

GRID_TEST(a_mistake_on_one_rank_is_an_error_on_all) {
    const bool guilty = rank == ranks - 1;
    double a[64] = {0}, b[8] = {0};
    assert_error(tile_pdpotrf(grid, 'L', 8, 1, a, guilty ? 1 : 8), -6, "lda is 1");
    assert_int_equal(tile_pdpotrf(grid, 'L', 8, guilty ? 0 : 1, a, 8), -4);
    assert_int_equal(tile_pdposv(grid, 'L', 8, 4, 1, 1, a, 8, guilty ? NULL : b, 8), -9);
    assert_int_equal(tile_pdpotrf(NULL, 'L', 8, 1, a, 8), -1);
    tile_grid *other = grid;
    assert_int_equal(tile_grid_create(&other, MPI_COMM_WORLD, places[0], places[1],
                                      guilty ? -1 : place[0], place[1]),
                     -5);
    assert_null(other);
    assert_int_equal(tile_grid_create(&other, MPI_COMM_WORLD, 7, 1, rank, 0), -4);
    assert_int_equal(tile_grid_create(&other, MPI_COMM_NULL, 1, 1, 0, 0), -2);
    if (ranks == 1)
        return;
    assert_error(tile_pdpotrf(grid, 'L', guilty ? 7 : 8, 1, a, 8), -3,
                 "n is not the same on every rank");
    assert_int_equal(tile_pdpotrf(grid, guilty ? 'U' : 'L', 8, 1, a, 8), -2);
    assert_int_equal(guilty ? tile_pdpotrs(grid, 'L', 8, 1, 1, 1, a, 8, b, 8)
                            : tile_pdpotrf(grid, 'L', 8, 1, a, 8),
                     TILE_ERROR_STATE);
    assert_int_equal(tile_grid_create(&other, MPI_COMM_WORLD, ranks, 1, guilty ? 0 : rank, 0), -5);
}

GRID_TEST(lack_of_memory_on_one_rank_is_an_error_on_all) {
    if (!tested_backend() || ranks == 1)
        skip();
    recipe r = {"potrf", ELEMENT_D, 100, .memory = MEMORY_DEVICE};
    fixture f = grid_fixture(r);
    if (rank == 1)
        set("TILE_DEVICE_MEMORY", "1K");
    assert_error(run_on_grid(&f, 8, 1), TILE_ERROR_MEMORY, "TILE_DEVICE_MEMORY");
    assert_true(is_unchanged(&f, A));
}

/* Under a cap that is too small, and with a simulated device that does not start. */
GRID_TEST(one_rank_can_forbid_the_host_for_all) {
    const bool guilty = rank == ranks - 1;
    set("TILE_FALLBACK", guilty ? "0" : "1");
    for (int i = 0; i < 3; i++) {
        recipe r = {among("potrf potrs posv", i), ELEMENT_D, 100, 3, .kind = MATERN};
        assert_works_on_grid(r, 8, 1);
        fixture f = grid_fixture(r);
        for (int cause = 0; tested_backend() && cause <= is_simulated(); cause++) {
            assert_int_equal(tile_context_release(NULL), 0);
            set("TILE_DEVICE_MEMORY", guilty && !cause ? "1K" : "auto");
            watch((mischief){
                .delay_seed = 1, .fail_at = guilty && cause, .failure = FAIL_FROM_THEN_ON});
            assert_error(run_on_grid(&f, 8, 1), cause ? TILE_ERROR_DEVICE : TILE_ERROR_MEMORY,
                         cause ? "injected failure" : "TILE_DEVICE_MEMORY");
            assert_mentions(tile_last_error(), "TILE_FALLBACK");
            assert_true(is_unchanged(&f, A) && is_unchanged(&f, B));
        }
        watch((mischief){.delay_seed = 1});
        set("TILE_DEVICE_MEMORY", "auto");
        release_all();
    }
}

/* A receive from anyone with any tag is pending throughout, and a collective of the caller's too.
 */
GRID_TEST(messages_of_the_caller_are_left_alone) {
    int received = -1, total = 1;
    MPI_Request requests[2];
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &requests[0]);
    MPI_Iallreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, world, &requests[1]);
    assert_works_on_grid((recipe){"posv", ELEMENT_D, 60, .kind = MATERN, .k = 2}, 4, 1);
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, world);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    assert_int_equal(received, (rank + ranks - 1) % ranks);
    assert_int_equal(total, ranks);
}

GRID_TEST(what_is_sent_is_received_and_tiles_are_loaded_once) {
    const int64_t n = 480, triangle = n * n / 2 * (int64_t)sizeof(double);
    set("TILE_NB", "16");
    assert_works_on_grid((recipe){"potrf", ELEMENT_D, .n = n}, 4, 1);
    int64_t bytes[] = {count_of(TILE_COUNT_BYTES_SENT, TILE_DEVICE_HOST),
                       count_of(TILE_COUNT_BYTES_RECEIVED, TILE_DEVICE_HOST),
                       count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL)};
    MPI_Allreduce(MPI_IN_PLACE, bytes, 3, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    assert_int_equal(bytes[0], bytes[1]);
    /* An entry goes to its slice, from there along a grid row, and to the rest of a grid column. */
    double expected = (places[0] - 1 + (places[1] - 1) * (1 + 1.0 / places[1])) * (double)triangle;
    assert_true(fabs((double)bytes[0] - expected) <= 0.1 * expected);
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), !tested_backend());
    if (tested_backend())
        assert_in_range(bytes[2], triangle, triangle * 6 / 5);
    else
        assert_int_equal(bytes[2], 0);
}

int main(int argc, char **argv) {
    start_grid(argc, argv);
    return end_grid(run_suite());
}
