/* <tile_mpi.h>. See on_grid.h for the usage. */
#include "conditioning/compare.h"
#include "on_grid.h"

#include <stdlib.h>
#include <string.h>

/* Blocks run from single entries to more than the matrix, which leaves most ranks with nothing. */
GRID_TEST(every_routine_agrees_with_lapack) {
    static const int64_t orders[] = {0, 1, 7, 40, 67, 130, 200}, blocks[] = {1, 3, 16, 50, 1000};
    static const routine routines[] = {RUN_POTRF, RUN_POTRS, RUN_POSV, RUN_POTRI};
    for (uint64_t seed = 1, round = 0; round < 93; round++) {
        exercise_recipe r = random_exercise(&seed, routines[round % 4], orders[round % 7]);
        r.nrhs = r.nrhs && round % 3 == 0 ? 45 * draw(&seed, 0, 1) : r.nrhs;
        if (round % 9)
            set_number("TILE_NB", draw(&seed, 8, 40));
        else
            set("TILE_NB", "auto");
        assert_works_on_grid(r, blocks[round % 5], draw(&seed, 1, 9));
        if (tested_backend() && r.a.n && r.routine == RUN_POTRF)
            assert_null(strstr(tile_last_run(), "host"));
    }
}

GRID_TEST(small_blocks_make_wide_panels) {
    uint64_t seed = 100;
    for (routine which = RUN_POTRF; which <= RUN_POSV; which++)
        assert_works_on_grid(random_exercise(&seed, which, 1150), 64, 4);
    if (tested_backend() && ranks > 1)
        assert_mentions(tile_last_run(), "nb=1024");
}

/* So ill-conditioned a matrix would show any mixing of two ranks' versions of one entry. */
GRID_TEST(ranks_may_differ_in_devices_memory_and_settings) {
    set_number("TILE_NB", 20 + rank);
    if (rank == 1)
        set("TILE_DEVICE_MEMORY", "1K");
    for (uint64_t seed = 200, round = 0; round < 6; round++) {
        exercise_recipe r = random_exercise(&seed, round < 4 ? RUN_POSV : RUN_POTRI, 190);
        r.a.kind = GAUSSIAN;
        r.a.memory = rank == 0 && tested_backend() ? MEMORY_DEVICE : MEMORY_PAGEABLE;
        r.b_memory = rank == 2 && tested_backend() ? MEMORY_DEVICE : MEMORY_PAGEABLE;
        assert_works_on_grid(r, 8, 2);
        assert_int_equal(strstr(tile_last_run(), "devices=host") != NULL,
                         rank == 1 || !tested_backend());
    }
}

static dense hard_result_on_grid(hard_routine which, const hard_problem *p) {
    const array_form form = p->form, whole = {form.type, TILE_COL_MAJOR, .memory = form.memory};
    const bool factors = which == HARD_POTRF || which == HARD_POSV;
    const array a = array_of(factors ? p->a : p->l, form), b = array_of(p->b, whole);
    const exercise_recipe r = {which == HARD_POTRF   ? RUN_POTRF
                               : which == HARD_POTRI ? RUN_POTRI
                               : factors             ? RUN_POSV
                                                     : RUN_POTRS,
                               {form.type, p->n, .upper = form.uplo == 'U'},
                               .nrhs = p->b.cols};
    const view x = array_of(p->b, whole).placed;
    exercise e = {r, .given = {.a = a.given, .b = b.given, .x = b.given},
                  .result = {.a = a.placed, .b = b.placed, .x = x}};
    assert_int_equal(run_on_grid(&e, &r, 7, 2), 0);
    return which == HARD_POTRI ? hermitian_of(array_read(a))
                               : array_read(which == HARD_POTRF ? a : b);
}

GRID_TEST(ill_conditioned_matrices_get_lapack_s_accuracy) {
    static const hard_routine routines[] = {HARD_POTRF, HARD_POTRS, HARD_POSV, HARD_POTRI};
    set("TILE_NB", "28");
    for (int round = 0; round < 4 * HARD_KINDS; round++) {
        const array_form form = {(element)(round % 4), TILE_COL_MAJOR, round % 5 % 2 ? 'U' : 'L',
                                 .memory = MEMORY_PAGEABLE};
        const hard_problem p = hard_problem_of((hard_kind)(round / 4), form, 100, 4);
        for (int i = 0; i < 4; i++)
            assert_true(is_as_exact_as_peer(routines[i], &p, hard_result_on_grid(routines[i], &p)));
        dense_free_all();
    }
}

GRID_TEST(every_rank_gets_the_first_bad_pivot) {
    set("TILE_NB", "16");
    for (uint64_t seed = 300, round = 0; round < 8; round++) {
        exercise_recipe r = random_exercise(&seed, RUN_POSV, 100);
        exercise e = whole_problem(&r);
        set_entry(e.given.a, 40, round % 2 ? 40 : 7, (number){round % 2 ? -1 : (double)NAN, 0});
        set_entry(e.given.a, 90, 90, (number){-1, 0});
        assert_int_equal(run_on_grid(&e, &r, 5, 3), 41);
        range good = {0, 40};
        assert_true(factor_ratio(view_part(e.matrix, good, good), view_part(e.result.a, good, good),
                                 EVERY_COLUMN) < PASSING_RATIO);
        assert_true(same_storage(e.given.b, e.result.b, 1) && exercise_kept_to_its_own(&e));
        exercise_destroy(&e);
    }
}

GRID_TEST(logdet_is_the_same_on_every_rank) {
    for (uint64_t seed = 400, round = 0; round < 12; round++) {
        exercise_recipe r = random_exercise(&seed, RUN_POTRI, round ? 70 : 0);
        exercise e = whole_problem(&r);
        const int64_t nb = draw(&seed, 1, 9);
        long double sum = 0;
        for (int64_t i = 0; i < r.a.n; i++)
            sum += 2 * logl(view_real(e.given.a, i, i));
        share a = take_share(e.given.a, nb, nb, r.a.memory);
        double found = (double)NAN, largest = 0;
        assert_int_equal(FOR_TYPE(r.a.type, tile_p, logdet, grid, r.a.upper ? 'U' : 'L', r.a.n, nb,
                                  (void *)a.array.data, a.array.ld, &found),
                         0);
        return_share(&a, e.result.a);
        assert_true(same_storage(e.given.a, e.result.a, 1));
        assert_true(fabs(found - (double)sum) <= 1e-13 * (1 + fabs(found)));
        MPI_Allreduce(&found, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        assert_true(found == largest);
        exercise_destroy(&e);
    }
    double one = 1;
    assert_int_equal(tile_pdlogdet(grid, 'L', 1, 1, &one, 1, rank == ranks - 1 ? NULL : &one), -7);
}

GRID_TEST(a_singular_factor_is_named_and_left_alone) {
    for (uint64_t seed = 500, round = 0; round < 4; round++) {
        exercise_recipe r = random_exercise(&seed, RUN_POTRI, 50);
        exercise e = whole_problem(&r);
        set_entry(e.given.a, 22, 22, (number){round % 2 ? -0.0 : 0, 0});
        set_entry(e.given.a, 40, 40, (number){0, 0});
        assert_int_equal(run_on_grid(&e, &r, 4, 1), 23);
        assert_mentions(tile_last_error(), "singular");
        assert_true(same_storage(e.given.a, e.result.a, 1));
        exercise_destroy(&e);
    }
}

GRID_TEST(one_rank_s_mistake_is_an_error_on_all) {
    const bool guilty = rank == ranks - 1;
    double a[64] = {0}, b[8] = {0};
    assert_int_equal(tile_pdpotrf(grid, 'L', 8, 1, a, guilty ? 1 : 8), -6);
    assert_mentions(tile_last_error(), "lda is 1");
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
    assert_int_equal(tile_pdpotrf(grid, 'L', guilty ? 7 : 8, 1, a, 8), -3);
    assert_mentions(tile_last_error(), "n is not the same on every rank");
    assert_int_equal(tile_pdpotrf(grid, guilty ? 'U' : 'L', 8, 1, a, 8), -2);
    assert_int_equal(guilty ? tile_pdpotrs(grid, 'L', 8, 1, 1, 1, a, 8, b, 8)
                            : tile_pdpotrf(grid, 'L', 8, 1, a, 8),
                     TILE_ERROR_STATE);
    assert_int_equal(tile_grid_create(&other, MPI_COMM_WORLD, ranks, 1, guilty ? 0 : rank, 0), -5);
}

GRID_TEST(so_is_one_rank_s_lack_of_memory) {
    if (!tested_backend() || ranks == 1)
        skip();
    exercise_recipe r = {RUN_POTRF, .a = {ELEMENT_D, 100, .memory = MEMORY_DEVICE}};
    exercise e = whole_problem(&r);
    if (rank == 1)
        set("TILE_DEVICE_MEMORY", "1K");
    assert_int_equal(run_on_grid(&e, &r, 8, 1), TILE_ERROR_MEMORY);
    assert_mentions(tile_last_error(), "TILE_DEVICE_MEMORY");
    assert_true(same_storage(e.given.a, e.result.a, 1));
    exercise_destroy(&e);
}

/* Under a cap that is too small, and with a simulated device that does not start. */
GRID_TEST(so_is_the_host_where_one_rank_forbids_it) {
    const bool guilty = rank == ranks - 1;
    set("TILE_FALLBACK", guilty ? "0" : "1");
    for (routine which = RUN_POTRF; which <= RUN_POSV; which++) {
        exercise_recipe r = {which, {ELEMENT_D, 100, .kind = MATERN}, .nrhs = 3};
        assert_works_on_grid(r, 8, 1);
        exercise e = whole_problem(&r);
        for (int cause = 0; tested_backend() && cause <= (tested_backend() == tl_sim_backend());
             cause++) {
            assert_int_equal(tile_context_release(NULL), 0);
            set("TILE_DEVICE_MEMORY", guilty && !cause ? "1K" : "auto");
            watch((mischief){
                .delay_seed = 1, .fail_at = guilty && cause, .failure = FAIL_FROM_THEN_ON});
            assert_int_equal(run_on_grid(&e, &r, 8, 1),
                             cause ? TILE_ERROR_DEVICE : TILE_ERROR_MEMORY);
            assert_mentions(tile_last_error(), cause ? "injected failure" : "TILE_DEVICE_MEMORY");
            assert_mentions(tile_last_error(), "TILE_FALLBACK");
            assert_true(same_storage(e.given.a, e.result.a, 1) &&
                        same_storage(e.given.b, e.result.b, 1));
        }
        watch((mischief){.delay_seed = 1});
        set("TILE_DEVICE_MEMORY", "auto");
        exercise_destroy(&e);
    }
}

/* A receive from anyone with any tag is pending throughout, and a collective of the caller's too.
 */
GRID_TEST(the_caller_s_messages_stay_its_own) {
    int received = -1, total = 1;
    MPI_Request requests[2];
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &requests[0]);
    MPI_Iallreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, world, &requests[1]);
    assert_works_on_grid((exercise_recipe){RUN_POSV, {ELEMENT_D, 60, .kind = MATERN}, .nrhs = 2}, 4,
                         1);
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, world);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    assert_int_equal(received, (rank + ranks - 1) % ranks);
    assert_int_equal(total, ranks);
}

GRID_TEST(what_is_sent_is_received_and_tiles_are_loaded_once) {
    const int64_t n = 480, triangle = n * n / 2 * (int64_t)sizeof(double);
    set("TILE_NB", "16");
    assert_works_on_grid((exercise_recipe){RUN_POTRF, .a = {ELEMENT_D, n, .kind = DOMINANT}}, 4, 1);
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
