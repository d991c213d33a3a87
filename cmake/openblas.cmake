# Sets TILE_OPENBLAS_LIBRARY, and in TILE_OPENBLAS_NAMES the definitions by which libtile opens it.
# The prefix is what a build of OpenBLAS puts before its routines' names, as the Python wheel's does.
find_library(TILE_OPENBLAS_LIBRARY openblas REQUIRED)
execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${TILE_OPENBLAS_LIBRARY} OUTPUT_VARIABLE headers)
if(NOT headers MATCHES "SONAME +([^\n]+)")
  message(FATAL_ERROR "tile needs OpenBLAS as a shared library, and found ${TILE_OPENBLAS_LIBRARY}")
endif()

# As if it were linked: the loader's search for a system library, and the path for any other.
cmake_path(GET TILE_OPENBLAS_LIBRARY PARENT_PATH folder)
set(names ${CMAKE_MATCH_1} ${folder}/${CMAKE_MATCH_1})
if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
  list(REVERSE names)
endif()
list(POP_FRONT names first second)
set(TILE_OPENBLAS_NAMES TILE_OPENBLAS_FIRST="${first}" TILE_OPENBLAS_SECOND="${second}" TILE_OPENBLAS_PREFIX="")
set_source_files_properties(src/host/openblas.c PROPERTIES COMPILE_DEFINITIONS "${TILE_OPENBLAS_NAMES}")
