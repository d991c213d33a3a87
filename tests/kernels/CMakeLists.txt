add_suite(residues sim 0)
add_suite(select host)
if(TILE_HAS_CUDA)
  add_suite(kernel_shapes 0)
  add_suite(tf32_override 0)
  add_suite(part_of_a_card 0)
  target_link_options(test_part_of_a_card PRIVATE LINKER:--wrap=cudaLaunchKernelExC
    LINKER:--wrap=cudaOccupancyMaxPotentialClusterSize,--wrap=cublasSetWorkspace_v2)
  add_suite(peer_copies host)
  target_link_options(test_peer_copies PRIVATE
    LINKER:--wrap=tl_cuda_locate,--wrap=cudaMemcpy2DAsync,--wrap=cudaMemcpy3DPeerAsync)
endif()

set_runs("^(kernel_shapes|tf32_override):" COST 90)
