/* What <tile_cuda.h> needs in a build without CUDA, where only simulated devices have queues. */
#ifndef TILE_ABSENT_CUDA_RUNTIME_API_H
#define TILE_ABSENT_CUDA_RUNTIME_API_H

typedef struct CUstream_st *cudaStream_t;
#define CUDART_CB

#endif
