# Sets TILE_HAS_CUDA, and TILE_CUDA_ARCHITECTURES for the kernels.
set(TILE_HAS_CUDA OFF)
set(TILE_HAS_FORTRAN OFF)
if(NOT TILE_CUDA)
  return()
endif()

find_package(CUDAToolkit 12.0 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cublas)
  if(NOT TILE_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "TILE_CUDA is ON, but no CUDA toolkit 12.0 or later with cuBLAS was found")
  endif()
  return()
endif()

# Machine code for Ampere, Ada and Hopper, and PTX that the driver compiles for later cards.
set(TILE_CUDA_ARCHITECTURES "80;90-real" CACHE STRING "CUDA architectures of the kernels")
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
set(CMAKE_CUDA_ARCHITECTURES ${TILE_CUDA_ARCHITECTURES})
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)
set(TILE_HAS_CUDA ON)
