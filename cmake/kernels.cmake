# The CUDA kernels. Those that use wgmma compile for Hopper alone.
add_library(tile_kernels OBJECT
  cuda/entries.cu cuda/multiply.cu cuda/residues.cu cuda/small_batch.cu cuda/solve.cu cuda/tiles.cu)
add_library(tile_hopper_kernels OBJECT cuda/hopper_products.cu)
set_target_properties(tile_hopper_kernels PROPERTIES CUDA_ARCHITECTURES 90a-real)
