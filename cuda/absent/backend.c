/* Stands for the CUDA back end in a build without CUDA. */
#include "core/backend.h"

const backend *tl_cuda_backend(void) {
    return NULL;
}
