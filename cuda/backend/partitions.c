/* Partitions of a card, by CUDA's green contexts. A logical device on one cannot lend its idle time
 * to the others, and so shows what a card of its own would do. */
#include "backend/internal.h"

#include "core/error.h"

#include <dlfcn.h>
#include <pthread.h>

#if CUDA_VERSION >= 12050

enum { MOST_PARTITIONS = 64, MOST_STEPS = 64 };

/* They last as long as the process. */
static struct {
    int ordinal;
    range multiprocessors;
    CUgreenCtx context;
} partitions[MOST_PARTITIONS];

/* Calls the driver, which is loaded by now. */
#define DRIVER(function, ...)                                                                      \
    __extension__({                                                                                \
        __typeof__(function) *found = NULL;                                                        \
        *(void **)&found = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #function);                    \
        found ? found(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED;                                     \
    })

static CUresult create_context(int ordinal, range partition, CUgreenCtx *context) {
    CUdevResource whole, steps[MOST_STEPS];
    CUdevResourceDesc description = NULL;
    unsigned count = MOST_STEPS;
    CUresult result = DRIVER(cuDeviceGetDevResource, ordinal, &whole, CU_DEV_RESOURCE_TYPE_SM);
    if (!result)
        result = DRIVER(cuDevSmResourceSplitByCount, steps, &count, &whole, NULL,
                        CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING, PARTITION_STEP);
    if (!result && partition.end > (int64_t)count * PARTITION_STEP)
        result = CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
    if (!result)
        result = DRIVER(cuDevResourceGenerateDesc, &description,
                        steps + partition.begin / PARTITION_STEP,
                        (unsigned)(range_length(partition) / PARTITION_STEP));
    return result ? result
                  : DRIVER(cuGreenCtxCreate, context, description, ordinal,
                           CU_GREEN_CTX_DEFAULT_STREAM);
}

static CUresult find_context(int ordinal, range partition, CUgreenCtx *context) {
    for (int i = 0; i < MOST_PARTITIONS; i++) {
        CUresult result = CUDA_SUCCESS;
        if (!partitions[i].context) {
            partitions[i].ordinal = ordinal;
            partitions[i].multiprocessors = partition;
            result = create_context(ordinal, partition, &partitions[i].context);
        }
        *context = partitions[i].context;
        if (partitions[i].ordinal == ordinal &&
            partitions[i].multiprocessors.begin == partition.begin &&
            partitions[i].multiprocessors.end == partition.end)
            return result;
    }
    return CUDA_ERROR_OUT_OF_MEMORY;
}

int tl_cuda_partition_queue(range partition, int priority, void **queue) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    CUgreenCtx context = NULL;
    CUstream stream = NULL;
    int ordinal = 0;
    const int status = tl_cuda_selected(&ordinal);
    if (status)
        return status;
    pthread_mutex_lock(&lock);
    CUresult result = find_context(ordinal, partition, &context);
    pthread_mutex_unlock(&lock);
    if (!result)
        result = DRIVER(cuGreenCtxStreamCreate, &stream, context, CU_STREAM_NON_BLOCKING, priority);
    *queue = stream;
    return result ? tl_fail(TILE_ERROR_SETTING,
                            "TILE_DEVICES asks for GPU %d's multiprocessors %d to %d, and CUDA "
                            "refuses with error %d",
                            ordinal, (int)partition.begin + 1, (int)partition.end, (int)result)
                  : 0;
}

#else

int tl_cuda_partition_queue(range partition, int priority, void **queue) {
    (void)partition, (void)priority, (void)queue;
    return tl_fail(TILE_ERROR_SETTING,
                   "partitions in TILE_DEVICES need a build with CUDA 12.5 or later");
}

#endif
