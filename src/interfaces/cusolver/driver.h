/* CUDA's driver. Unlike the runtime, it is the same for tile and for a program of any CUDA. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

/* The header renames some of these, and the members and the symbols follow it. */
/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
    X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxGetId) X(cuDeviceGetAttribute) \
    X(cuDevicePrimaryCtxGetState) X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxRetain) \
    X(cuEventCreate) X(cuEventElapsedTime) X(cuEventQuery) X(cuEventRecord) \
    X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync) X(cuMemGetInfo) X(cuMemPoolCreate) \
    X(cuMemPoolSetAttribute) X(cuMemsetD32Async) X(cuStreamIsCapturing) \
    X(cuThreadExchangeStreamCaptureMode)
/* clang-format on */

#define DRIVER_MEMBER(function) __typeof__(function) *(function);
typedef struct {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
} cuda_driver;

/* Returns the driver that the program has loaded, or NULL if it lacks any of these. */
const cuda_driver *tl_driver(void);

bool tl_is_captured(CUstream stream);
/* Lets this thread make calls that another stream's capture would forbid, and restores its mode. */
CUstreamCaptureMode tl_relax_capture(void);
void tl_restore_capture(CUstreamCaptureMode mode);
