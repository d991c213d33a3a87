find_library(TILE_CMOCKA_LIBRARY cmocka REQUIRED)

# The static library lets tests reach the back ends.
add_library(tile_harness STATIC exercise.c harness.c)
target_link_libraries(tile_harness PUBLIC tile_checks tile::tile_static ${TILE_CMOCKA_LIBRARY})

# Builds test_<suite> and runs it once for each further argument, a value of TILE_DEVICES.
function(add_suite suite)
  add_executable(test_${suite} test_${suite}.c)
  target_link_libraries(test_${suite} PRIVATE tile_harness)
  foreach(devices IN LISTS ARGN)
    set(environment TILE_MATRICES=${TILE_MATRICES})
    string(REPLACE "-via-host" "" argument ${devices})
    if(NOT argument STREQUAL devices)
      list(APPEND environment TILE_PEER_COPIES=0)
    endif()
    add_test(NAME ${suite}:${devices} COMMAND test_${suite} ${argument})
    set_tests_properties(${suite}:${devices} PROPERTIES
      SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
    if(devices MATCHES "^0")
      set_tests_properties(${suite}:${devices} PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
    endif()
  endforeach()
endfunction()

set(gpus 0 0,0 0,0-via-host 0,0,0,0 0,0,0,0-via-host)
add_suite(potrf host sim sim,sim,sim sim,sim-via-host ${gpus})
add_suite(hard_cases host sim sim,sim,sim ${gpus})
add_suite(matrix host sim sim,sim,sim-via-host ${gpus})
add_suite(solve host sim sim,sim,sim sim,sim-via-host ${gpus})
add_suite(inverse host sim,sim 0 0,0)
add_suite(mixed host sim sim,sim,sim-via-host 0 0,0 0,0,0,0-via-host)
add_suite(batch host sim,sim 0 0,0)
add_suite(matrix_routines host sim sim,sim,sim,sim 0 0,0 0,0,0,0-via-host)
add_suite(emulation sim sim,sim,sim ${gpus})
add_suite(real_matrices host sim,sim 0 0,0)
add_suite(context sim,sim 0,0)
add_suite(sharing sim,sim 0 0,0)
add_suite(matrix_market host)
add_suite(check host)

add_library(tile_watcher OBJECT watcher.c happens_before.c)
target_link_libraries(tile_watcher PUBLIC tile_harness)
target_link_options(tile_watcher INTERFACE LINKER:--wrap=tl_sim_backend,--wrap=tl_host_copy)
foreach(suite schedule faults)
  add_suite(${suite} sim,sim)
  target_link_libraries(test_${suite} PRIVATE tile_watcher)
endforeach()

if(TILE_HAS_CUDA)
  add_library(tile_test_kernels OBJECT gpu_kernels.cu)
  target_link_libraries(tile_test_kernels PUBLIC CUDA::cudart)
  add_suite(streams 0 0,0)
  add_suite(gpu_memory 0)
  add_suite(stream_routines 0)
  target_link_libraries(test_streams PRIVATE tile_test_kernels)
  target_link_libraries(test_gpu_memory PRIVATE tile_test_kernels)
endif()

if(TILE_HAS_FORTRAN)
  add_executable(test_fortran test_fortran.f90 without_module.f90)
  target_link_libraries(test_fortran PRIVATE tile::tile)
  add_test(NAME fortran COMMAND test_fortran)
  set_tests_properties(fortran PROPERTIES ENVIRONMENT TILE_DEVICES=sim,sim)
endif()

find_package(Python3 3.9 REQUIRED)
add_test(NAME programs COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_programs.py
  $<TARGET_FILE:bench_potrf> $<TARGET_FILE:example_c>)
add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_install.sh ${PROJECT_BINARY_DIR})
set_tests_properties(install PROPERTIES LABELS unsanitized)

add_test(NAME drop_in_netlib:sim,sim
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_netlib.sh $<TARGET_FILE:tile_lapack> sim,sim)
# The system's Python, since that is the one with Debian's NumPy and SciPy.
add_test(NAME drop_in_python
  COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_drop_in.py $<TARGET_FILE:tile_lapack>)
set_tests_properties(drop_in_netlib:sim,sim drop_in_python PROPERTIES
  LABELS unsanitized SKIP_RETURN_CODE 77)

if(TILE_HAS_MPI)
  include(mpi.cmake)
endif()
