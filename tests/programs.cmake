# Tests of whole programs: the benchmark, the examples, the install and the LAPACK drop-in.
add_suite(matrix_market host)
add_suite(checks host)

find_package(Python3 3.9 REQUIRED)
add_test(NAME programs COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/interfaces/test_programs.py
  $<TARGET_FILE:bench_potrf> $<TARGET_FILE:example_c> $<TARGET_FILE:bench_drop_in>
  ${PROJECT_VERSION})
add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/interfaces/test_install.sh ${PROJECT_BINARY_DIR})
set_tests_properties(install PROPERTIES LABELS unsanitized)

if(CMAKE_GENERATOR STREQUAL "Ninja")
  add_test(NAME no_loops COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_no_loops.sh ${PROJECT_BINARY_DIR})
endif()

add_test(NAME drop_in_netlib:sim,sim
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/interfaces/test_netlib.sh $<TARGET_FILE:tile_lapack> sim,sim)
# The system's Python, since that is the one with Debian's NumPy and SciPy.
add_test(NAME drop_in_python
  COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/interfaces/test_drop_in.py $<TARGET_FILE:tile_lapack>)
set_tests_properties(drop_in_netlib:sim,sim drop_in_python PROPERTIES
  LABELS unsanitized SKIP_RETURN_CODE 77)

# The cases start OpenBLAS's threads themselves, and need its buffers unmapped until then.
add_suite(host_calls host)
set_tests_properties(host_calls:host PROPERTIES LABELS unsanitized ENVIRONMENT OPENBLAS_NUM_THREADS=1)

find_library(TILE_WIDE_OPENBLAS_LIBRARY libopenblas64.so.0)
if(TILE_WIDE_OPENBLAS_LIBRARY)
  foreach(library tile tile_static)
    add_executable(wide_with_${library} interfaces/other_blas/wide_program.c)
    target_link_libraries(wide_with_${library} PRIVATE ${TILE_WIDE_OPENBLAS_LIBRARY} ${library} m)
  endforeach()
  add_library(narrow_plugin MODULE interfaces/other_blas/plugin.c)
  target_compile_definitions(narrow_plugin PRIVATE INTEGER=int32_t)
  target_link_libraries(narrow_plugin PRIVATE ${TILE_OPENBLAS_LIBRARY})
  add_library(wide_plugin MODULE interfaces/other_blas/plugin.c)
  target_compile_definitions(wide_plugin PRIVATE INTEGER=int64_t)
  target_link_libraries(wide_plugin PRIVATE ${TILE_WIDE_OPENBLAS_LIBRARY})
endif()
add_test(NAME other_blas COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/interfaces/test_other_blas.py
  $<TARGET_FILE:tile> $<TARGET_FILE:tile_lapack> ${CMAKE_CURRENT_BINARY_DIR})
set_tests_properties(other_blas PROPERTIES LABELS unsanitized SKIP_RETURN_CODE 77)
