/* NCCL as a queued transport. It is loaded on first use, so a machine without it loses nothing. Its
 * communicator is a non-blocking one, since only that kind can be given up while it connects. */
#include "interfaces/mpi/grid.h"

#include <dlfcn.h>
#include <nccl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

_Static_assert(sizeof(ncclUniqueId) == INTRODUCTION_WORDS * sizeof(int64_t),
               "an id fills the words");

static struct {
    __typeof__(ncclGetUniqueId) *get_id;
    __typeof__(ncclCommInitRankConfig) *init;
    __typeof__(ncclCommGetAsyncError) *state;
    __typeof__(ncclCommAbort) *abort;
    __typeof__(ncclGetErrorString) *describe;
    __typeof__(ncclGetLastError) *last_error;
    __typeof__(ncclGroupStart) *group_start, *group_end;
    __typeof__(ncclSend) *send;
    __typeof__(ncclRecv) *receive;
    char obstacle[MESSAGE_SIZE];
} nccl;

static void load(void) {
    const struct {
        const char *name;
        void *place;
    } symbols[] = {{"ncclGetUniqueId", &nccl.get_id},
                   {"ncclCommInitRankConfig", &nccl.init},
                   {"ncclCommGetAsyncError", &nccl.state},
                   {"ncclCommAbort", &nccl.abort},
                   {"ncclGetErrorString", &nccl.describe},
                   {"ncclGetLastError", &nccl.last_error},
                   {"ncclGroupStart", &nccl.group_start},
                   {"ncclGroupEnd", &nccl.group_end},
                   {"ncclSend", &nccl.send},
                   {"ncclRecv", &nccl.receive}};
    void *library = dlopen("libnccl.so.2", RTLD_NOW), *found = library;
    for (size_t i = 0; found && i < sizeof symbols / sizeof *symbols; i++)
        *(void **)symbols[i].place = found = dlsym(library, symbols[i].name);
    if (!found)
        snprintf(nccl.obstacle, sizeof nccl.obstacle, "%s", dlerror());
}

static int check(ncclResult_t result) {
    if (result == ncclSuccess || result == ncclInProgress)
        return 0;
    return tile_internal_grid_services()->fail(TILE_ERROR_COMMUNICATION, "NCCL failed: %s. %.300s",
                                               nccl.describe(result), nccl.last_error(NULL));
}

static int introduce(const grid_link *link, const char *prefix, int64_t words[INTRODUCTION_WORDS]) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const grid_services *tile = tile_internal_grid_services();
    if (strcmp(prefix, "cuda") != 0)
        return tile->fail(TILE_ERROR_SETTING, "NCCL needs a GPU");
    pthread_once(&once, load);
    if (*nccl.obstacle)
        return tile->fail(TILE_ERROR_SETTING, "NCCL cannot be loaded: %s", nccl.obstacle);
    return link->place[WHOLE_GRID] ? 0 : check(nccl.get_id((ncclUniqueId *)words));
}

static int open_link(grid_link *link, const int64_t words[INTRODUCTION_WORDS]) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    ncclComm_t comm = NULL;
    ncclUniqueId id;
    memcpy(&id, words, sizeof id);
    config.blocking = 0;
    int status =
        check(nccl.init(&comm, link->places[WHOLE_GRID], id, link->place[WHOLE_GRID], &config));
    link->connection = comm;
    return status;
}

static ncclResult_t add_to_group(ncclComm_t comm, const message *m, void *queue) {
    const size_t bytes = (size_t)view_bytes(m->data);
    if (m->kind == SEND)
        return nccl.send(m->data.data, bytes, ncclInt8, m->peer, comm, queue);
    return nccl.receive(m->data.data, bytes, ncclInt8, m->peer, comm, queue);
}

/* NCCL has no tags. Two ranks list the messages between them in the same order. */
static int submit(grid_link *link, const message *m, bool first, bool last, void *queue) {
    int status = first ? check(nccl.group_start()) : 0;
    if (status)
        return status;
    status = check(add_to_group(link->connection, m, queue));
    if (status)
        nccl.group_end();
    return status || !last ? status : check(nccl.group_end());
}

static int poll_link(grid_link *link, bool *over) {
    ncclResult_t state = ncclInProgress;
    int status = check(nccl.state(link->connection, &state));
    *over = state != ncclInProgress;
    return status ? status : check(state);
}

/* Aborts, which unlike ncclCommDestroy waits for no rank. Between calls it cuts nothing off. */
static void close_link(grid_link *link) {
    if (link->connection)
        nccl.abort(link->connection);
    link->connection = NULL;
}

const queued_transport tl_nccl = {introduce, open_link, submit, poll_link, close_link};
