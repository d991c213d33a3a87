/* Grids that share a process or a node with other work. Runs on four ranks of one node, with four
 * simulated devices. */
#include "suite.h"

#include "core/clock.h"
#include "interfaces/mpi/grid.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <tile_mpi.h>
#include <unistd.h>

enum { N = 24, NB = 4, RANKS = 4, SECONDS_TO_CALL_IT_A_HANG = 120 };

static int rank;

static _Thread_local struct {
    const MPI_Request *request;
    double last_in_vain; /* or 0, if its last poll succeeded */
} requests[64];
static _Thread_local struct { int repeated, hasty; } polls;

/* Several requests are under way at once, and each is polled once between two naps. */
int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
    size_t at = (uintptr_t)request / sizeof(void *) % (sizeof requests / sizeof *requests);
    double last_in_vain = requests[at].request == request ? requests[at].last_in_vain : 0;
    polls.repeated += last_in_vain > 0;
    polls.hasty += seconds_now() - last_in_vain < 50e-6;
    int code = PMPI_Test(request, flag, status);
    requests[at].request = request;
    requests[at].last_in_vain = *flag ? 0 : seconds_now();
    return code;
}

/* This MPI passes for a CUDA-aware one. */
/* NOLINTNEXTLINE(readability-redundant-declaration): some MPIs declare it. */
int MPIX_Query_cuda_support(void);
int MPIX_Query_cuda_support(void) {
    return 1;
}

TEST(asking_about_cuda_keeps_the_thread_level) {
    int level = 0;
    tl_mpi_reaches_gpus();
    MPI_Query_thread(&level);
    assert_int_equal(level, MPI_THREAD_MULTIPLE);
}

/* A grid of one row. */
typedef struct {
    tile_grid *grid;
    int place, places;
} row;

/* Of the ranks that give the same `color`, in the order of `key`. */
static row row_of(int color, int key) {
    MPI_Comm comm;
    row r;
    MPI_Comm_split(MPI_COMM_WORLD, color, key, &comm);
    MPI_Comm_rank(comm, &r.place);
    MPI_Comm_size(comm, &r.places);
    assert_int_equal(tile_grid_create(&r.grid, comm, 1, r.places, 0, r.place), 0);
    MPI_Comm_free(&comm);
    return r;
}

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
TEST(a_rank_that_blocks_sleeps_between_polls) {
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

enum { THREADS = 4, CALLS = 60 };

typedef struct {
    tile_context *context;
    row row;
    int right;
} caller;

static void *call_repeatedly(void *argument) {
    caller *c = argument;
    tile_context_use(c->context);
    for (int i = 0; i < CALLS; i++)
        c->right += factors(c->row) && strstr(tile_last_run(), "devices=sim") &&
                    !strstr(tile_last_run(), "host");
    return NULL;
}

/* Two grids of all the ranks in opposite orders, one of half of them, and plain calls. */
TEST(threads_on_different_grids_share_a_context) {
    set("TILE_SYNC", "yield");
    set("TILE_DEVICES", "sim");
    set("TILE_DEVICE_MEMORY", "4M");
    set("TILE_NB", "12");
    const row rows[THREADS] = {
        row_of(0, rank), row_of(0, -rank), row_of(rank % 2, 0), {NULL, 0, 1}};
    caller callers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        callers[i] = (caller){test_context, rows[i], 0};
        assert_int_equal(pthread_create(&threads[i], NULL, call_repeatedly, &callers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(callers[i].right, CALLS);
    }
    assert_int_equal(count_of(TILE_COUNT_CALLS, 0), THREADS * CALLS);
    assert_in_range(count_of(TILE_COUNT_BYTES_HELD_AT_MOST, 0), 1, 4 << 20);
    for (int i = 0; i < THREADS; i++)
        tile_grid_destroy(rows[i].grid);
}

static atomic_int users, overlaps;

/* A call holds its workspace for as long as it uses the device. */
static void *note_start(size_t bytes, int gpu, void *stream, void *user) {
    (void)gpu, (void)stream, (void)user;
    void *address = NULL;
    overlaps += users++ > 0;
    tl_sim_backend()->allocate(MEMORY_DEVICE, (int64_t)bytes, &address);
    return address;
}

static void note_end(void *address, size_t bytes, int gpu, void *stream, void *user) {
    (void)bytes, (void)gpu, (void)stream, (void)user;
    tl_sim_backend()->release(MEMORY_DEVICE, address);
    users--;
}

/* On NCCL, two calls at once could deadlock. */
TEST(grids_take_turns_even_with_a_context_each) {
    caller callers[2] = {{.row = row_of(0, rank)}, {.row = row_of(0, -rank)}};
    pthread_t threads[2] = {0};
    for (int i = 0; i < 2; i++) {
        assert_false(tile_context_create(&callers[i].context) ||
                     tile_context_set(callers[i].context, "TILE_MIN_N", "0") ||
                     tile_context_set_allocator(callers[i].context, note_start, note_end, NULL) ||
                     pthread_create(&threads[i], NULL, call_repeatedly, &callers[i]));
    }
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(callers[i].right, CALLS);
        tile_context_destroy(callers[i].context);
    }
    assert_int_equal(overlaps, 0);
    for (int i = 0; i < 2; i++)
        tile_grid_destroy(callers[i].row.grid);
}

/* The one device that a call on the grid used. */
static int device_used_by(row r) {
    int64_t before[RANKS];
    for (int d = 0; d < RANKS; d++)
        before[d] = count_of(TILE_COUNT_CALLS, d);
    assert_true(factors(r));
    tile_grid_destroy(r.grid);
    int used = -1;
    for (int d = 0; d < RANKS; d++)
        if (count_of(TILE_COUNT_CALLS, d) > before[d]) {
            assert_int_equal(used, -1);
            used = d;
        }
    return used;
}

TEST(ranks_of_a_node_get_a_device_each_whatever_their_grids) {
    set("TILE_NB", "4");
    for (int ranks_in_grid = RANKS; ranks_in_grid >= 1; ranks_in_grid--)
        assert_int_equal(device_used_by(row_of(rank / ranks_in_grid, 0)), rank);
}

TEST(other_launchers_are_understood_and_nonsense_is_ignored) {
    set("TILE_NB", "4");
    set("TILE_DEVICES", "sim,sim");
    unsetenv("OMPI_COMM_WORLD_LOCAL_RANK");
    unsetenv("MPI_LOCALRANKID");
    setenv("SLURM_STEP_TASKS_PER_NODE", "6(x2),5", 1);
    setenv("SLURM_LOCALID", rank % 2 ? "2" : "5", 1);
    assert_int_equal(device_used_by(row_of(rank / 2, 0)), 1 - rank % 2);
    const char *nonsense[] = {"", "-1", "6", "99999999999"};
    for (int i = 0; i < 4; i++) {
        setenv("SLURM_LOCALID", nonsense[i], 1);
        assert_int_equal(device_used_by(row_of(rank / 2, 0)), rank % 2);
    }
}

int main(void) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    setenv("TILE_DEVICES", "sim,sim,sim,sim", 1);
    alarm(SECONDS_TO_CALL_IT_A_HANG);
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int failures = level == MPI_THREAD_MULTIPLE ? run_suite() : EXIT_SKIPPED;
    MPI_Finalize();
    return failures;
}
