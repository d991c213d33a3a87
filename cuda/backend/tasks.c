/* Turns a task into CUDA calls. */
#include "backend/internal.h"

#include "core/error.h"

#include <limits.h>
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>

static int prepare_kernels(cuda_library *library) {
    card own = {0};
    cudaError_t error = cudaGetDevice(&library->ordinal);
    if (!error)
        error =
            cudaDeviceGetAttribute(&own.major, cudaDevAttrComputeCapabilityMajor, library->ordinal);
    if (!error)
        error =
            cudaDeviceGetAttribute(&own.minor, cudaDevAttrComputeCapabilityMinor, library->ordinal);
    if (!error)
        error = cudaDeviceGetAttribute(&library->multiprocessors, cudaDevAttrMultiProcessorCount,
                                       library->ordinal);
    library->tuning = tl_tuning_for(&own);
    if (!error)
        error = tl_prepare_tiles();
    if (!error)
        error = tl_prepare_envelope();
    if (!error)
        error = tl_prepare_narrow_solve();
    if (!error)
        error = tl_prepare_wide_solve();
    if (!error)
        error = tl_prepare_gram();
    if (!error)
        error = tl_prepare_guard();
    if (!error)
        error = tl_prepare_pairs();
    if (!error && library->tuning.hopper_kernels)
        error = tl_prepare_hopper_pairs();
    if (!error && library->tuning.hopper_kernels)
        error = tl_prepare_hopper_products();
    if (!error && library->tuning.hopper_kernels)
        error = tl_prepare_hopper_gram(&library->largest_cluster);
    return tl_cuda_check(error, "loading the kernels");
}

int tl_cuda_library_open(int multiprocessors, void **library) {
    cuda_library *opened = calloc(1, sizeof *opened);
    if (!opened)
        return tl_fail(TILE_ERROR_MEMORY, "no host memory for a device's state");
    int status = prepare_kernels(opened);
    if (multiprocessors) { /* a partition is cut with no regard to clusters of more than a pair */
        opened->multiprocessors = multiprocessors;
        opened->largest_cluster = (int)min64(opened->largest_cluster, PRODUCT_PAIR);
    }
    if (!status)
        status = tl_cublas_check(cublasCreate(&opened->cublas), "starting");
    if (status)
        free(opened);
    else
        *library = opened;
    return status;
}

void tl_cuda_library_close(void *library) {
    cuda_library *closed = library;
    cublasDestroy(closed->cublas);
    if (closed->pool)
        cudaMemPoolDestroy(closed->pool);
    free(closed);
}

/* Copies a rectangle, between GPUs as a peer copy. A plain one needs both ends mapped on one GPU,
 * and a caller's array is not. */
static cudaError_t copy_lines(view to, view from, bool as_peers, cudaStream_t stream) {
    size_t width = (size_t)view_line_bytes(to), lines = (size_t)view_lines(to);
    struct cudaMemcpy3DPeerParms peers = {
        .srcPtr = {from.data, (size_t)view_pitch(from), width, lines},
        .dstPtr = {to.data, (size_t)view_pitch(to), width, lines},
        .extent = {width, lines, 1}};
    if (tl_cuda_locate(from.data, &peers.srcDevice) == MEMORY_DEVICE &&
        tl_cuda_locate(to.data, &peers.dstDevice) == MEMORY_DEVICE &&
        (as_peers || peers.srcDevice != peers.dstDevice))
        return cudaMemcpy3DPeerAsync(&peers, stream);
    return cudaMemcpy2DAsync(to.data, peers.dstPtr.pitch, from.data, peers.srcPtr.pitch, width,
                             lines, cudaMemcpyDefault, stream);
}

static cudaError_t copy(view to, view from, bool as_peers, cudaStream_t stream) {
    /* A 2D copy takes no pitch past 2^31 - 1, so those go line by line. */
    if (max64(view_pitch(to), view_pitch(from)) <= INT_MAX)
        return copy_lines(to, from, as_peers, stream);
    cudaError_t error = cudaSuccess;
    for (int64_t line = 0; line < view_lines(to) && !error; line++)
        error = copy_lines(view_of_bytes(to.data + line * view_pitch(to), view_line_bytes(to)),
                           view_of_bytes(from.data + line * view_pitch(from), view_line_bytes(to)),
                           as_peers, stream);
    return error;
}

int tl_cuda_copy_now(view to, view from) {
    cudaError_t error = copy(to, from, false, cudaStreamLegacy);
    return tl_cuda_check(error ? error : cudaStreamSynchronize(cudaStreamLegacy), "copying");
}

static cudaError_t zero(view v, cudaStream_t stream) {
    return cudaMemset2DAsync(v.data, (size_t)view_pitch(v), 0, (size_t)view_line_bytes(v),
                             (size_t)view_lines(v), stream);
}

static int gram(cuda_library *library, cudaStream_t stream, const gram_args *work, scratch space) {
    const gram_choice choice = tl_select_gram(&library->tuning, work->a, library->multiprocessors,
                                              library->largest_cluster);
    if (choice.kernel == GRAM_CUBLAS)
        return tl_cuda_gram(library, stream, work, space);
    return tl_cuda_check(choice.kernel == GRAM_SLICED
                             ? tl_launch_hopper_gram(work, choice.slices, stream)
                             : tl_launch_gram(work, choice.kernel, stream),
                         "starting syrk");
}

static int checked(cudaError_t error) {
    return tl_cuda_check(error, "starting a task");
}

static int start(cuda_library *library, cudaStream_t stream, const task *t, scratch space) {
    /* With the scratch that is meant for INT8 products, cuBLAS would offer slower kernels too. */
    if (t->kernel == KERNEL_GEMM || t->kernel == KERNEL_GRAM)
        space.bytes = min64(space.bytes, LARGEST_SCRATCH);
    switch (t->kernel) {
    case KERNEL_COPY:
        return checked(copy(t->copy.to, t->copy.from, t->copy.as_peers, stream));
    case KERNEL_COPY_LOWER:
        return checked(tl_launch_copy_lower(&t->copy_lower, stream));
    case KERNEL_COPY_RUNS:
        return checked(tl_launch_copy_runs(&t->copy_runs, stream));
    case KERNEL_GATHER:
        return checked(tl_launch_gather(&t->gather, stream));
    case KERNEL_ZERO:
        return checked(zero(t->zero, stream));
    case KERNEL_ADD:
        return checked(tl_launch_add(&t->add, stream));
    case KERNEL_POTRF:
    case KERNEL_TRSM:
    case KERNEL_HERK:
        return checked(tl_cuda_tiles(&library->tuning, t, space, stream));
    case KERNEL_PBTRF:
        return checked(tl_launch_envelope(
            &t->pbtrf, tl_select_envelope(&library->tuning, &t->pbtrf), space, stream));
    case KERNEL_GRAM:
        return gram(library, stream, &t->gram, space);
    case KERNEL_GEMM:
        return tl_cuda_gemm(library, stream, &t->gemm, space);
    case KERNEL_HEMM:
        return checked(t->hemm.c.cols == 1 ? tl_launch_hemv(&t->hemm, space, stream)
                                           : tl_launch_hemm(&t->hemm, stream));
    case KERNEL_SOLVE:
        return checked(tl_cuda_solve(&library->tuning, &t->solve, space, stream));
    case KERNEL_TRTRI:
        return checked(tl_launch_trtri(&t->trtri, stream));
    case KERNEL_LAUUM:
        return checked(tl_launch_lauum(&t->lauum, stream));
    case KERNEL_ROW_SUMS:
        return checked(tl_launch_row_sums(&t->row_sums, stream));
    case KERNEL_NORMS:
        return checked(tl_launch_norms(&t->norms, stream));
    case KERNEL_SQUARES:
        return checked(tl_launch_squares(&t->squares, stream));
    case KERNEL_DIAGONAL:
        return checked(tl_launch_diagonal(&t->diagonal, stream));
    case KERNEL_ROTATE:
        return checked(tl_launch_rotate(&t->rotate, space, stream));
    case KERNEL_PIVOTED:
        return checked(tl_launch_pivoted(&t->pivoted, space, stream));
    case KERNEL_BATCH:
        return checked(tl_cuda_batch(&library->tuning, &t->batch, space, stream));
    case KERNEL_ROW_SCALES:
        return checked(tl_launch_row_scales(&t->row_scales, stream));
    case KERNEL_SPLIT:
        return checked(tl_launch_split(&t->split, stream));
    case KERNEL_EMULATE:
        return tl_cuda_emulate(library, stream, &t->emulate, space);
    case KERNEL_SPLIT_PAIRS:
        return checked(tl_launch_split_pairs(&t->split, stream));
    case KERNEL_MULTIPLY_PAIRS:
        return tl_cuda_multiply_pairs(library, stream, &t->emulate);
    case KERNEL_SAMPLE:
        return checked(tl_launch_sample(&t->sample, stream));
    case KERNEL_GUARD:
        return checked(tl_launch_guard(&t->guard, stream));
    case KERNEL_TRMM:
        break;
    }
    return checked(cudaErrorNotSupported);
}

int tl_cuda_launch(void *library, void *queue, const task *work, scratch space) {
    nvtxRangePushA(tl_footprint(work).name);
    int status = start(library, queue, work, space);
    nvtxRangePop();
    return status;
}
