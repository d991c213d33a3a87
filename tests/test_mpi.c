/* <tile_mpi.h>. Usage: mpirun -n RANKS test_mpi GRID_ROWS DEVICES. Every rank builds the whole
 * problem, takes its share, and gets the whole result back, so that all reach the same verdict. */
#include "exercise.h"
#include "watcher.h"

#include <stdlib.h>
#include <string.h>
#include <tile_mpi.h>

enum { PADDING = 2 };

static int rank, ranks, places[2], place[2];
static tile_grid *grid;

/* One rank's share of a matrix. */
typedef struct {
    view whole, host, array;
    int64_t nb[2];
    memory_kind memory;
} share;

static int64_t local_index(int64_t index, int64_t nb, int side) {
    return index / nb % places[side] == place[side] ? index / nb / places[side] * nb + index % nb
                                                    : -1;
}

static view all_bytes(view v) {
    return view_of_bytes(v.data, max64(1, view_storage(v)));
}

static void pair_up(const share *s, view whole, bool inward) {
    for (int64_t j = 0; j < whole.cols; j++)
        for (int64_t i = 0, col = local_index(j, s->nb[1], 1); i < whole.rows && col >= 0; i++) {
            int64_t row = local_index(i, s->nb[0], 0);
            char *entries[] = {view_at(whole, i, j), view_at(s->host, max64(row, 0), col)};
            if (row >= 0)
                memcpy(entries[inward], entries[!inward], (size_t)element_size(whole.type));
        }
}

static share take_share(view stored, int64_t nb, int64_t nb_cols, memory_kind memory) {
    view whole = stored.row_major ? view_transpose(stored) : stored;
    share s = {whole, whole, .nb = {nb, nb_cols}, memory};
    s.host.rows = tile_local_count(whole.rows, nb, place[0], places[0]);
    s.host.cols = tile_local_count(whole.cols, nb_cols, place[1], places[1]);
    s.host.ld = s.host.rows + PADDING;
    int64_t bytes = all_bytes(s.host).rows;
    s.host.data = memset(allocate(bytes, 1), SENTINEL, (size_t)bytes);
    pair_up(&s, whole, true);
    s.array = s.host;
    if (memory != MEMORY_PAGEABLE)
        assert_false(tested_backend()->allocate(memory, bytes, (void **)&s.array.data) ||
                     tested_backend()->copy_now(all_bytes(s.array), all_bytes(s.host)));
    if (view_is_empty(s.host) && memory == MEMORY_PAGEABLE)
        s.array.data = NULL;
    return s;
}

/* Puts all ranks' shares together in `result`, and frees this one. */
static void return_share(share *s, view result) {
    if (s->memory != MEMORY_PAGEABLE) {
        assert_false(tested_backend()->copy_now(all_bytes(s->host), all_bytes(s->array)));
        tested_backend()->release(s->memory, s->array.data);
    }
    for (int64_t col = 0; col < s->host.cols; col++)
        assert_true(isnan(view_real(s->host, s->host.rows, col)));
    /* The sentinel has every bit set, so it yields to whichever rank has the entry. */
    view whole = s->whole;
    whole.data = memset(result.data, SENTINEL, (size_t)all_bytes(result).rows);
    pair_up(s, whole, false);
    MPI_Allreduce(MPI_IN_PLACE, whole.data, (int)all_bytes(whole).rows, MPI_BYTE, MPI_BAND,
                  MPI_COMM_WORLD);
    free(s->host.data);
}

/* The recipe's memories are this rank's own, and the exercise itself is pageable. */
static int run_on_grid(exercise *e, const exercise_recipe *r, int64_t nb, int64_t nb_rhs) {
    share a = take_share(e->given.a, nb, nb, r->a.memory),
          b = take_share(e->given.b, nb, nb_rhs, r->b_memory);
    char uplo = r->a.upper ? 'U' : 'L';
    void *of_a = a.array.data, *of_b = b.array.data;
    int64_t n = r->a.n, lda = a.array.ld, ldb = b.array.ld;
    int result = 0;
    if (r->routine == RUN_POTRF)
        result = FOR_TYPE(r->a.type, tile_p, potrf, grid, uplo, n, nb, of_a, lda);
    else if (r->routine == RUN_POTRS)
        result = FOR_TYPE(r->a.type, tile_p, potrs, grid, uplo, n, r->nrhs, nb, nb_rhs, of_a, lda,
                          of_b, ldb);
    else
        result = FOR_TYPE(r->a.type, tile_p, posv, grid, uplo, n, r->nrhs, nb, nb_rhs, of_a, lda,
                          of_b, ldb);
    return_share(&a, e->result.a);
    return_share(&b, e->result.b);
    memcpy(e->result.x.data, e->given.x.data, (size_t)all_bytes(e->given.x).rows);
    return result;
}

static exercise whole_problem(exercise_recipe *r) {
    r->a.row_layout = false;
    exercise_recipe pageable = *r;
    pageable.a.memory = pageable.b_memory = MEMORY_PAGEABLE;
    return exercise_create(pageable);
}

/* The watcher sees simulated devices only, so its silence counts only if it saw their work. */
static void assert_work_was_done_in_order(const exercise_recipe *r) {
    int64_t launches = observed().launches;
    MPI_Allreduce(MPI_IN_PLACE, &launches, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (!r->a.n || (r->routine == RUN_POTRS && !r->nrhs))
        return;
    if (!tested_backend()) {
        assert_mentions(tile_last_run(), "devices=host ");
    } else if (tested_backend() == tl_sim_backend()) {
        assert_true(launches > 0);
        assert_int_equal(observed().races + observed().violations + unfinished_accesses(), 0);
    }
}

static void assert_works_on_grid(exercise_recipe r, int64_t nb, int64_t nb_rhs) {
    exercise e = whole_problem(&r);
    watch((mischief){.delay_seed = r.a.seed | 1});
    if (run_on_grid(&e, &r, nb, nb_rhs))
        fail_msg("%s: %s", tile_last_run(), tile_last_error());
    assert_work_was_done_in_order(&r);
    assert_exercise(&e);
    exercise_destroy(&e);
}

/* Blocks run from single entries to more than the matrix, which leaves most ranks with nothing. */
static void every_routine_agrees_with_lapack(void **state) {
    (void)state;
    static const int64_t orders[] = {0, 1, 7, 40, 67, 130, 200}, blocks[] = {1, 3, 16, 50, 1000};
    for (uint64_t seed = 1, round = 0; round < 70; round++) {
        exercise_recipe r = random_exercise(&seed, (routine)(round % 3), orders[round % 7]);
        r.nrhs = r.nrhs && round % 4 == 0 ? 45 * draw(&seed, 0, 1) : r.nrhs;
        if (round % 8)
            set_number("TILE_NB", draw(&seed, 8, 40));
        else
            set("TILE_NB", "auto");
        assert_works_on_grid(r, blocks[round % 5], draw(&seed, 1, 9));
        if (tested_backend() && r.a.n && r.routine == RUN_POTRF)
            assert_null(strstr(tile_last_run(), "host"));
    }
}

static void small_blocks_make_wide_panels(void **state) {
    (void)state;
    uint64_t seed = 100;
    for (routine which = RUN_POTRF; which <= RUN_POSV; which++)
        assert_works_on_grid(random_exercise(&seed, which, 1150), 64, 4);
    if (tested_backend() && ranks > 1)
        assert_mentions(tile_last_run(), "nb=1024");
}

/* So ill-conditioned a matrix would show any mixing of two ranks' versions of one entry. */
static void ranks_may_differ_in_devices_memory_and_settings(void **state) {
    (void)state;
    set_number("TILE_NB", 20 + rank);
    if (rank == 1)
        set("TILE_DEVICE_MEMORY", "1K");
    for (uint64_t seed = 200, round = 0; round < 4; round++) {
        exercise_recipe r = random_exercise(&seed, RUN_POSV, 190);
        r.a.kind = GAUSSIAN;
        r.a.memory = rank == 0 && tested_backend() ? MEMORY_DEVICE : MEMORY_PAGEABLE;
        r.b_memory = rank == 2 && tested_backend() ? MEMORY_DEVICE : MEMORY_PAGEABLE;
        assert_works_on_grid(r, 8, 2);
        assert_int_equal(strstr(tile_last_run(), "devices=host") != NULL,
                         rank == 1 || !tested_backend());
    }
}

static void every_rank_gets_the_first_bad_pivot(void **state) {
    (void)state;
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

static void one_rank_s_mistake_is_an_error_on_all(void **state) {
    (void)state;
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

static void so_is_one_rank_s_lack_of_memory(void **state) {
    (void)state;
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
static void so_is_the_host_where_one_rank_forbids_it(void **state) {
    (void)state;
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
            watch((mischief){.delay_seed = 1, .fail_at = guilty && cause, .failure = FAIL_FROM_THEN_ON});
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

static void so_is_a_device_that_fails_in_mid_run(void **state) {
    (void)state;
    if (tested_backend() != tl_sim_backend() || ranks == 1)
        skip();
    set("TILE_NB", "16");
    exercise_recipe r = {RUN_POSV, {ELEMENT_D, 64, .kind = MATERN}, .nrhs = 2};
    exercise e = whole_problem(&r);
    watch((mischief){.delay_seed = 1});
    assert_int_equal(run_on_grid(&e, &r, 4, 1), 0);
    int64_t calls = observed().calls, errors = 0;
    MPI_Bcast(&calls, 1, MPI_INT64_T, 1, MPI_COMM_WORLD);
    for (int64_t at = 1; at < calls; at += 11) {
        assert_int_equal(tile_context_release(NULL), 0);
        watch((mischief){.delay_seed = 1, .fail_at = rank == 1 ? at : 0,
                         .failure = (failure_kind)(at % FAILURE_KINDS)});
        int result = run_on_grid(&e, &r, 4, 1), lowest = result;
        MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
        assert_int_equal(result, lowest);
        if (result)
            assert_mentions(tile_last_error(), "injected failure");
        else
            assert_exercise(&e);
        errors += result == TILE_ERROR_DEVICE;
    }
    assert_true(errors > 10);
    watch((mischief){.delay_seed = 1});
    exercise_destroy(&e);
}

/* A receive from anyone with any tag is pending throughout, and a collective of the caller's too.
 */
static void the_caller_s_messages_stay_its_own(void **state) {
    (void)state;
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

static void what_is_sent_is_received_and_tiles_are_loaded_once(void **state) {
    (void)state;
    const int64_t n = 480, triangle = n * n / 2 * (int64_t)sizeof(double);
    set("TILE_NB", "16");
    assert_works_on_grid((exercise_recipe){RUN_POTRF, .a = {ELEMENT_D, n, .kind = DOMINANT}}, 4, 1);
    int64_t bytes[] = {count_of(TILE_COUNT_BYTES_SENT, TILE_DEVICE_HOST),
                       count_of(TILE_COUNT_BYTES_RECEIVED, TILE_DEVICE_HOST),
                       count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL)};
    MPI_Allreduce(MPI_IN_PLACE, bytes, 3, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    assert_int_equal(bytes[0], bytes[1]);
    double expected = (places[0] - 1 + (places[1] - 1) * (1 + 1.0 / places[1])) * (double)triangle;
    assert_true(fabs((double)bytes[0] - expected) <= 0.1 * expected);
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), !tested_backend());
    if (tested_backend())
        assert_in_range(bytes[2], triangle, triangle * 6 / 5);
    else
        assert_int_equal(bytes[2], 0);
}

/* A failed assertion leaves the other ranks waiting, so it ends them all. */
int main(int argc, char **argv) {
    tile_grid *early = NULL;
    if (argc < 2 || tile_grid_create(&early, MPI_COMM_WORLD, 1, 1, 0, 0) != TILE_ERROR_STATE)
        return 1;
    choose_devices(argc - 1, argv + 1);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    places[0] = (int)strtol(argv[1], NULL, 10);
    places[1] = ranks / places[0];
    /* By columns, which is not the order that the library numbers them in. */
    place[0] = rank % places[0];
    place[1] = rank / places[0];
    if (tile_grid_create(&grid, MPI_COMM_WORLD, places[0], places[1], place[0], place[1]))
        die("%s", tile_last_error());
    const struct CMUnitTest tests[] = {
        context_test(every_routine_agrees_with_lapack),
        context_test(small_blocks_make_wide_panels),
        context_test(ranks_may_differ_in_devices_memory_and_settings),
        context_test(every_rank_gets_the_first_bad_pivot),
        context_test(one_rank_s_mistake_is_an_error_on_all),
        context_test(so_is_one_rank_s_lack_of_memory),
        context_test(so_is_the_host_where_one_rank_forbids_it),
        context_test(so_is_a_device_that_fails_in_mid_run),
        context_test(the_caller_s_messages_stay_its_own),
        context_test(what_is_sent_is_received_and_tiles_are_loaded_once),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tile_grid_destroy(grid);
    MPI_Finalize();
    return failures;
}
