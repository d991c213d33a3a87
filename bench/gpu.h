/* The benchmark's own use of CUDA. In a build without it there is no GPU, and nothing else is
 * called. Every failure is fatal. */
#pragma once

#include "operands.h"

typedef enum { IN_HOST, IN_PINNED, IN_DEVICE, PLACES } place;

typedef enum {
    PEER_LAPACKE,
    PEER_CUSOLVER,
    PEER_CUSOLVER_COPY,
    PEER_CUSOLVER_PINNED,
    PEER_GEMM,
    PEER_OPENBLAS,
    PEER_CUBLAS,
    PEER_POTRF,
    PEERS
} peer;

typedef struct {
    void (*select)(int turn); /* the GPU of that number, modulo their count */
    /* NULL if there is no room. */
    void *(*allocate)(place where, int64_t bytes);
    void (*release)(place where, void *data);
    void (*copy)(view to, view from);
    /* tile's asynchronous form of a routine that has an info, and the wait for it. */
    int (*run_async)(routine_call *c);
    /* c = a a^H, on the device. */
    void (*gemm)(view c, view a);

    /* A bit for each of NVIDIA's peers that can make the call. */
    unsigned (*peers_of)(const routine_call *c);
    /* Makes that peer's handles and buffers for arrays in `where`. False if there is no room. */
    bool (*prepare_peer)(const routine_call *c, place where);
    void (*run_peer)(const routine_call *c);
    int (*peer_info)(void);
    void (*finish_peer)(void);
} gpu_functions;

/* NULL without a GPU. */
const gpu_functions *gpu(void);
