find_library(TILE_CMOCKA_LIBRARY cmocka REQUIRED)
find_package(Python3 3.9 REQUIRED)

# Tests on a GPU share it: each counts as so many of ctest's parallel slots, so four run at once on
# 16 cores. Their checks of large results can use those cores.
set(slots_of_a_gpu_test 4)

# Builds test_<suite>.c of the calling folder, and runs it once for each further argument. That is a
# value of TILE_DEVICES, and may end in -via-host to forbid copies between devices, or in -as-peers
# to force the call that they take between two GPUs.
function(add_suite suite)
  add_executable(test_${suite} test_${suite}.c)
  target_link_libraries(test_${suite} PRIVATE tile_fixture)
  foreach(devices IN LISTS ARGN)
    set(environment TILE_MATRICES=${TILE_MATRICES} OPENBLAS_NUM_THREADS=1)
    string(REGEX REPLACE "-.*" "" argument ${devices})
    if(devices MATCHES "-via-host")
      list(APPEND environment TILE_PEER_COPIES=0)
    elseif(devices MATCHES "-as-peers")
      list(APPEND environment TILE_PEER_COPIES=always)
    endif()
    add_test(NAME ${suite}:${devices} COMMAND test_${suite} ${argument})
    if(devices MATCHES "^0")
      list(TRANSFORM environment REPLACE "THREADS=1$" "THREADS=${slots_of_a_gpu_test}")
      set_tests_properties(${suite}:${devices} PROPERTIES LABELS gpu PROCESSORS ${slots_of_a_gpu_test})
    endif()
    set_tests_properties(${suite}:${devices} PROPERTIES
      SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT "${environment}")
  endforeach()
endfunction()

# Sets properties on those runs of the calling folder whose names match a regular expression.
# A higher COST starts a run earlier, and RUN_SERIAL lets nothing run beside it.
function(set_runs pattern)
  get_directory_property(runs TESTS)
  list(FILTER runs INCLUDE REGEX "${pattern}")
  if(runs)
    set_tests_properties(${runs} PROPERTIES ${ARGN})
  endif()
endfunction()

# Adds a test whose command starts MPI ranks.
# The variables let Open MPI run as root, and with more ranks than cores. It leaks at exit.
function(add_mpi_test name)
  set(labels mpi)
  if(name MATCHES ":0")
    set(labels mpi_cuda) # not "gpu" too, which is for one process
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

# One GPU as 1, 2 and 4 logical devices, by both routes.
set(gpus 0 0,0 0,0-via-host 0,0,0,0 0,0,0,0-via-host)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(folder fixture routines runtime kernels interfaces)
  add_subdirectory(${folder})
endforeach()
if(TILE_HAS_MPI)
  add_subdirectory(distributed)
endif()

if(CMAKE_GENERATOR STREQUAL "Ninja")
  add_test(NAME layers COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_layers.py ${PROJECT_BINARY_DIR})
endif()
add_test(NAME links COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_links.py)
