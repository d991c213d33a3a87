/* CUDA devices, memory and events behind the back-end table. */
#include "backend/internal.h"

#include "core/error.h"

#include <stdio.h>

enum { OLDEST_ARCHITECTURE = 8, LEAST_POOL_LIMIT = 64 << 20 };

static int list(int ordinals[MAX_DEVICES]) {
    int visible = 0, count = 0, driver = 0;
    if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0)
        return tl_fail(0, "there is no CUDA driver");
    cudaError_t error = cudaGetDeviceCount(&visible);
    for (int ordinal = 0; !error && ordinal < visible && count < MAX_DEVICES; ordinal++) {
        int major = 0;
        error = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal);
        if (major >= OLDEST_ARCHITECTURE)
            ordinals[count++] = ordinal;
    }
    tl_cuda_check(error, "looking for a GPU");
    if (error == cudaErrorInitializationError)
        return tl_fail(0, "%s, as it does in a process that was forked after CUDA had started",
                       tile_last_error());
    if (error)
        return 0;
    return count ? count : tl_fail(0, "no GPU has compute capability 8.0 or later");
}

static int name_of(int ordinal, char *name, size_t size) {
    struct cudaDeviceProp properties;
    int status = tl_cuda_check(cudaGetDeviceProperties(&properties, ordinal), "naming a GPU");
    if (!status)
        snprintf(name, size, "%s", properties.name);
    return status;
}

static int memory(size_t *available, size_t *total) {
    return tl_cuda_check(cudaMemGetInfo(available, total), "asking for free memory");
}

static int allocate(memory_kind kind, int64_t bytes, void **address) {
    if (kind == MEMORY_DEVICE)
        return tl_cuda_check(cudaMalloc(address, (size_t)bytes), "allocating device memory");
    return tl_cuda_check(
        cudaHostAlloc(address, (size_t)bytes, cudaHostAllocPortable | cudaHostAllocMapped),
        "pinning memory");
}

static void release(memory_kind kind, void *address) {
    if (kind == MEMORY_DEVICE)
        cudaFree(address);
    else
        cudaFreeHost(address);
}

static int pin(void *address, int64_t bytes) {
    return tl_cuda_check(cudaHostRegister(address, (size_t)bytes, cudaHostRegisterPortable),
                         "pinning memory");
}

static void unpin(void *address) {
    cudaHostUnregister(address);
}

static cudaError_t apply_pool_limit(const cuda_library *library) {
    uint64_t kept = (uint64_t)max64(library->pool_limit, LEAST_POOL_LIMIT);
    cudaError_t error =
        cudaMemPoolSetAttribute(library->pool, cudaMemPoolAttrReleaseThreshold, &kept);
    return error ? error : cudaMemPoolTrimTo(library->pool, kept);
}

static void limit_pool(void *library, int64_t bytes) {
    cuda_library *l = library;
    bool changes = l->pool && l->pool_limit != bytes;
    l->pool_limit = bytes;
    if (changes)
        apply_pool_limit(l);
}

/* Creates our own pool, because the default one gives its memory back at every synchronization. */
static cudaError_t create_pool(cuda_library *library) {
    struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned};
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = library->ordinal;
    cudaError_t error = cudaMemPoolCreate(&library->pool, &properties);
    return error ? error : apply_pool_limit(library);
}

static int allocate_in_order(void *library, void *queue, int64_t bytes, void **address) {
    cuda_library *l = library;
    int supported = 1;
    if (!l->pool)
        cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, l->ordinal);
    if (!supported)
        return tl_fail(TILE_ERROR_DEVICE,
                       "GPU %d has no memory pools, so asynchronous calls need an allocator: see "
                       "tile_context_set_allocator",
                       l->ordinal);
    cudaError_t error = l->pool ? cudaSuccess : create_pool(l);
    if (!error)
        error = cudaMallocFromPoolAsync(address, (size_t)bytes, l->pool, queue);
    return tl_cuda_check(error, "allocating workspace");
}

static int release_in_order(void *queue, void *address) {
    return tl_cuda_check(cudaFreeAsync(address, queue), "freeing workspace");
}

static int queue_synchronize(void *queue) {
    return tl_cuda_check(cudaStreamSynchronize(queue), "running a task");
}

static void queue_drain(void *queue) {
    cudaStreamSynchronize(queue);
}

static void queue_destroy(void *queue) {
    cudaStreamDestroy(queue);
}

static bool queue_captured(void *queue) {
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaStreamIsCapturing(queue, &status);
    return status != cudaStreamCaptureStatusNone;
}

static int queue_lend(void *queue, void **handle) {
    *handle = queue;
    return 0;
}

static int event_create(int flags, void **event) {
    unsigned cuda_flags = (flags & EVENT_BLOCKING ? cudaEventBlockingSync : 0U) |
                          (flags & EVENT_TIMED ? 0U : cudaEventDisableTiming);
    cudaEvent_t created = NULL;
    int status = tl_cuda_check(cudaEventCreateWithFlags(&created, cuda_flags), "creating an event");
    *event = created;
    return status;
}

static void event_destroy(void *event) {
    cudaEventDestroy(event);
}

static int event_record(void *event, void *queue) {
    return tl_cuda_check(cudaEventRecord(event, queue), "recording an event");
}

static int event_wait(void *event, void *queue) {
    return tl_cuda_check(cudaStreamWaitEvent(queue, event, 0), "ordering two streams");
}

static int event_query(void *event, bool *done) {
    cudaError_t error = cudaEventQuery(event);
    *done = error == cudaSuccess;
    return error == cudaErrorNotReady ? 0 : tl_cuda_check(error, "running a task");
}

static int event_synchronize(void *event) {
    return tl_cuda_check(cudaEventSynchronize(event), "running a task");
}

static int event_elapsed(void *from, void *to, double *seconds) {
    float milliseconds = 0;
    int status = tl_cuda_check(cudaEventElapsedTime(&milliseconds, from, to), "timing a task");
    *seconds = 1e-3 * (double)milliseconds;
    return status;
}

const backend *tl_cuda_backend(void) {
    static const backend table = {
        .prefix = "cuda",
        .slot_bytes = 16 << 20,
        .default_queue = cudaStreamLegacy,
        .list = list,
        .name = name_of,
        .is_started = tl_cuda_is_started,
        .describe = tl_cuda_describe,
        .measure_available = tl_cuda_measure_available,
        .locate = tl_cuda_locate,
        .selected = tl_cuda_selected,
        .select = tl_cuda_select,
        .reach = tl_cuda_reach,
        .memory = memory,
        .allocate = allocate,
        .release = release,
        .allocate_mapped = tl_cuda_allocate_mapped,
        .release_mapped = tl_cuda_release_mapped,
        .pin = pin,
        .unpin = unpin,
        .allocate_in_order = allocate_in_order,
        .release_in_order = release_in_order,
        .limit_pool = limit_pool,
        .copy_now = tl_cuda_copy_now,
        .library_open = tl_cuda_library_open,
        .library_close = tl_cuda_library_close,
        .launch = tl_cuda_launch,
        .queue_attributes = tl_cuda_queue_attributes,
        .queue_create = tl_cuda_queue_create,
        .queue_drain = queue_drain,
        .queue_synchronize = queue_synchronize,
        .queue_destroy = queue_destroy,
        .queue_captured = queue_captured,
        .relax_capture = tl_cuda_relax_capture,
        .queue_lend = queue_lend,
        .event_create = event_create,
        .event_destroy = event_destroy,
        .event_record = event_record,
        .event_wait = event_wait,
        .event_query = event_query,
        .event_synchronize = event_synchronize,
        .event_elapsed = event_elapsed,
    };
    return &table;
}
