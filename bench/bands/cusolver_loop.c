#include "cusolver_loop.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#define NARROW(v) (void *)(v).data, (int)(v).ld

static const cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
static const double one = 1, minus_one = -1;

static struct {
    cusolverDnHandle_t solver;
    cublasHandle_t blas;
    void *space, *info;
    int entries;
} peer;

static void require(int status) {
    if (status)
        die("cuSOLVER's loop failed with status %d", status);
}

static void make_room_for(view a) {
    int entries = 0;
    if (!peer.solver)
        require(cusolverDnCreate(&peer.solver) || cublasCreate(&peer.blas) ||
                cudaMalloc(&peer.info, sizeof(int)));
    require((int)cusolverDnDpotrf_bufferSize(peer.solver, lower, (int)a.rows, NARROW(a), &entries));
    if (entries <= peer.entries)
        return;
    require(cudaFree(peer.space) || cudaMalloc(&peer.space, (size_t)entries * sizeof(double)));
    peer.entries = entries;
}

static void potrf(view a) {
    require((int)cusolverDnDpotrf(peer.solver, lower, (int)a.rows, NARROW(a), peer.space,
                                  peer.entries, peer.info));
}

/* b = b l^-T, and c -= b b^T */
static void eliminate(view l, view b, view c) {
    require(cublasDtrsm(peer.blas, CUBLAS_SIDE_RIGHT, lower, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT,
                        (int)b.rows, (int)b.cols, &one, NARROW(l), NARROW(b)) ||
            cublasDsyrk(peer.blas, lower, CUBLAS_OP_N, (int)b.rows, (int)b.cols, &minus_one,
                        NARROW(b), &one, NARROW(c)));
}

static view block_of_part(const sparse *a, int part, int64_t index) {
    return view_cols(a->arrays[part], index * a->nb, a->nb);
}

void factor_by_cusolver_loop(const sparse *a) {
    const view tip = a->arrays[3];
    make_room_for(block_of_part(a, 0, 0));
    if (a->m)
        make_room_for(tip);
    for (int64_t k = 0; k < a->blocks; k++) {
        const view l = block_of_part(a, 0, k), border = block_of_part(a, 2, k);
        const bool last = k + 1 == a->blocks;
        potrf(l);
        if (!last)
            eliminate(l, block_of_part(a, 1, k), block_of_part(a, 0, k + 1));
        if (a->m)
            eliminate(l, border, tip);
        if (a->m && !last)
            require((int)cublasDgemm(peer.blas, CUBLAS_OP_N, CUBLAS_OP_T, (int)a->m, (int)a->nb,
                                     (int)a->nb, &minus_one, NARROW(border),
                                     NARROW(block_of_part(a, 1, k)), &one,
                                     NARROW(block_of_part(a, 2, k + 1))));
    }
    if (a->m)
        potrf(tip);
    require((int)cudaDeviceSynchronize());
}
