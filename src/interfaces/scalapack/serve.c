/* Submatrices that start on a block go to tile, and all else, bad arguments too, to ScaLAPACK. */
#include "interfaces/scalapack/serve.h"

#include "interfaces/scalapack/libraries.h"

#include <stdatomic.h>
#include <stdio.h>

enum { DTYPE, CONTEXT, ROWS, COLS, ROW_BLOCK, COL_BLOCK, ROW_SOURCE, COL_SOURCE, LEADING };
enum { DENSE = 1, ASK_FOR_COMMUNICATOR = 10 };

typedef struct {
    int places[2], place[2];
} blacs_grid;

/* A submatrix as a matrix of its own: this rank's part, and its place from the first block's. */
typedef struct {
    char *local;
    int place[2];
} shifted;

static bool shift(submatrix s, element type, const int extent[2], const blacs_grid *grid,
                  shifted *result) {
    const int *d = s.descriptor;
    const int64_t start[] = {(int64_t)*s.row - 1, (int64_t)*s.col - 1};
    int64_t skipped[2];
    for (int i = 0; i < 2; i++) {
        int nb = d[ROW_BLOCK + i], source = d[ROW_SOURCE + i], places = grid->places[i];
        if (d[DTYPE] != DENSE || nb < 1 || source < 0 || source >= places || start[i] < 0 ||
            start[i] % nb || extent[i] < 0 || start[i] + extent[i] > d[ROWS + i])
            return false;
        int from_source = (grid->place[i] - source + places) % places;
        if (i == 0 && d[LEADING] < max64(1, cyclic_count(d[ROWS], nb, from_source, places)))
            return false;
        skipped[i] = cyclic_count(start[i], nb, from_source, places);
        result->place[i] = (from_source + places - (int)(start[i] / nb % places)) % places;
    }
    result->local =
        s.local ? (char *)s.local + (skipped[0] + skipped[1] * d[LEADING]) * element_size(type)
                : NULL;
    return true;
}

static bool is_covered(const scalapack_call *c, const blacs_grid *grid, shifted *a, shifted *b) {
    const int *of_a = c->a.descriptor, *of_b = c->b.descriptor;
    if (!shift(c->a, c->type, (int[]){*c->n, *c->n}, grid, a) || of_a[ROW_BLOCK] != of_a[COL_BLOCK])
        return false;
    return !c->nrhs || (shift(c->b, c->type, (int[]){*c->n, *c->nrhs}, grid, b) &&
                        of_b[CONTEXT] == of_a[CONTEXT] && of_b[ROW_BLOCK] == of_a[ROW_BLOCK] &&
                        b->place[0] == a->place[0] && b->place[1] == a->place[1]);
}

/* Runs the call with tile. A rank that is not covered claims no place, so all are refused. */
static int run_with_tile(const libraries *with, const scalapack_call *c, const blacs_grid *grid,
                         bool *may_rerun) {
    int handle = 0;
    with->get(c->a.descriptor[CONTEXT], ASK_FOR_COMMUNICATOR, &handle);
    shifted a = {0}, b = {0};
    bool covered = is_covered(c, grid, &a, &b);
    tile_grid *ours = NULL;
    int result = with->grid_create(&ours, with->communicator(handle), grid->places[0],
                                   grid->places[1], covered ? a.place[0] : -1, a.place[1]);
    *may_rerun = result != TILE_ERROR_COMMUNICATION;
    if (result)
        return result;
    ours->link.only_if_named = true; /* the grid lasts for one call */
    const int *of_a = c->a.descriptor, *of_b = c->nrhs ? c->b.descriptor : of_a;
    const int nrhs = c->nrhs ? *c->nrhs : 0, nb = of_a[ROW_BLOCK], nb_rhs = of_b[COL_BLOCK];
    const int lda = of_a[LEADING], ldb = of_b[LEADING];
    grid_request request = {c->type, c->routine, *c->uplo, *c->n,   nrhs, nb,
                            nb_rhs,  a.local,    lda,      b.local, ldb,  NULL};
    result = with->services()->run(&ours->link, &request, may_rerun);
    with->grid_destroy(ours);
    return result;
}

/* Prints why tile did not serve a call. `cause` is NULL for one that tile does not cover. One rank
 * speaks for a call that is passed on. */
static void explain(const char *symbol, const char *cause, bool passed_on, bool speaks) {
    if (!passed_on)
        fprintf(stderr, "tile: %s: %s\n", symbol,
                cause
                    ? cause
                    : "tile does not cover this call, and ScaLAPACK is not a shared library here");
    else if (cause && speaks)
        fprintf(stderr, "tile: %s: %s. ScaLAPACK runs instead\n", symbol, cause);
}

static ledger_row *count(const libraries *with, const scalapack_call *c, int result,
                         const char *cause, bool passed_on) {
    if (result < 0)
        return tl_count_call(c->symbol, *c->n, passed_on ? "ScaLAPACK" : "nobody",
                             cause ? cause : "tile does not cover these arguments");
    return tl_count_tiles_call(c->symbol, *c->n, with->last_report());
}

any_function *tl_serve_scalapack(const scalapack_call *c, ledger_row **row) {
    static atomic_flag obstacle_named = ATOMIC_FLAG_INIT;
    const libraries *with = tl_libraries();
    blacs_grid grid = {.places = {-1, -1}};
    if (with->gridinfo)
        with->gridinfo(c->a.descriptor[CONTEXT], &grid.places[0], &grid.places[1], &grid.place[0],
                       &grid.place[1]);
    bool may_rerun = true, speaks = !grid.place[0] && !grid.place[1];
    int result = -1;
    const char *cause = NULL;
    if (*with->obstacle) {
        cause = with->obstacle;
        speaks = speaks && !atomic_flag_test_and_set(&obstacle_named);
    } else if (grid.places[0] > 0) {
        result = run_with_tile(with, c, &grid, &may_rerun);
        cause = result <= TILE_ERROR_SETTING ? with->last_error() : NULL;
    }
    any_function *own = NULL;
    if (may_rerun)
        *(void **)&own = tl_resolve_next(c->symbol);
    if (result < 0)
        explain(c->symbol, cause, own != NULL, speaks);
    /* A caller takes a negative info for a bad argument, so a failure is reported as 1. */
    if (!own)
        *c->info = result < 0 ? 1 : result;
    *row = count(with, c, result, cause, own != NULL);
    return own;
}
