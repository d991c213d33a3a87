/* Calls to CUDA's driver. It is opened by name, so one build also runs on a machine without it. */
#include "backend/internal.h"

#include "core/error.h"

#include <dlfcn.h>
#include <pthread.h>

static __typeof__(cuPointerGetAttributes) *get_attributes;
static __typeof__(cuTensorMapEncodeTiled) *encode_tiled;
static __typeof__(cuCtxGetCurrent) *get_context;
static __typeof__(cuCtxSetCurrent) *set_context;
static __typeof__(cuDevicePrimaryCtxRetain) *retain_primary;
static __typeof__(cuDevicePrimaryCtxRelease) *release_primary;
static __typeof__(cuDevicePrimaryCtxGetState) *get_primary_state;
static __typeof__(cuThreadExchangeStreamCaptureMode) *exchange_mode;
static pthread_once_t opened = PTHREAD_ONCE_INIT;

static void open_driver(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!driver)
        return;
    *(void **)&get_attributes = dlsym(driver, "cuPointerGetAttributes");
    *(void **)&encode_tiled = dlsym(driver, "cuTensorMapEncodeTiled");
    *(void **)&get_context = dlsym(driver, "cuCtxGetCurrent");
    *(void **)&set_context = dlsym(driver, "cuCtxSetCurrent");
    *(void **)&retain_primary = dlsym(driver, "cuDevicePrimaryCtxRetain");
    *(void **)&release_primary = dlsym(driver, "cuDevicePrimaryCtxRelease_v2");
    *(void **)&get_primary_state = dlsym(driver, "cuDevicePrimaryCtxGetState");
    *(void **)&exchange_mode = dlsym(driver, "cuThreadExchangeStreamCaptureMode");
}

bool tl_cuda_is_started(int ordinal) {
    pthread_once(&opened, open_driver);
    unsigned flags = 0;
    int active = 0;
    return get_primary_state(ordinal, &flags, &active) == CUDA_SUCCESS && active;
}

/* Asks the driver first, since the runtime answers 0 for a thread that has no device. */
int tl_cuda_selected(int *ordinal) {
    pthread_once(&opened, open_driver);
    CUcontext context = NULL;
    *ordinal = NO_DEVICE;
    if (!get_context || get_context(&context) != CUDA_SUCCESS || !context)
        return 0;
    return tl_cuda_check(cudaGetDevice(ordinal), "asking for the current GPU");
}

/* Sets the current context, which the runtime then works in. cudaSetDevice could not be undone. */
int tl_cuda_select(int ordinal) {
    pthread_once(&opened, open_driver);
    CUcontext context = NULL;
    int status =
        ordinal == NO_DEVICE ? 0 : tl_cuda_check(cudaInitDevice(ordinal, 0, 0), "selecting a GPU");
    if (status)
        return status;
    CUresult result = ordinal == NO_DEVICE ? CUDA_SUCCESS : retain_primary(&context, ordinal);
    if (!result)
        result = set_context(context);
    if (context)
        release_primary(ordinal); /* the runtime keeps it alive */
    return result ? tl_fail(TILE_ERROR_DEVICE, "CUDA failed while selecting a GPU: error %d",
                            (int)result)
                  : 0;
}

void tl_cuda_relax_capture(bool relaxed) {
    static _Thread_local CUstreamCaptureMode mode;
    pthread_once(&opened, open_driver);
    mode = relaxed ? CU_STREAM_CAPTURE_MODE_RELAXED : mode;
    if (exchange_mode)
        exchange_mode(&mode);
}

/* Asks the driver, since the runtime's own query would start CUDA. This one fails while nobody has,
 * and then no address can be a device's. */
memory_kind tl_cuda_locate(const void *address, int *ordinal) {
    pthread_once(&opened, open_driver);
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0, managed = 0;
    void *answers[] = {&type, &managed, ordinal};
    if (!get_attributes || get_attributes(3, asked, answers, (uintptr_t)address) != CUDA_SUCCESS)
        return MEMORY_PAGEABLE;
    if (managed)
        return MEMORY_MANAGED;
    if (type == CU_MEMORYTYPE_DEVICE)
        return MEMORY_DEVICE;
    return type == CU_MEMORYTYPE_HOST ? MEMORY_PINNED : MEMORY_PAGEABLE;
}

int tl_cuda_map_planes(CUtensorMap *map, view first, int64_t plane, int planes) {
    pthread_once(&opened, open_driver);
    const cuuint64_t extents[] = {(cuuint64_t)first.cols, (cuuint64_t)first.rows,
                                  (cuuint64_t)planes};
    const cuuint64_t strides[] = {(cuuint64_t)first.ld, (cuuint64_t)plane};
    const cuuint32_t box[] = {PRODUCT_DEPTH, PRODUCT_ROWS, 1}, steps[] = {1, 1, 1};
    CUresult result =
        encode_tiled(map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 3, first.data, extents, strides, box,
                     steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                     CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return result ? tl_fail(TILE_ERROR_DEVICE, "CUDA refused a tensor map: error %d", (int)result)
                  : 0;
}
