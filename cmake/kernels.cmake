# The CUDA kernels. Those that use wgmma or clusters compile for Hopper alone.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS cuda/*.cu)
file(GLOB_RECURSE hopper_kernels CONFIGURE_DEPENDS cuda/hopper_*.cu)
list(REMOVE_ITEM kernels ${hopper_kernels})
add_library(tile_kernels OBJECT ${kernels})
add_library(tile_hopper_kernels OBJECT ${hopper_kernels})
set_target_properties(tile_hopper_kernels PROPERTIES CUDA_ARCHITECTURES 90a-real)

# With serialized wgmma the emulation is right but slow. Which toolkits do that depends on the
# source, and ptxas only mentions it in passing, so ask it once for each toolkit.
if(NOT TILE_WGMMA_CHECKED STREQUAL CMAKE_CUDA_COMPILER_VERSION)
  execute_process(
    COMMAND ${CMAKE_CUDA_COMPILER} -std=c++17 -Iinclude -Isrc -Icuda -gencode=arch=compute_90a,code=sm_90a
      -cubin cuda/kernels/emulation/hopper_products.cu -o ${PROJECT_BINARY_DIR}/CMakeFiles/wgmma_check.cubin
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE remarks ERROR_VARIABLE remarks)
  if(remarks MATCHES "wgmma[^\n]* serialized")
    message(WARNING "CUDA ${CMAKE_CUDA_COMPILER_VERSION} serializes the wgmma instructions in "
      "cuda/hopper_products.cu, so TILE_MATH=emulated will be slower on Hopper than with 13.0.")
  endif()
  set(TILE_WGMMA_CHECKED ${CMAKE_CUDA_COMPILER_VERSION} CACHE INTERNAL "")
endif()
