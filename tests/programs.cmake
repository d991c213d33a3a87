# Tests of whole programs: the benchmark, the examples, the install and the LAPACK drop-in.
add_suite(matrix_market host)
add_suite(check host)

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
