#include "queued_mpi.h"

#include "interfaces/mpi/grid.h"
#include "support.h"

#include <stdlib.h>

enum { MOST_MESSAGES = 64, INTRODUCTION = 42 };

typedef struct {
    MPI_Comm comm;
    MPI_Request requests[MOST_MESSAGES];
    int count;
} connection;

queued_mpi_state queued_mpi;

static int introduce(const grid_link *link, const char *prefix, int64_t words[INTRODUCTION_WORDS]) {
    (void)prefix;
    for (int i = 0; i < INTRODUCTION_WORDS && !link->place[WHOLE_GRID]; i++)
        words[i] = -INTRODUCTION;
    return 0;
}

static int open_link(grid_link *link, const int64_t words[INTRODUCTION_WORDS]) {
    connection *c = link->connection = allocate(1, sizeof *c);
    queued_mpi.openings++;
    MPI_Comm_dup(((tile_grid *)link)->comm, &c->comm);
    if (words[INTRODUCTION_WORDS - 1] != -INTRODUCTION)
        die("the first rank's words did not arrive");
    return queued_mpi.refuses_to_open ? tl_fail(TILE_ERROR_COMMUNICATION, "injected refusal") : 0;
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): poll_link ends each request. */

/* All have one tag, as NCCL has none. */
static int submit(grid_link *link, const message *m, bool first, bool last, void *queue) {
    connection *c = link->connection;
    const int bytes = (int)view_bytes(m->data);
    (void)last, (void)queue;
    c->count *= !first;
    if (m->kind == SEND)
        PMPI_Isend(m->data.data, bytes, MPI_BYTE, m->peer, 0, c->comm, &c->requests[c->count++]);
    else
        PMPI_Irecv(m->data.data, bytes, MPI_BYTE, m->peer, 0, c->comm, &c->requests[c->count++]);
    return 0;
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static int poll_link(grid_link *link, bool *over) {
    connection *c = link->connection;
    int flag = 0;
    MPI_Testall(c->count, c->requests, &flag, MPI_STATUSES_IGNORE);
    *over = flag;
    return 0;
}

/* The communicator is kept, so that no later one meets its stray messages. */
static void close_link(grid_link *link) {
    connection *c = link->connection;
    for (int i = 0; c && i < c->count; i++)
        if (c->requests[i] != MPI_REQUEST_NULL) {
            MPI_Cancel(&c->requests[i]);
            MPI_Request_free(&c->requests[i]);
        }
    free(c);
    link->connection = NULL;
}

void use_queued_mpi(tile_grid *grid) {
    static const queued_transport table = {introduce, open_link, submit, poll_link, close_link};
    grid->link.queued->close(&grid->link);
    grid->link.queued = &table;
    queued_mpi = (queued_mpi_state){0};
}
