/* A device or MPI that fails in mid-run is one error on every rank. See on_grid.h for the usage. */
#include "on_grid.h"
#include "queued_mpi.h"

#include "core/clock.h"

#include <string.h>
#include <unistd.h>

enum { SECONDS_TO_CALL_IT_A_HANG = 120 };

/* Counts the calls that start a message. From call `fail_at` on, `failures` of them fail. */
static struct { int64_t calls, fail_at, failures; } mpi;

static bool fails(void) {
    return ++mpi.calls >= mpi.fail_at && mpi.failures-- > 0;
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
    return fails() ? MPI_ERR_OTHER : PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request) {
    return fails() ? MPI_ERR_OTHER : PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request) {
    return fails() ? MPI_ERR_OTHER
                   : PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}

static int64_t as_on_rank_1(int64_t value) {
    MPI_Bcast(&value, 1, MPI_INT64_T, 1, MPI_COMM_WORLD);
    return value;
}

GRID_TEST(a_device_that_fails_is_one_error_on_all) {
    require_simulated_devices();
    set("TILE_NB", "16");
    use_queued_mpi(grid);
    for (int round = 0; round < 4; round++) {
        const bool inverting = round == 1;
        set("TILE_TRANSPORT", (const char *[]){"mpi", "mpi-copy", "mpi-device", "nccl"}[round]);
        recipe r = {inverting ? "potri" : "posv", ELEMENT_D, 64, .kind = MATERN, .k = 2};
        fixture f = grid_fixture(r);
        int64_t errors = 0;
        /* Polls make the number of calls vary, so this goes on until the failure comes too late. */
        for (int64_t at = 1, reached = 1; reached; at += 11 + at / 16) {
            assert_int_equal(tile_context_release(NULL), 0);
            watch((mischief){1, .fail_at = rank == 1 ? at : 0,
                             .failure = (failure_kind)(at % FAILURE_KINDS)});
            int result = run_on_grid(&f, 4, 1);
            reached = as_on_rank_1(observed().calls >= at);
            assert_int_equal(result, as_on_rank_1(result));
            if (result)
                assert_mentions(tile_last_error(), "injected failure");
            else
                assert_right(&f);
            errors += result == TILE_ERROR_DEVICE;
        }
        assert_true(errors > 10);
        watch((mischief){.delay_seed = 1});
        release_all();
    }
}

/* Makes the call on a grid of its own, where rank 1's MPI fails. Returns the seconds. */
static double break_a_grid(int64_t at, int64_t failures, const char *words) {
    recipe r = {"posv", ELEMENT_D, 64, .kind = MATERN, .k = 2};
    fixture f = grid_fixture(r);
    tile_grid *sound = grid;
    assert_int_equal(
        tile_grid_create(&grid, MPI_COMM_WORLD, places[0], places[1], place[0], place[1]), 0);
    mpi.calls = 0;
    mpi.fail_at = at;
    mpi.failures = rank == 1 ? failures : 0;
    double seconds = -seconds_now();
    assert_int_equal(run_on_grid(&f, 4, 1), TILE_ERROR_COMMUNICATION);
    seconds += seconds_now();
    assert_mentions(tile_last_error(), rank == 1 ? "MPI failed" : words);
    mpi.failures = 0;
    assert_int_equal(run_on_grid(&f, 4, 1), TILE_ERROR_COMMUNICATION);
    assert_true(is_unchanged(&f, A));
    tile_grid_destroy(grid);
    grid = sound;
    release_all();
    return seconds;
}

/* Counts rank 1's calls in a run that works, which shows too that a broken grid spoils no other. */
static int64_t calls_of_a_sound_run(void) {
    mpi.calls = 0;
    assert_works_on_grid((recipe){"posv", ELEMENT_D, 64, .kind = MATERN, .k = 2}, 4, 1);
    return as_on_rank_1(mpi.calls);
}

/* The last call sends the notice of a run that has already succeeded. */
GRID_TEST(a_message_that_fails_is_one_error_on_all) {
    set("TILE_NB", "16");
    set("TILE_TIMEOUT", "0");
    const int64_t calls = calls_of_a_sound_run();
    for (int64_t at = 1; at < calls; at += at < 8 || at > calls - 8 ? 1 : 5)
        break_a_grid(at, 1, "MPI failed");
    calls_of_a_sound_run();
}

GRID_TEST(a_rank_that_can_say_nothing_is_timed_out) {
    set("TILE_NB", "16");
    set("TILE_TIMEOUT", "1");
    assert_true(break_a_grid(calls_of_a_sound_run() / 2, INT64_MAX, "TILE_TIMEOUT") > 0.9);
}

GRID_TEST(a_rank_that_is_late_for_the_call_is_not_timed_out) {
    set("TILE_TIMEOUT", "1");
    set("TILE_SYNC", "block");
    double a = 4;
    usleep(rank == 1 ? 1200000 : 0);
    assert_int_equal(tile_pdpotrf(grid, 'L', 1, 1, &a, 1), 0);
}

int main(int argc, char **argv) {
    alarm(SECONDS_TO_CALL_IT_A_HANG);
    start_grid(argc, argv);
    return end_grid(run_suite());
}
