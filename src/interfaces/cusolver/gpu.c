#include "interfaces/cusolver/gpu.h"

#include <pthread.h>
#include <stdlib.h>

enum { OLDEST_ARCHITECTURE = 8 };

static _Atomic(gpu *) records;

gpu *tl_first_gpu(void) {
    return records;
}

static bool is_started(const cuda_driver *cu, CUdevice device) {
    unsigned flags = 0;
    int active = 0;
    return !cu->cuDevicePrimaryCtxGetState(device, &flags, &active) && active;
}

static void describe(const cuda_driver *cu, gpu *g) {
    CUcontext primary = NULL;
    int major = 0;
    const CUstreamCaptureMode mode = tl_relax_capture();
    if (!cu->cuCtxGetDevice(&g->device) && is_started(cu, g->device) &&
        !cu->cuDevicePrimaryCtxRetain(&primary, g->device))
        cu->cuDevicePrimaryCtxRelease(g->device);
    cu->cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, g->device);
    tl_restore_capture(mode);
    g->primary = primary == g->cuda;
    g->supported = major >= OLDEST_ARCHITECTURE;
}

static gpu *with_id(unsigned long long id) {
    gpu *g = records;
    while (g && g->id != id)
        g = g->next;
    return g;
}

gpu *tl_current_gpu(void) {
    static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
    const cuda_driver *cu = tl_driver();
    CUcontext current = NULL;
    unsigned long long id = 0;
    if (!cu || cu->cuCtxGetCurrent(&current) || !current || cu->cuCtxGetId(current, &id))
        return NULL;
    gpu *g = with_id(id);
    if (g)
        return g;
    pthread_mutex_lock(&adding);
    if (!(g = with_id(id)) && (g = malloc(sizeof *g))) {
        *g = (gpu){records, current, .id = id};
        describe(cu, g);
        records = g;
    }
    pthread_mutex_unlock(&adding);
    return g;
}

bool tl_is_alive(const gpu *g) {
    const cuda_driver *cu = tl_driver();
    unsigned long long id = 0;
    return g->primary && is_started(cu, g->device) && !cu->cuCtxGetId(g->cuda, &id) && id == g->id;
}
