/* MPI's messages, as core/grid.h asks for them. */
#include "interfaces/mpi/grid.h"

#include <pthread.h>

int tl_mpi_check(int code) {
    if (code == MPI_SUCCESS)
        return 0;
    char text[MPI_MAX_ERROR_STRING] = "";
    MPI_Error_string(code, text, &(int){0});
    return tile_internal_grid_services()->fail(TILE_ERROR_COMMUNICATION, "MPI failed: %s", text);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): tl_mpi_test ends each request. */

_Static_assert(sizeof(MPI_Request) <= sizeof(message_handle), "a request must fit its handle");

int tl_mpi_start(grid_link *link, const message *m, message_handle *handle) {
    const MPI_Datatype types[] = {MPI_FLOAT, MPI_DOUBLE, MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX,
                                  MPI_BYTE};
    MPI_Datatype type = types[m->data.type];
    MPI_Comm comm = ((tile_grid *)link)->comm;
    MPI_Request *request = (MPI_Request *)handle;
    void *data = m->data.data;
    int64_t entries = m->data.rows * m->data.cols;
    int count = (int)(m->kind == MAXIMUM ? entries / (int64_t)sizeof(int64_t) : entries);
    bool is_root = m->peer == link->place[WHOLE_GRID];
    switch (m->kind) {
    case SEND:
        return tl_mpi_check(MPI_Isend(data, count, type, m->peer, m->tag, comm, request));
    case RECEIVE:
        return tl_mpi_check(MPI_Irecv(data, count, type, m->peer, m->tag, comm, request));
    case BROADCAST:
        return tl_mpi_check(MPI_Ibcast(data, count, type, m->peer, comm, request));
    case SUM:
        return tl_mpi_check(MPI_Ireduce(is_root ? MPI_IN_PLACE : data, is_root ? data : NULL, count,
                                        type, MPI_SUM, m->peer, comm, request));
    default:
        return tl_mpi_check(
            MPI_Iallreduce(MPI_IN_PLACE, data, count, MPI_INT64_T, MPI_MAX, comm, request));
    }
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int tl_mpi_test(message_handle *handle, bool *done) {
    int flag = 0, code = MPI_Test((MPI_Request *)handle, &flag, MPI_STATUS_IGNORE);
    *done = flag;
    return tl_mpi_check(code);
}

/* An extension of Open MPI's and MPICH's. */
/* NOLINTNEXTLINE(readability-redundant-declaration): some declare it, but not as weak. */
int MPIX_Query_cuda_support(void) __attribute__((weak));

static bool reaches_gpus;

/* Asks whether MPI is CUDA-aware. Open MPI 4 says yes even where its support is switched off. */
static void ask_about_gpus(void) {
    reaches_gpus = MPIX_Query_cuda_support && MPIX_Query_cuda_support();
    /* Open MPI makes the level that its tools are given the level of the whole program. */
    int level = MPI_THREAD_SINGLE;
    if (!reaches_gpus || MPI_Query_thread(&level) || MPI_T_init_thread(level, &(int){0}))
        return;
    int index = 0;
    int64_t switched_on = 0;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    if (!MPI_T_cvar_get_index("opal_cuda_support", &index) &&
        !MPI_T_cvar_handle_alloc(index, NULL, &handle, &(int){0})) {
        reaches_gpus = !MPI_T_cvar_read(handle, &switched_on) && switched_on;
        MPI_T_cvar_handle_free(&handle);
    }
    MPI_T_finalize();
}

bool tl_mpi_reaches_gpus(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ask_about_gpus);
    return reaches_gpus;
}
