/* Creates and destroys grids. */
#include "interfaces/mpi/grid.h"

#include <stdlib.h>
#include <unistd.h>

static bool mpi_is_running(void) {
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended;
}

/* A number that orders the processes. The id sets apart spawned jobs, which each have a world. */
static int64_t process_number(void) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return (int64_t)rank << 32 | getpid();
}

static int own_verdict(tile_grid **grid, const tile_grid *made, int size, const grid_link *link) {
    const grid_services *tile = tile_internal_grid_services();
    const int *places = link->places, *place = link->place;
    if (!grid)
        return tile->fail(-1, "grid is NULL");
    if (places[0] < 1 || places[1] < 1 || (int64_t)places[0] * places[1] != size)
        return tile->fail(places[0] < 1 ? -3 : -4, "a grid of %d x %d does not fit %d ranks",
                          places[0], places[1], size);
    for (int i = 0; i < 2; i++)
        if (place[i] < 0 || place[i] >= places[i])
            return tile->fail(-5 - i, "(%d, %d) is outside a grid of %d x %d", place[0], place[1],
                              places[0], places[1]);
    return made ? 0 : tile->fail(TILE_ERROR_MEMORY, "no host memory for a grid");
}

/* Collective: makes one rank's error every rank's. Ranks wait here for a late one, so the blocking
 * calls that follow are short. */
static int agree(MPI_Comm comm, sync_policy sync, int status, int rows) {
    const grid_services *tile = tile_internal_grid_services();
    tile_grid all = {{.start = tl_mpi_start, .test = tl_mpi_test}, comm};
    int64_t worst[] = {-status, status ? 0 : rows, status ? 0 : -rows};
    int failure = tile->maximum(&(communicator){&all.link, .sync = sync}, worst, 3);
    int error = (int)-worst[0];
    if (failure || (status && status == error))
        return failure ? failure : status;
    if (error)
        return tile->fail(error, "another rank could not make the grid: %s", tile_strerror(error));
    return worst[1] == -worst[2] ? 0 : tile->fail(-3, "rows is not the same on every rank");
}

/* The number that a variable starts with, or -1. */
static int leading_number(const char *name) {
    const char *text = getenv(name);
    char *end = NULL;
    long value = text ? strtol(text, &end, 10) : -1;
    return end != text && value >= 0 && value <= INT16_MAX ? (int)value : -1;
}

/* Counts the node's ranks outside the grid too, since they want devices. They make no call here, so
 * only the launcher can tell of them. Slurm lists a count for each node: the first is used. */
static void count_whole_node(grid_link *link) {
    static const char *const launchers[][2] = {
        {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
        {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
        {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
        {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"}};
    int world = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &world);
    if (world <= link->places[WHOLE_GRID])
        return;
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        int rank = leading_number(launchers[i][0]), size = leading_number(launchers[i][1]);
        if (rank >= 0 && rank < size && size >= link->node_size) {
            link->node_rank = rank;
            link->node_size = size;
            return;
        }
    }
}

static int split(tile_grid *g, MPI_Comm comm, sync_policy sync) {
    grid_link *link = &g->link;
    int wanted = link->place[ALONG_ROWS] * link->places[ALONG_COLS] + link->place[ALONG_COLS];
    MPI_Comm node = MPI_COMM_NULL;
    int status = tl_mpi_check(MPI_Comm_split(comm, 0, wanted, &g->comm));
    if (status || (status = tl_mpi_check(
                       MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node))))
        return status;
    MPI_Comm_rank(node, &link->node_rank);
    MPI_Comm_size(node, &link->node_size);
    status = tl_mpi_check(MPI_Allreduce(&wanted, &link->node, 1, MPI_INT, MPI_MIN, node));
    MPI_Comm_free(&node);
    count_whole_node(link);
    MPI_Comm_rank(g->comm, &link->place[WHOLE_GRID]);
    if (link->place[WHOLE_GRID] != wanted)
        status =
            tile_internal_grid_services()->fail(-5, "two ranks have the same place in the grid");
    return agree(comm, sync, status, 0);
}

int tile_grid_create(tile_grid **grid, MPI_Comm comm, int rows, int cols, int row, int col) {
    const grid_services *tile = tile_internal_grid_services();
    if (grid)
        *grid = NULL;
    if (!mpi_is_running())
        return tile->fail(TILE_ERROR_STATE, "MPI is not running: call MPI_Init first");
    int size = 0, is_inter = 0;
    if (comm == MPI_COMM_NULL || MPI_Comm_test_inter(comm, &is_inter) || is_inter ||
        MPI_Comm_size(comm, &size))
        return tile->fail(-2, "comm must be an intracommunicator");
    const grid_link link = {{rows, cols, size},          {row, col},
                            .process = process_number(), .start = tl_mpi_start,
                            .test = tl_mpi_test,         .reaches_gpus = tl_mpi_reaches_gpus,
                            .queued = &tl_nccl};
    tile_grid *made = malloc(sizeof *made);
    sync_policy sync = tile->sync();
    int status = agree(comm, sync, own_verdict(grid, made, size, &link), rows);
    if (status || !grid || !made) {
        free(made);
        return status;
    }
    *made = (tile_grid){link, MPI_COMM_NULL};
    status = split(made, comm, sync);
    if (status)
        tile_grid_destroy(made);
    else
        *grid = made;
    return status;
}

void tile_grid_destroy(tile_grid *grid) {
    if (grid)
        grid->link.queued->close(&grid->link);
    if (!grid || grid->link.broken)
        return;
    if (mpi_is_running() && grid->comm != MPI_COMM_NULL)
        MPI_Comm_free(&grid->comm);
    free(grid);
}

int64_t tile_local_count(int64_t n, int64_t nb, int place, int places) {
    const grid_services *tile = tile_internal_grid_services();
    if (n < 0 || nb < 1 || nb > INT32_MAX)
        return tile->fail(n < 0 ? -1 : -2, "n must be at least 0, and nb from 1 to 2^31 - 1");
    if (place < 0 || place >= places)
        return tile->fail(-3, "place is %d, of %d", place, places);
    return cyclic_count(n, nb, place, places);
}

int tl_run_on_grid(tile_grid *on, grid_request asked) {
    const grid_services *tile = tile_internal_grid_services();
    return on ? tile->run(&on->link, &asked, NULL) : tile->fail(-1, "grid is NULL");
}
