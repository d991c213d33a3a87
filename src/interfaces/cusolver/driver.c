#include "interfaces/cusolver/driver.h"

#include <dlfcn.h>
#include <pthread.h>

static cuda_driver driver;
static bool complete;

#define QUOTED(symbol) #symbol
#define FIND(function)                                                                             \
    complete = complete && (*(void **)&driver.function = dlsym(library, QUOTED(function)));

static void open_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    complete = library != NULL;
    DRIVER_FUNCTIONS(FIND)
}

const cuda_driver *tl_driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_driver);
    return complete ? &driver : NULL;
}

bool tl_is_captured(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return driver.cuStreamIsCapturing(stream, &status) || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

CUstreamCaptureMode tl_relax_capture(void) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void tl_restore_capture(CUstreamCaptureMode mode) {
    driver.cuThreadExchangeStreamCaptureMode(&mode);
}
