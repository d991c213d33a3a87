/* Grids that share a process or a node with other work. Runs on four ranks of one node, with four
 * simulated devices. */
#include "harness.h"

#include "core/clock.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <tile_mpi.h>
#include <unistd.h>

enum { N = 24, NB = 4, RANKS = 4, SECONDS_TO_CALL_IT_A_HANG = 120 };

static int rank;

static _Thread_local struct {
    double last_in_vain; /* or 0, if the last poll succeeded */
    int repeated, hasty;
} polls;

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
    polls.repeated += polls.last_in_vain > 0;
    polls.hasty += seconds_now() - polls.last_in_vain < 50e-6;
    int code = PMPI_Test(request, flag, status);
    polls.last_in_vain = *flag ? 0 : seconds_now();
    return code;
}

/* A grid of one row. */
typedef struct {
    tile_grid *grid;
    int place, places;
} row;

/* A is min(i, j), whose factor is all ones. With no grid, it is a plain call. */
static bool factors(row r) {
    double a[N][N];
    int cols = (int)tile_local_count(N, NB, r.place, r.places), global[N];
    for (int col = 0; col < cols; col++) {
        global[col] = (col / NB * r.places + r.place) * NB + col % NB;
        for (int i = 0; i < N; i++)
            a[col][i] = (double)min64(i, global[col]) + 1;
    }
    bool right = !(r.grid ? tile_pdpotrf(r.grid, 'L', N, NB, a[0], N)
                          : tile_dpotrf(TILE_COL_MAJOR, 'L', N, a[0], N));
    for (int col = 0; col < cols; col++)
        for (int i = global[col]; i < N; i++)
            right &= a[col][i] == 1;
    return right;
}

/* The last rank is late, both for making the grid and for the call. */
static void a_rank_that_blocks_sleeps_between_polls(void **state) {
    (void)state;
    set("TILE_SYNC", "block");
    row r = {NULL, rank, RANKS};
    for (int step = 0; step < 2; step++) {
        polls.repeated = polls.hasty = 0;
        usleep(rank == RANKS - 1 ? 200000 : 0);
        assert_true(step ? factors(r)
                         : !tile_grid_create(&r.grid, MPI_COMM_WORLD, 1, RANKS, 0, rank));
        MPI_Allreduce(MPI_IN_PLACE, &polls.repeated, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        assert_true(polls.repeated > 0);
        assert_int_equal(polls.hasty, 0);
    }
    tile_grid_destroy(r.grid);
}

int main(void) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    setenv("TILE_DEVICES", "sim,sim,sim,sim", 1);
    alarm(SECONDS_TO_CALL_IT_A_HANG);
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const struct CMUnitTest tests[] = {
        context_test(a_rank_that_blocks_sleeps_between_polls),
    };
    int failures =
        level == MPI_THREAD_MULTIPLE ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
    MPI_Finalize();
    return failures;
}
