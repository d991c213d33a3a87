# The CUDA kernels. Those that use wgmma or clusters compile for Hopper alone.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS cuda/*.cu)
file(GLOB_RECURSE hopper_kernels CONFIGURE_DEPENDS cuda/hopper_*.cu)
list(REMOVE_ITEM kernels ${hopper_kernels})
add_library(tile_kernels OBJECT ${kernels})
add_library(tile_hopper_kernels OBJECT ${hopper_kernels})
set_target_properties(tile_hopper_kernels PROPERTIES CUDA_ARCHITECTURES 90a-real)
