/* tile_on_completion: a host function that is handed info. */
#include "internal.h"

#include "core/error.h"

#include <pthread.h>
#include <tile_cuda.h>

enum { NOTES_IN_BATCH = 128 };

/* Pinned, so that info can be copied here in stream order. A host function may not free pinned
 * memory, so notes are reused instead. */
typedef struct note {
    int info;
    tile_completion_function function;
    void *user;
    bool in_graph; /* which may run many times, and gives the note back when it is destroyed */
    struct note *next;
} note;

static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;
static note *spare_notes;

static void CUDART_CB give_back(void *argument) {
    note *returned = argument;
    pthread_mutex_lock(&spare_lock);
    returned->next = spare_notes;
    spare_notes = returned;
    pthread_mutex_unlock(&spare_lock);
}

static cudaError_t take(note **taken) {
    pthread_mutex_lock(&spare_lock);
    *taken = spare_notes;
    if (*taken)
        spare_notes = (*taken)->next;
    pthread_mutex_unlock(&spare_lock);
    if (*taken)
        return cudaSuccess;
    void *batch = NULL;
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    cudaError_t error = cudaHostAlloc(&batch, NOTES_IN_BATCH * sizeof(note), cudaHostAllocPortable);
    cudaThreadExchangeStreamCaptureMode(&mode);
    *taken = batch;
    for (int i = 1; i < NOTES_IN_BATCH && !error; i++)
        give_back(*taken + i);
    return error;
}

static void CUDART_CB deliver(void *argument) {
    note *n = argument;
    n->function(n->info, n->user);
    if (!n->in_graph)
        give_back(n);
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
    error = cudaUserObjectCreate(&owner, n, give_back, 1, cudaUserObjectNoDestructorSync);
    n->in_graph = !error;
    return error ? error : cudaGraphRetainUserObject(graph, owner, 1, cudaGraphUserObjectMove);
}

int tile_on_completion(cudaStream_t stream, const int *info, tile_completion_function function,
                       void *user) {
    int ordinal = 0;
    if (tl_cuda_locate(info, &ordinal) == MEMORY_PAGEABLE)
        return tl_fail(-2, "info must point to device or pinned memory");
    if (!function)
        return tl_fail(-3, "function is NULL");
    note *n = NULL;
    cudaError_t error = take(&n);
    if (error)
        return tl_cuda_check(error, "pinning memory");
    *n = (note){.function = function, .user = user};
    error = hand_to_graph(n, stream);
    if (!error)
        error = cudaMemcpyAsync(&n->info, info, sizeof *info, cudaMemcpyDefault, stream);
    if (!error)
        error = cudaLaunchHostFunc(stream, deliver, n);
    if (error && !n->in_graph)
        give_back(n);
    return tl_cuda_check(error, "adding a completion function");
}
