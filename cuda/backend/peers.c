/* Memory that other GPUs can read. It comes from a pool that is opened to them, since peer access
 * belongs to the program: its own cudaDeviceEnablePeerAccess would fail after one of ours. */
#include "backend/internal.h"

#include <pthread.h>

enum { MOST_ORDINALS = 64 };

/* Returns a GPU's pool, which lasts as long as the process, or NULL if it can have none. */
static cudaMemPool_t pool_of(int ordinal) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static cudaMemPool_t pools[MOST_ORDINALS];
    if (ordinal >= MOST_ORDINALS)
        return NULL;
    struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned};
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = ordinal;
    pthread_mutex_lock(&lock);
    if (!pools[ordinal] && cudaMemPoolCreate(&pools[ordinal], &properties)) {
        pools[ordinal] = NULL;
        cudaGetLastError();
    }
    cudaMemPool_t pool = pools[ordinal];
    pthread_mutex_unlock(&lock);
    return pool;
}

bool tl_cuda_reach(int peer) {
    struct cudaMemAccessDesc access = {.flags = cudaMemAccessFlagsProtReadWrite};
    access.location.type = cudaMemLocationTypeDevice;
    int possible = 0;
    if (tl_cuda_selected(&access.location.id) || access.location.id == peer)
        return access.location.id == peer;
    cudaError_t error = cudaDeviceCanAccessPeer(&possible, access.location.id, peer);
    cudaMemPool_t pool = !error && possible ? pool_of(peer) : NULL;
    if (pool)
        error = cudaMemPoolSetAccess(pool, &access, 1);
    if (error)
        cudaGetLastError();
    return pool && !error;
}

int tl_cuda_allocate_mapped(int64_t bytes, void **address) {
    int ordinal = 0;
    const int status = tl_cuda_selected(&ordinal);
    if (status)
        return status;
    cudaMemPool_t pool = pool_of(ordinal);
    cudaStream_t stream = NULL;
    cudaError_t error = pool ? cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)
                             : cudaMalloc(address, (size_t)bytes);
    if (stream) {
        error = cudaMallocFromPoolAsync(address, (size_t)bytes, pool, stream);
        error = error ? error : cudaStreamSynchronize(stream);
        cudaStreamDestroy(stream);
    }
    return tl_cuda_check(error, "allocating device memory");
}

void tl_cuda_release_mapped(void *address) {
    int ordinal = 0;
    cudaFree(address);
    cudaMemPool_t pool = tl_cuda_selected(&ordinal) ? NULL : pool_of(ordinal);
    if (pool)
        cudaMemPoolTrimTo(pool, 0);
}
