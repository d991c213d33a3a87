# The variables let Open MPI run as root, and with more ranks than cores. It leaks at exit.
function(add_mpi_test name)
  set(labels mpi)
  if(name MATCHES ":0")
    list(APPEND labels gpu)
    # Starting ranks only to skip would take a second.
    set(guard sh -c "nvidia-smi --list-gpus || exit 77 && exec \"$@\"" guard)
  elseif(NOT name MATCHES "^mpi:2x2")
    list(APPEND labels unsanitized)
  endif()
  add_test(NAME ${name} COMMAND ${guard} ${ARGN})
  set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
    OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,vader OPENBLAS_NUM_THREADS=1
    ASAN_OPTIONS=detect_leaks=0)
  set_tests_properties(${name} PROPERTIES
    LABELS "${labels}" ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
  # Ranks often wait, so other suites run beside them, unless the test sets limits on time.
  if(name MATCHES "failures|sharing|:0")
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
  else()
    set_tests_properties(${name} PROPERTIES RESOURCE_LOCK mpi COST 10)
  endif()
endfunction()
set(mpirun ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})

# With libtile_mpi's objects, since the tests need the static libtile.
foreach(suite test_mpi test_mpi_plans test_mpi_transports test_mpi_failures)
  add_executable(${suite} distributed/${suite}.c distributed/on_grid.c distributed/queued_mpi.c)
  target_link_libraries(${suite} PRIVATE tile_mpi_objects tile_watcher)
endforeach()
# Each run is ROWSxCOLS:DEVICES.
function(add_grid_tests suite)
  foreach(run ${ARGN})
    string(REGEX MATCH "(.)x(.):(.*)" unused ${run})
    math(EXPR ranks "${CMAKE_MATCH_1} * ${CMAKE_MATCH_2}")
    add_mpi_test(${suite}:${run}
      ${mpirun} ${ranks} $<TARGET_FILE:test_${suite}> ${CMAKE_MATCH_1} ${CMAKE_MATCH_3})
  endforeach()
endfunction()
add_grid_tests(mpi 1x1:sim 1x3:host 2x2:host 2x2:sim 4x1:sim 2x1:sim,sim,sim,sim
  1x3:0 2x2:0 4x1:0 1x2:0,0,0,0)
add_grid_tests(mpi_plans 1x1:sim 2x2:sim 1x2:sim,sim,sim,sim 1x1:0 2x2:0)
add_grid_tests(mpi_failures 2x2:sim)
add_grid_tests(mpi_transports 2x2:sim 1x2:0 2x1:0 2x2:0)
add_mpi_test(mpi_plans:2x3:sim ${mpirun} 6 $<TARGET_FILE:test_mpi_plans> 2 sim the_diagonal*)
add_mpi_test(mpi:1x1:distributed
  ${mpirun} 1 env TILE_TRANSPORT=mpi $<TARGET_FILE:test_mpi> 1 sim every_routine*)
set(by_nccl env TILE_TRANSPORT=nccl $<TARGET_FILE:test_mpi>)
add_mpi_test(mpi:1x2:0:nccl ${mpirun} 2 ${by_nccl} 1 0)
add_mpi_test(mpi:2x1:0:nccl ${mpirun} 2 ${by_nccl} 2 0)
add_mpi_test(mpi:2x2:0:nccl ${mpirun} 4 ${by_nccl} 2 0)
add_mpi_test(mpi_failures:1x2:host ${mpirun} 2 $<TARGET_FILE:test_mpi_failures> 1 host so_is*)
add_executable(test_mpi_sharing distributed/test_mpi_sharing.c)
target_link_libraries(test_mpi_sharing PRIVATE tile_mpi_objects tile_harness)
add_mpi_test(mpi_sharing ${mpirun} 4 $<TARGET_FILE:test_mpi_sharing>)
add_mpi_test(example_cluster ${mpirun} 4 $<TARGET_FILE:example_cluster>)

add_mpi_test(scalapack:sim ${CMAKE_CURRENT_SOURCE_DIR}/interfaces/test_scalapack.sh
  $<TARGET_FILE:tile_scalapack> sim ${mpirun} 4)
add_mpi_test(other_mpi ${CMAKE_CURRENT_SOURCE_DIR}/interfaces/test_other_mpi.sh
  $<TARGET_FILE:tile_scalapack> $<TARGET_SONAME_FILE_NAME:tile_mpi>)
if(TARGET bench_mpi AND TILE_SCALAPACK_LIBRARY)
  add_executable(test_submatrices interfaces/test_submatrices.c)
  target_include_directories(test_submatrices PRIVATE ../testing)
  target_link_libraries(test_submatrices PRIVATE
    tile::tile_scalapack tile::tile_mpi ${TILE_SCALAPACK_LIBRARY} ${TILE_CMOCKA_LIBRARY} m)
  add_mpi_test(submatrices ${mpirun} 4 $<TARGET_FILE:test_submatrices>)
  # The same as a plug-in, whose ScaLAPACK and MPI arrive after the preloaded library, and locally.
  add_library(submatrices_plug_in MODULE interfaces/test_submatrices.c)
  target_include_directories(submatrices_plug_in PRIVATE ../testing)
  target_compile_definitions(submatrices_plug_in PRIVATE PLUG_IN)
  target_link_libraries(submatrices_plug_in PRIVATE
    tile::tile_mpi ${TILE_SCALAPACK_LIBRARY} ${TILE_CMOCKA_LIBRARY} m)
  add_mpi_test(submatrices:dlopen ${mpirun} 4 env LD_PRELOAD=$<TARGET_FILE:tile_scalapack>
    ${Python3_EXECUTABLE} -c "exit(__import__('ctypes').CDLL('$<TARGET_FILE:submatrices_plug_in>').main())")
  add_mpi_test(bench_mpi ${mpirun} 2 $<TARGET_FILE:bench_mpi> --repeats 1 600 7 64)
  add_mpi_test(bench_mpi:1x1 ${mpirun} 1 $<TARGET_FILE:bench_mpi> --only plain,tile --repeats 0
    --variant "TILE_DEVICES=sim TILE_TRANSPORT=mpi TILE_NB=64" 600 64)
  add_mpi_test(scaling ${CMAKE_CURRENT_SOURCE_DIR}/distributed/test_scaling.sh $<TARGET_FILE:bench_mpi> ${mpirun})
  add_mpi_test(bench_mpi:version $<TARGET_FILE:bench_mpi> --version)
  set_tests_properties(bench_mpi:version PROPERTIES PASS_REGULAR_EXPRESSION "^tile ${PROJECT_VERSION}\n$")
endif()
