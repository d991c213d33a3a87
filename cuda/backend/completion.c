/* tile_on_completion: a host function that is handed info. */
#include "backend/internal.h"

#include "core/error.h"

#include <pthread.h>
#include <stdlib.h>
#include <tile_cuda.h>
#include <unistd.h>

/* One pending completion. It is pinned, so that info can be copied here in stream order. A host
 * function may not free pinned memory, so notes are reused. Their pages outlast cudaDeviceReset. */
typedef struct note {
    int info;
    tile_completion_function function;
    void *user;
    bool in_graph; /* which may run many times, and gives the note back when it is destroyed */
    struct note *next;
} note;

static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;
static note *spare_notes;

static void CUDART_CB release_note(void *argument) {
    note *returned = argument;
    pthread_mutex_lock(&spare_lock);
    returned->next = spare_notes;
    spare_notes = returned;
    pthread_mutex_unlock(&spare_lock);
}

static note *take(size_t page_bytes) {
    pthread_mutex_lock(&spare_lock);
    note *taken = spare_notes;
    if (taken)
        spare_notes = taken->next;
    pthread_mutex_unlock(&spare_lock);
    if (taken || !(taken = aligned_alloc(page_bytes, page_bytes)))
        return taken;
    for (size_t i = 1; i < page_bytes / sizeof *taken; i++)
        release_note(taken + i);
    return taken;
}

static cudaError_t pin(note *n, size_t page_bytes) {
    static pthread_mutex_t pinning = PTHREAD_MUTEX_INITIALIZER;
    cudaError_t error = cudaSuccess;
    int ordinal = 0;
    pthread_mutex_lock(&pinning);
    if (tl_cuda_locate(n, &ordinal) != MEMORY_PINNED) {
        tl_cuda_relax_capture(true);
        error = cudaHostRegister((char *)n - (uintptr_t)n % page_bytes, page_bytes,
                                 cudaHostRegisterPortable);
        tl_cuda_relax_capture(false);
    }
    pthread_mutex_unlock(&pinning);
    return error;
}

static void CUDART_CB deliver(void *argument) {
    note *n = argument;
    n->function(n->info, n->user);
    if (!n->in_graph)
        release_note(n);
}

static cudaError_t hand_to_graph(note *n, cudaStream_t stream) {
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = NULL;
#if CUDART_VERSION >= 13000
    cudaError_t error = cudaStreamGetCaptureInfo(stream, &capture, NULL, &graph, NULL, NULL, NULL);
#else
    cudaError_t error = cudaStreamGetCaptureInfo(stream, &capture, NULL, &graph, NULL, NULL);
#endif
    if (error || capture != cudaStreamCaptureStatusActive)
        return error;
    cudaUserObject_t owner = NULL;
    error = cudaUserObjectCreate(&owner, n, release_note, 1, cudaUserObjectNoDestructorSync);
    n->in_graph = !error;
    return error ? error : cudaGraphRetainUserObject(graph, owner, 1, cudaGraphUserObjectMove);
}

static int enqueue(cudaStream_t stream, const int *info, note contents) {
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    note *n = take(page_bytes);
    if (!n)
        return tl_fail(TILE_ERROR_MEMORY, "no host memory for a completion function");
    *n = contents;
    cudaError_t error = pin(n, page_bytes);
    if (!error)
        error = hand_to_graph(n, stream);
    if (!error)
        error = cudaMemcpyAsync(&n->info, info, sizeof *info, cudaMemcpyDefault, stream);
    if (!error)
        error = cudaLaunchHostFunc(stream, deliver, n);
    if (error && !n->in_graph)
        release_note(n);
    return tl_cuda_check(error, "adding a completion function");
}

int tile_on_completion(cudaStream_t stream, const int *info, tile_completion_function function,
                       void *user) {
    int ordinal = 0, current = NO_DEVICE;
    if (tl_cuda_locate(info, &ordinal) == MEMORY_PAGEABLE)
        return tl_fail(-2, "info must point to device or pinned memory");
    if (!function)
        return tl_fail(-3, "function is NULL");
    int status = tl_cuda_selected(&current);
    if (status || (current == NO_DEVICE && (status = tl_cuda_select(ordinal))))
        return status;
    status = enqueue(stream, info, (note){.function = function, .user = user});
    if (current == NO_DEVICE)
        tl_cuda_select(NO_DEVICE);
    return status;
}
