add_library(bench_shared STATIC rules.c timing.c)
target_link_libraries(bench_shared PUBLIC tile_testing tile::tile)
if(TILE_HAS_CUDA AND TARGET CUDA::cusolver)
  target_sources(bench_shared PRIVATE gpu.c)
  target_link_libraries(bench_shared PRIVATE CUDA::cusolver CUDA::cublas CUDA::cudart)
else()
  target_sources(bench_shared PRIVATE gpu_absent.c)
endif()

add_executable(bench_potrf
  bench_potrf.c gemm.c measure.c lone_matrix.c options.c output.c transfer.c workload.c)
target_link_libraries(bench_potrf PRIVATE bench_shared)
set_target_properties(bench_potrf PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  INSTALL_RPATH "$ORIGIN/${lib_from_bin}" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS bench_potrf)

foreach(program bench_drop_in bench_callers)
  add_executable(${program} ${program}.c)
  target_compile_definitions(${program} PRIVATE VERSION="${PROJECT_VERSION}")
  target_link_libraries(${program} PRIVATE tile_testing ${CMAKE_DL_LIBS})
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

find_library(TILE_SCALAPACK_LIBRARY NAMES scalapack-openmpi scalapack)
if(TILE_HAS_MPI)
  add_executable(bench_mpi bench_mpi.c share.c)
  target_link_libraries(bench_mpi PRIVATE bench_shared tile::tile_mpi)
  set_target_properties(bench_mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  if(TILE_SCALAPACK_LIBRARY)
    target_compile_definitions(bench_mpi PRIVATE WITH_SCALAPACK)
    target_link_libraries(bench_mpi PRIVATE ${TILE_SCALAPACK_LIBRARY})
  endif()
endif()
