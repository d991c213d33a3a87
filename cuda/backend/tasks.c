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

/* The kernels in order of their chains' length, which is also the order of their peak rates. Tuned
 * on an H100. */
static cudaError_t solve(const task *work, scratch space, cudaStream_t stream) {
    view x = work->out;
    bool single = element_is_single(x.type);
    int64_t entries = max64(x.rows, 512) * x.cols, count = max64(work->count, 1);
    int64_t most_narrow = !single ? 1 << 18 : x.cols > 64 ? 1 << 19 : 1 << 20;
    if ((x.cols <= 8 || entries <= most_narrow / count) &&
        space.bytes >= tl_narrow_solve_scratch(x))
        return tl_launch_narrow_solve(work, space, stream);
    if (x.rows <= LARGEST_SMALL_ORDER)
        return tl_launch_column_solve(work, stream);
    if (!single && x.rows > 64 && entries <= (1 << 20) / count)
        return tl_launch_band_solve(work, space, stream);
    return tl_launch_wide_solve(work, space, stream);
}

/* Tuned on an H100. */
static int gram(cuda_library *library, cudaStream_t stream, const task *work, scratch space) {
    const view a = work->in[0];
    const int slices =
        (int)min64(library->largest_cluster, tl_gram_slices(a, library->multiprocessors));
    if (slices <= 1 && a.cols > (a.rows <= 1024 || !view_is_aligned(a) ? 512 : 256))
        return tl_cuda_gram(library, stream, work, space);
    return tl_cuda_check(slices > 1 ? tl_launch_sliced_gram(work, slices, stream)
                                    : tl_launch_gram(work, stream),
                         "starting syrk");
}

static int start(cuda_library *library, cudaStream_t stream, const task *work, scratch space) {
    cudaError_t error = cudaErrorNotSupported;
    switch (work->kernel) {
    case KERNEL_GEMM:
        return tl_cuda_gemm(library, stream, work, space);
    case KERNEL_GRAM:
        return gram(library, stream, work, space);
    case KERNEL_EMULATE:
        return tl_cuda_emulate(library, stream, work, space);
    case KERNEL_POTRF:
    case KERNEL_TRSM:
    case KERNEL_HERK:
        error = tl_launch_tiles(work, space, stream);
        break;
    case KERNEL_COPY:
        error = copy(work->out, work->in[0], stream);
        break;
    case KERNEL_COPY_LOWER:
        error = tl_launch_copy_lower(work, stream);
        break;
    case KERNEL_COPY_RUNS:
        error = tl_launch_copy_runs(work, stream);
        break;
    case KERNEL_ZERO:
        error = zero(work->out, stream);
        break;
    case KERNEL_SOLVE:
        error = solve(work, space, stream);
        break;
    case KERNEL_TRTRI:
    case KERNEL_LAUUM:
        error = tl_launch_small_inverse(work, stream);
        break;
    case KERNEL_HEMM:
        error = work->out.cols == 1 ? tl_launch_hemv(work, space, stream)
                                    : tl_launch_multiply(work, stream);
        break;
    case KERNEL_ROW_SUMS:
        error = tl_launch_multiply(work, stream);
        break;
    case KERNEL_ADD:
        error = tl_launch_add(work, stream);
        break;
    case KERNEL_NORMS:
        error = tl_launch_norms(work, stream);
        break;
    case KERNEL_SQUARES:
        error = tl_launch_squares(work, stream);
        break;
    case KERNEL_ROTATE:
        error = tl_launch_rotate(work, space, stream);
        break;
    case KERNEL_PIVOTED:
        error = tl_launch_pivoted(work, space, stream);
        break;
    case KERNEL_DIAGONAL:
        error = tl_launch_diagonal(work, stream);
        break;
    case KERNEL_POTRF_BATCH:
        error = tl_cuda_factor_batch(work, space, stream);
        break;
    case KERNEL_POTRS_BATCH:
    case KERNEL_TRSM_BATCH:
        error = tl_cuda_solve_batch(work, space, stream, solve);
        break;
    case KERNEL_POTRI_BATCH:
        error = tl_cuda_invert_batch(work, stream);
        break;
    case KERNEL_LOGDET_BATCH:
        error = tl_launch_batch_logdet(work, stream);
        break;
    case KERNEL_SPLIT:
        error = tl_launch_split(work, stream);
        break;
    case KERNEL_UNITS:
        error = tl_launch_units(work, stream);
        break;
    case KERNEL_TRMM:
    case KERNEL_MESSAGE:
    case KERNEL_FILL:
        break;
    }
    return tl_cuda_check(error, "starting a task");
}

int tl_cuda_launch(void *library, void *queue, const task *work, scratch space) {
    nvtxRangePushA(kernel_name(work->kernel));
    int status = start(library, queue, work, space);
    nvtxRangePop();
    return status;
}
