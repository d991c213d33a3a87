/* Streams with the attributes of a stream of the caller's. */
#include "backend/internal.h"

#include <string.h>

typedef struct {
    bool copied;
    int ordinal, priority;
    struct cudaAccessPolicyWindow window;
    enum cudaSynchronizationPolicy synchronization;
    cudaLaunchMemSyncDomain domain;
} stream_style;

_Static_assert(sizeof(stream_style) <= sizeof(queue_style){0}.words,
               "a style must fit its opaque form");

int tl_cuda_queue_attributes(void *queue, queue_style *style) {
    stream_style copy;
    memset(&copy, 0, sizeof copy); /* styles are compared as bytes */
    cudaStreamAttrValue window = {0}, synchronization = {0}, domain = {0};
    cudaError_t error = cudaGetDevice(&copy.ordinal);
    if (!error)
        error = cudaStreamGetPriority(queue, &copy.priority);
    if (!error)
        error = cudaStreamGetAttribute(queue, cudaStreamAttributeAccessPolicyWindow, &window);
    if (!error)
        error = cudaStreamGetAttribute(queue, cudaStreamAttributeSynchronizationPolicy,
                                       &synchronization);
    if (!error)
        error = cudaStreamGetAttribute(queue, cudaStreamAttributeMemSyncDomain, &domain);
    copy.copied = true;
    copy.window = window.accessPolicyWindow;
    copy.synchronization = synchronization.syncPolicy;
    copy.domain = domain.memSyncDomain;
    memset(style, 0, sizeof *style);
    memcpy(style, &copy, sizeof copy);
    return tl_cuda_check(error, "reading a stream's attributes");
}

static cudaError_t apply(const stream_style *style, cudaStream_t stream) {
    int ordinal = 0;
    cudaError_t error = cudaGetDevice(&ordinal);
    if (!error && style->window.num_bytes && ordinal == style->ordinal)
        error = cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow,
                                       &(cudaStreamAttrValue){.accessPolicyWindow = style->window});
    /* A stream that never had a policy set reports one that cannot be set. */
    if (!error && style->synchronization > cudaSyncPolicyAuto &&
        style->synchronization <= cudaSyncPolicyBlockingSync)
        error =
            cudaStreamSetAttribute(stream, cudaStreamAttributeSynchronizationPolicy,
                                   &(cudaStreamAttrValue){.syncPolicy = style->synchronization});
    if (!error && style->domain)
        error = cudaStreamSetAttribute(stream, cudaStreamAttributeMemSyncDomain,
                                       &(cudaStreamAttrValue){.memSyncDomain = style->domain});
    return error;
}

int tl_cuda_queue_create(const queue_style *opaque_style, bool urgent, void **queue) {
    stream_style style;
    memcpy(&style, opaque_style, sizeof style);
    int least = 0, greatest = 0;
    cudaStream_t stream = NULL;
    cudaError_t error = cudaDeviceGetStreamPriorityRange(&least, &greatest);
    /* Lower numbers go first. The bulk work steps down if it must, to leave a rank above it. */
    int bulk = style.priority > greatest ? style.priority : greatest + 1;
    if (!error && range_length(opaque_style->partition))
        return tl_cuda_partition_queue(opaque_style->partition, bulk - urgent, queue);
    if (!error)
        error = cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, bulk - urgent);
    if (!error && style.copied)
        error = apply(&style, stream);
    if (error && stream)
        cudaStreamDestroy(stream);
    *queue = error ? NULL : stream;
    return tl_cuda_check(error, "creating a stream");
}
