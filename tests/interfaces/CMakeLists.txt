# The other ways in: programs, the installed package, Fortran, and the drop-in libraries.
add_test(NAME programs COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_programs.py
  $<TARGET_FILE:bench_potrf> $<TARGET_FILE:example_c> $<TARGET_FILE:bench_drop_in>
  ${PROJECT_VERSION})
add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_install.sh ${PROJECT_BINARY_DIR})
add_test(NAME devices COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_devices.sh ${PROJECT_BINARY_DIR})
add_test(NAME bench_bands COMMAND bench_bands host 300,40 50,60 15,20,2 1,7,0)
set_tests_properties(bench_bands PROPERTIES ENVIRONMENT "TILE_DEVICES=sim;TILE_MIN_N=0;TILE_NB=32")
set_tests_properties(install devices PROPERTIES LABELS unsanitized)

if(TILE_HAS_FORTRAN)
  add_executable(test_fortran test_fortran.f90 without_module.F90)
  target_link_libraries(test_fortran PRIVATE tile::tile)
  add_test(NAME fortran COMMAND test_fortran)
  set_tests_properties(fortran PROPERTIES ENVIRONMENT TILE_DEVICES=sim,sim)
endif()
if(CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
  # The same program, and its own copy of the module, with 64-bit integers.
  add_executable(test_fortran_64 ${TILE_MODULE_DIRECTORY}/tile.f90 test_fortran.f90 without_module.F90)
  target_compile_options(test_fortran_64 PRIVATE -fdefault-integer-8 -Dtile_dpotrf=tile_dpotrf_64)
  set_target_properties(test_fortran_64 PROPERTIES Fortran_MODULE_DIRECTORY wide_modules)
  target_link_libraries(test_fortran_64 PRIVATE $<TARGET_FILE:tile>)
  add_dependencies(test_fortran_64 tile)
  add_test(NAME fortran:64 COMMAND test_fortran_64)
  set_tests_properties(fortran:64 PROPERTIES ENVIRONMENT TILE_DEVICES=sim,sim)
endif()

add_test(NAME drop_in_netlib:sim,sim
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_netlib.sh $<TARGET_FILE:tile_lapack> sim,sim)
# The system's Python, since that is the one with Debian's NumPy and SciPy.
add_test(NAME drop_in_python
  COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_drop_in.py $<TARGET_FILE:tile_lapack>)
add_test(NAME tile_run COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_tile_run.py
  $<TARGET_FILE:tile_run> ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set_tests_properties(drop_in_netlib:sim,sim drop_in_python tile_run PROPERTIES
  LABELS unsanitized SKIP_RETURN_CODE 77)
add_suite(contention host)
target_sources(test_contention PRIVATE ${PROJECT_SOURCE_DIR}/src/interfaces/lapack/contention.c)

if(TARGET tile_cusolver)
  add_suite(cusolver 0)
  target_link_libraries(test_cusolver PRIVATE tile::tile_cusolver CUDA::cusolver tile_test_kernels)
  set_runs("^cusolver:" RUN_SERIAL ON) # it measures free memory
  foreach(version 11 12)
    add_library(solver_${version} SHARED other_cusolver/cusolver.c)
    target_compile_definitions(solver_${version} PRIVATE VERSION=${version})
    target_include_directories(solver_${version} SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
    target_link_options(solver_${version} PRIVATE LINKER:--default-symver)
    add_library(solver_plugin_${version} MODULE other_cusolver/plugin.c)
    target_link_libraries(solver_plugin_${version} PRIVATE solver_${version})
  endforeach()
endif()

find_library(TILE_WIDE_OPENBLAS_LIBRARY libopenblas64.so.0)
if(TILE_WIDE_OPENBLAS_LIBRARY)
  foreach(library tile tile_static)
    add_executable(wide_with_${library} other_blas/wide_program.c)
    target_link_libraries(wide_with_${library} PRIVATE ${TILE_WIDE_OPENBLAS_LIBRARY} ${library} m)
  endforeach()
  add_library(narrow_plugin MODULE other_blas/plugin.c)
  target_compile_definitions(narrow_plugin PRIVATE INTEGER=int32_t)
  target_link_libraries(narrow_plugin PRIVATE ${TILE_OPENBLAS_LIBRARY})
  add_library(wide_plugin MODULE other_blas/plugin.c)
  target_compile_definitions(wide_plugin PRIVATE INTEGER=int64_t)
  target_link_libraries(wide_plugin PRIVATE ${TILE_WIDE_OPENBLAS_LIBRARY})
endif()
add_test(NAME other_blas COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_other_blas.py
  $<TARGET_FILE:tile> $<TARGET_FILE:tile_lapack> ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set_tests_properties(other_blas PROPERTIES LABELS unsanitized SKIP_RETURN_CODE 77)

if(NOT TILE_HAS_MPI)
  return()
endif()
add_mpi_test(scalapack:sim ${CMAKE_CURRENT_SOURCE_DIR}/test_scalapack.sh
  $<TARGET_FILE:tile_scalapack> sim ${mpirun} 4)
add_mpi_test(other_mpi ${CMAKE_CURRENT_SOURCE_DIR}/test_other_mpi.sh
  $<TARGET_FILE:tile_scalapack> $<TARGET_SONAME_FILE_NAME:tile_mpi>)
if(TILE_SCALAPACK_LIBRARY)
  add_executable(test_submatrices test_submatrices.c)
  target_include_directories(test_submatrices PRIVATE ${PROJECT_SOURCE_DIR}/testing)
  target_link_libraries(test_submatrices PRIVATE
    tile::tile_scalapack tile::tile_mpi ${TILE_SCALAPACK_LIBRARY} ${TILE_CMOCKA_LIBRARY} m)
  add_mpi_test(submatrices ${mpirun} 4 $<TARGET_FILE:test_submatrices>)
  # The same as a plug-in, whose ScaLAPACK and MPI arrive after the preloaded library, and locally.
  add_library(submatrices_plug_in MODULE test_submatrices.c)
  target_include_directories(submatrices_plug_in PRIVATE ${PROJECT_SOURCE_DIR}/testing)
  target_compile_definitions(submatrices_plug_in PRIVATE PLUG_IN)
  target_link_libraries(submatrices_plug_in PRIVATE
    tile::tile_mpi ${TILE_SCALAPACK_LIBRARY} ${TILE_CMOCKA_LIBRARY} m)
  add_mpi_test(submatrices:dlopen ${mpirun} 4 env LD_PRELOAD=$<TARGET_FILE:tile_scalapack>
    ${Python3_EXECUTABLE} -c "exit(__import__('ctypes').CDLL('$<TARGET_FILE:submatrices_plug_in>').main())")
endif()
