/* Fixtures on a grid. Usage: mpirun -n RANKS PROGRAM GRID_ROWS DEVICES [TESTS]. Every rank builds
 * the whole problem, takes its share, and gets the whole result back, so that all reach one
 * verdict. */
#pragma once

#include "fixture.h"
#include "watcher.h"

#include <tile_mpi.h>

extern int rank, ranks, places[2], place[2];
extern tile_grid *grid;

void start_grid(int argc, char **argv);
/* Readies the grid for NCCL, or on simulated devices for its stand-in. False if it is missing.
 * start_grid calls this if TILE_TRANSPORT is nccl. */
bool has_nccl(void);
/* Ends the grid and MPI, and returns its argument. */
int end_grid(int failures);

/* A setup that also makes the watcher delay tasks. A rank polls its devices, and the watcher
 * answers polls only then. */
int with_watched_context(void);
#define GRID_TEST(name) TEST_WITH(with_watched_context, without_context, name)
#define GRID_TEST_IN_ROUNDS(name, rounds, first_seed) IN_ROUNDS(GRID_TEST, name, rounds, first_seed)

/* One rank's share of a matrix. */
typedef struct {
    view whole, host, array;
    int64_t nb[2];
    memory_kind memory;
} share;

share take_share(view stored, int64_t nb, int64_t nb_cols, memory_kind memory);
/* Puts all ranks' shares together in `result`, and frees this one. */
void return_share(share *s, view result);

/* The fixture is the whole problem, in pageable memory. The recipe's memories are for this rank's
 * share. There are grid forms of potrf, potrs, posv and potri. */
fixture grid_fixture(recipe r);
int run_on_grid(fixture *f, int64_t nb, int64_t nb_rhs);
void assert_works_on_grid(recipe r, int64_t nb, int64_t nb_rhs);
