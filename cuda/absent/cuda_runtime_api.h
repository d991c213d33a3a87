/* What <tile_cuda.h> needs in a build without CUDA, where only simulated devices have queues. */
#pragma once

typedef struct CUstream_st *cudaStream_t;
#define CUDART_CB
