/* MPI's non-blocking collectives, as core/grid.h asks for them. */
#include "mpi/grid.h"

int tl_mpi_check(int code) {
    if (code == MPI_SUCCESS)
        return 0;
    char text[MPI_MAX_ERROR_STRING] = "";
    MPI_Error_string(code, text, &(int){0});
    return tile_internal_grid_services()->fail(TILE_ERROR_COMMUNICATION, "MPI failed: %s", text);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): tl_mpi_test ends each request. */

int tl_mpi_start(grid_link *link, const collective *op) {
    const MPI_Datatype types[] = {MPI_FLOAT, MPI_DOUBLE, MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX,
                                  MPI_BYTE};
    const message *out = &op->data, *in = &op->received;
    MPI_Datatype type = types[out->entries.type];
    MPI_Comm comm = ((tile_grid *)link)->scopes[op->who];
    MPI_Request *request = &((tile_grid *)link)->request;
    void *data = out->entries.data;
    int count = (int)(out->entries.rows * out->entries.cols);
    bool is_root = op->root == link->place[op->who];
    switch (op->kind) {
    case ALL_TO_ALL:
        return tl_mpi_check(MPI_Ialltoallv(data, out->counts, out->offsets, type, in->entries.data,
                                           in->counts, in->offsets, type, comm, request));
    case ALL_GATHER:
        return tl_mpi_check(MPI_Iallgatherv(MPI_IN_PLACE, 0, type, data, out->counts, out->offsets,
                                            type, comm, request));
    case BROADCAST:
        return tl_mpi_check(MPI_Ibcast(data, count, type, op->root, comm, request));
    case SUM:
        return tl_mpi_check(MPI_Ireduce(is_root ? MPI_IN_PLACE : data, is_root ? data : NULL, count,
                                        type, MPI_SUM, op->root, comm, request));
    default:
        return tl_mpi_check(MPI_Iallreduce(MPI_IN_PLACE, data, count / (int)sizeof(int64_t),
                                           MPI_INT64_T, MPI_MAX, comm, request));
    }
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int tl_mpi_test(grid_link *link, bool *done) {
    int flag = 0, code = MPI_Test(&((tile_grid *)link)->request, &flag, MPI_STATUS_IGNORE);
    *done = flag;
    return tl_mpi_check(code);
}
