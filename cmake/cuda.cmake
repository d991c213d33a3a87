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

# Machine code for Ampere, Ada, Hopper and both kinds of Blackwell, as far as the toolkit knows
# them. For other cards the driver compiles the PTX at first use, which takes many seconds.
set(architectures 80 90-real)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND architectures 100-real 120-real)
endif()
set(TILE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures of the kernels")
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
set(CMAKE_CUDA_ARCHITECTURES ${TILE_CUDA_ARCHITECTURES})
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)
set(TILE_HAS_CUDA ON)
