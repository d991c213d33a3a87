#include "gpu.h"

const gpu_functions *gpu(void) {
    return NULL;
}
