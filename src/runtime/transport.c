#include "runtime/transport.h"

#include "core/clock.h"

/* Waits for the transport to open on all ranks. They compare statuses as they poll, since one that
 * failed would leave the rest waiting. */
static int finish_opening(communicator *c, int status) {
    for (double since = seconds_now();;) {
        bool over = false;
        if (!status)
            status = c->link->queued->poll(c->link, &over);
        if (!status && c->timeout && seconds_now() - since > (double)c->timeout)
            status = tl_fail(TILE_ERROR_COMMUNICATION, "NCCL did not start; see TILE_TIMEOUT");
        int result = tl_agree(c, status ? status : !over);
        if (result <= 0)
            return result;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
}

static int open_queued(communicator *c, graph *g) {
    grid_link *link = c->link;
    const worker *w = g->workers[0];
    int64_t words[INTRODUCTION_WORDS];
    for (int i = 0; i < INTRODUCTION_WORDS; i++)
        words[i] = INT64_MIN;
    link->queued->close(link);
    int status = tl_agree(c, link->queued->introduce(link, w->backend->prefix, words));
    if (status || (status = tl_maximum(c, words, INTRODUCTION_WORDS)))
        return status;
    link->ordinal = w->ordinal;
    status = tl_select(g->selection, w->backend, w->ordinal);
    status = finish_opening(c, status ? status : link->queued->open(link, words));
    if (status)
        link->queued->close(link);
    return status;
}

int tl_choose_transport(communicator *c, graph *g, transport wanted) {
    grid_link *link = c->link;
    const worker *w = g->devices ? g->workers[0] : NULL;
    const bool is_gpu = w && w->backend == tl_cuda_backend();
    enum { ON_HOST, NO_GPU, OUT_OF_REACH, CLOSED, ONLY_IF_NAMED, FACTS };
    int64_t some[FACTS] = {
        !w, !is_gpu, is_gpu && wanted == TRANSPORT_MPI_DEVICE && !link->reaches_gpus(),
        !w || !link->connection || link->ordinal != w->ordinal, link->only_if_named};
    c->route = wanted == TRANSPORT_MPI_COPY ? wanted : TRANSPORT_MPI;
    int status = tl_maximum(c, some, FACTS);
    if (status || some[ON_HOST] || c->places[WHOLE_GRID] == 1 || wanted == TRANSPORT_MPI ||
        wanted == TRANSPORT_MPI_COPY || (wanted == TRANSPORT_AUTO && some[NO_GPU]))
        return status;
    if (wanted == TRANSPORT_NCCL || (wanted == TRANSPORT_AUTO && !some[ONLY_IF_NAMED])) {
        status = some[CLOSED] ? open_queued(c, g) : 0;
        link->only_if_named |= status != 0;
        c->route = status ? TRANSPORT_MPI : TRANSPORT_NCCL;
        if (!status || wanted == TRANSPORT_NCCL || link->broken)
            return status;
    }
    if (some[OUT_OF_REACH])
        return tl_fail(TILE_ERROR_SETTING,
                       "TILE_TRANSPORT is mpi-device, but MPI does not say that it is CUDA-aware");
    /* Only if it is named: Open MPI 4 says that it is CUDA-aware even where its UCX is not. */
    c->route = wanted == TRANSPORT_MPI_DEVICE ? wanted : TRANSPORT_MPI;
    return 0;
}
