/* What can be learned of a GPU without a context, which would take its memory and 0.3 s. */
#include "backend/internal.h"

#include <dlfcn.h>
#include <pthread.h>

/* CUDA does not name a link, but only NVLink has atomics of its own. */
static link_kind slowest_link(int ordinal) {
    link_kind slowest = LINK_NVLINK;
    int count = 0;
    cudaGetDeviceCount(&count);
    for (int peer = 0; peer < count && slowest; peer++) {
        int direct = 0, atomics = 0;
        if (peer == ordinal)
            continue;
        if (cudaDeviceGetP2PAttribute(&direct, cudaDevP2PAttrAccessSupported, ordinal, peer) ||
            cudaDeviceGetP2PAttribute(&atomics, cudaDevP2PAttrNativeAtomicSupported, ordinal, peer))
            cudaGetLastError();
        slowest = !direct ? LINK_THROUGH_HOST : !atomics ? LINK_PCIE : slowest;
    }
    return slowest;
}

void tl_cuda_describe(int ordinal, card *description) {
    struct cudaDeviceProp properties;
    int clock_khz = 0, ratio = 0;
    if (cudaGetDeviceProperties(&properties, ordinal) ||
        cudaDeviceGetAttribute(&clock_khz, cudaDevAttrClockRate, ordinal) ||
        cudaDeviceGetAttribute(&ratio, cudaDevAttrSingleToDoublePrecisionPerfRatio, ordinal) ||
        clock_khz <= 0 || ratio <= 0) {
        cudaGetLastError();
        return;
    }
    int64_t bytes = (int64_t)properties.totalGlobalMem;
    *description = (card){properties.major,
                          properties.minor,
                          properties.multiProcessorCount,
                          clock_khz,
                          ratio,
                          slowest_link(ordinal),
                          bytes,
                          bytes};
}

/* What is needed of NVML, whose header is not in every toolkit. Its calls return 0 on success. */
typedef struct {
    unsigned long long total, free, used;
} nvml_memory;

static int (*nvml_find)(const char *bus_id, void **device);
static int (*nvml_get_memory)(void *device, nvml_memory *memory);

static void open_nvml(void) {
    int (*start)(void) = NULL;
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (library)
        *(void **)&start = dlsym(library, "nvmlInit_v2");
    if (!start || start())
        return;
    *(void **)&nvml_find = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
    *(void **)&nvml_get_memory = dlsym(library, "nvmlDeviceGetMemoryInfo");
}

void tl_cuda_measure_available(int ordinal, int64_t *bytes) {
    static pthread_once_t opened = PTHREAD_ONCE_INIT;
    pthread_once(&opened, open_nvml);
    char bus_id[32];
    void *device = NULL;
    nvml_memory memory;
    if (nvml_find && !cudaDeviceGetPCIBusId(bus_id, sizeof bus_id, ordinal) &&
        !nvml_find(bus_id, &device) && !nvml_get_memory(device, &memory))
        *bytes = (int64_t)memory.free;
}
