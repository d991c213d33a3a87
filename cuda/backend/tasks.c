/* Turns a task into CUDA calls. */
#include "backend/internal.h"

#include "core/error.h"

#include <limits.h>
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>

static int prepare_kernels(cuda_library *library) {
    int major = 0;
    cudaError_t error = cudaGetDevice(&library->ordinal);
    if (!error)
        error = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, library->ordinal);
    if (!error)
        error = cudaDeviceGetAttribute(&library->multiprocessors, cudaDevAttrMultiProcessorCount,
                                       library->ordinal);
    library->hopper = major == 9;
    if (!error)
        error = tl_prepare_tiles();
    if (!error)
        error = tl_prepare_narrow_solve();
    if (!error)
        error = tl_prepare_wide_solve();
    if (!error)
        error = tl_prepare_gram();
    if (!error && library->hopper)
        error = tl_prepare_hopper_products();
    if (!error && library->hopper)
        error = tl_prepare_sliced_gram(&library->largest_cluster);
    return tl_cuda_check(error, "loading the kernels");
}

int tl_cuda_library_open(void **library) {
    cuda_library *opened = calloc(1, sizeof *opened);
    if (!opened)
        return tl_fail(TILE_ERROR_MEMORY, "no host memory for a device's state");
    int status = prepare_kernels(opened);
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

/* A plain copy between two GPUs needs both ends mapped on one of them. Enabling peer access does
 * that for cudaMalloc's memory, but not for a pool's or the virtual-memory API's. */
static cudaError_t copy_lines(view to, view from, cudaStream_t stream) {
    size_t width = (size_t)view_line_bytes(to), lines = (size_t)view_lines(to);
    struct cudaMemcpy3DPeerParms peers = {
        .srcPtr = {from.data, (size_t)view_pitch(from), width, lines},
        .dstPtr = {to.data, (size_t)view_pitch(to), width, lines},
        .extent = {width, lines, 1}};
    if (tl_cuda_locate(from.data, &peers.srcDevice) == MEMORY_DEVICE &&
        tl_cuda_locate(to.data, &peers.dstDevice) == MEMORY_DEVICE &&
        peers.srcDevice != peers.dstDevice)
        return cudaMemcpy3DPeerAsync(&peers, stream);
    return cudaMemcpy2DAsync(to.data, peers.dstPtr.pitch, from.data, peers.srcPtr.pitch, width,
                             lines, cudaMemcpyDefault, stream);
}

static cudaError_t copy(view to, view from, cudaStream_t stream) {
    /* A 2D copy takes no pitch past 2^31 - 1, so those go line by line. */
    if (max64(view_pitch(to), view_pitch(from)) <= INT_MAX)
        return copy_lines(to, from, stream);
    cudaError_t error = cudaSuccess;
    for (int64_t line = 0; line < view_lines(to) && !error; line++)
        error = copy_lines(view_of_bytes(to.data + line * view_pitch(to), view_line_bytes(to)),
                           view_of_bytes(from.data + line * view_pitch(from), view_line_bytes(to)),
                           stream);
    return error;
}

int tl_cuda_copy_now(view to, view from) {
    cudaError_t error = copy(to, from, cudaStreamLegacy);
    return tl_cuda_check(error ? error : cudaStreamSynchronize(cudaStreamLegacy), "copying");
}

static cudaError_t zero(view v, cudaStream_t stream) {
    return cudaMemset2DAsync(v.data, (size_t)view_pitch(v), 0, (size_t)view_line_bytes(v),
                             (size_t)view_lines(v), stream);
}

/* Tuned on an H100. */
static int gram(cuda_library *library, cudaStream_t stream, const gram_args *work, scratch space) {
    const view a = work->a;
    const int slices =
        (int)min64(library->largest_cluster, tl_gram_slices(a, library->multiprocessors));
    if (slices <= 1 && a.cols > (a.rows <= 1024 || !view_is_aligned(a) ? 512 : 256))
        return tl_cuda_gram(library, stream, work, space);
    return tl_cuda_check(slices > 1 ? tl_launch_sliced_gram(work, slices, stream)
                                    : tl_launch_gram(work, stream),
                         "starting syrk");
}

static cudaError_t by_tiles(const task *t, scratch space, cudaStream_t stream) {
    tile_args work = {t->kernel, .batch = {.count = 1}};
    if (t->kernel == KERNEL_POTRF) {
        work.batch.out = t->potrf.a;
        work.batch.results = view_of_int(t->potrf.info);
        work.offset = t->potrf.offset;
        work.tf32 = t->potrf.tf32;
    } else {
        const bool solving = t->kernel == KERNEL_TRSM;
        work.batch.out = solving ? t->trsm.b : t->herk.c;
        work.batch.in = solving ? t->trsm.l : t->herk.a;
        work.tf32 = solving ? t->trsm.tf32 : t->herk.tf32;
    }
    return tl_launch_tiles(&work, space, stream);
}

static int checked(cudaError_t error) {
    return tl_cuda_check(error, "starting a task");
}

static int start(cuda_library *library, cudaStream_t stream, const task *t, scratch space) {
    switch (t->kernel) {
    case KERNEL_COPY:
        return checked(copy(t->copy.to, t->copy.from, stream));
    case KERNEL_COPY_LOWER:
        return checked(tl_launch_copy_lower(&t->copy_lower, stream));
    case KERNEL_COPY_RUNS:
        return checked(tl_launch_copy_runs(&t->copy_runs, stream));
    case KERNEL_ZERO:
        return checked(zero(t->zero, stream));
    case KERNEL_ADD:
        return checked(tl_launch_add(&t->add, stream));
    case KERNEL_POTRF:
    case KERNEL_TRSM:
    case KERNEL_HERK:
        return checked(by_tiles(t, space, stream));
    case KERNEL_GRAM:
        return gram(library, stream, &t->gram, space);
    case KERNEL_GEMM:
        return tl_cuda_gemm(library, stream, &t->gemm, space);
    case KERNEL_HEMM:
        return checked(t->hemm.c.cols == 1 ? tl_launch_hemv(&t->hemm, space, stream)
                                           : tl_launch_hemm(&t->hemm, stream));
    case KERNEL_SOLVE:
        return checked(tl_cuda_solve(&t->solve, space, stream));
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
        return checked(tl_cuda_batch(&t->batch, space, stream));
    case KERNEL_ROW_SCALES:
        return checked(tl_launch_row_scales(&t->row_scales, stream));
    case KERNEL_SPLIT:
        return checked(tl_launch_split(&t->split, stream));
    case KERNEL_EMULATE:
        return tl_cuda_emulate(library, stream, &t->emulate, space);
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
