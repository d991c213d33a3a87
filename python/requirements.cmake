# Finds what pyproject.toml's build requirements hold, and points libtile at the wheel's OpenBLAS.
enable_language(CXX)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})

function(find_in_distribution variable distribution pattern)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "from importlib.metadata import files
print(*(file.locate() for file in files('${distribution}') if file.match('${pattern}')), sep=';', end='')"
    OUTPUT_VARIABLE found COMMAND_ERROR_IS_FATAL ANY)
  if(NOT found)
    message(FATAL_ERROR "The Python package ${distribution} has no file ${pattern}")
  endif()
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

find_in_distribution(TILE_OPENBLAS_LIBRARY scipy-openblas32 lib/libscipy_openblas.so)
find_in_distribution(TILE_OPENBLAS_LICENSE scipy-openblas32 LICENSE.txt)
find_in_distribution(TILE_XLA_HEADER jaxlib xla/ffi/api/ffi.h)

set(bundled "$ORIGIN/libscipy_openblas.so")
set(TILE_OPENBLAS_NAMES
  TILE_OPENBLAS_FIRST="${bundled}" TILE_OPENBLAS_SECOND="${bundled}" TILE_OPENBLAS_PREFIX="scipy_")
set_source_files_properties(src/host/openblas.c PROPERTIES COMPILE_DEFINITIONS "${TILE_OPENBLAS_NAMES}")
