/* MPI's non-blocking collectives, as core/grid.h asks for them. */
#include "mpi/grid.h"

int tl_mpi_check(int code) {
    if (code == MPI_SUCCESS)
        return 0;
    char text[MPI_MAX_ERROR_STRING] = "";
    MPI_Error_string(code, text, &(int){0});
    return tile_internal_grid_services()->fail(TILE_ERROR_COMMUNICATION, "MPI failed: %s", text);
}

static MPI_Datatype datatype_of(element type) {
    const MPI_Datatype types[] = {MPI_FLOAT, MPI_DOUBLE, MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX,
                                  MPI_BYTE};
    return types[type];
}

static int entries_in(view packed) {
    return (int)(packed.rows * packed.cols);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): `test` ends each request. */

static int all_to_all(void *state, scope who, element type, message out, message in) {
    tile_grid *g = state;
    return tl_mpi_check(MPI_Ialltoallv(out.data, out.counts, out.offsets, datatype_of(type),
                                       in.data, in.counts, in.offsets, datatype_of(type),
                                       g->scopes[who], &g->request));
}

static int all_gather(void *state, scope who, element type, message in_place) {
    tile_grid *g = state;
    return tl_mpi_check(MPI_Iallgatherv(MPI_IN_PLACE, 0, datatype_of(type), in_place.data,
                                        in_place.counts, in_place.offsets, datatype_of(type),
                                        g->scopes[who], &g->request));
}

static int broadcast(void *state, view packed, int root) {
    tile_grid *g = state;
    return tl_mpi_check(MPI_Ibcast(packed.data, entries_in(packed), datatype_of(packed.type), root,
                                   g->scopes[WHOLE_GRID], &g->request));
}

static int sum(void *state, view packed, int root) {
    tile_grid *g = state;
    bool is_root =
        root == g->link.place[ALONG_ROWS] * g->link.places[ALONG_COLS] + g->link.place[ALONG_COLS];
    return tl_mpi_check(MPI_Ireduce(
        is_root ? MPI_IN_PLACE : packed.data, is_root ? packed.data : NULL, entries_in(packed),
        datatype_of(packed.type), MPI_SUM, root, g->scopes[WHOLE_GRID], &g->request));
}

static int maximum(void *state, int64_t *values, int count) {
    tile_grid *g = state;
    return tl_mpi_check(MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MAX,
                                       g->scopes[WHOLE_GRID], &g->request));
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static int test(void *state, bool *done) {
    int flag = 0, code = MPI_Test(&((tile_grid *)state)->request, &flag, MPI_STATUS_IGNORE);
    *done = flag;
    return tl_mpi_check(code);
}

void tl_lend_collectives(tile_grid *grid) {
    grid_link *link = &grid->link;
    link->state = grid;
    link->all_to_all = all_to_all;
    link->all_gather = all_gather;
    link->broadcast = broadcast;
    link->sum = sum;
    link->maximum = maximum;
    link->test = test;
}
