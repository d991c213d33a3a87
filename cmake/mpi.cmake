# libtile_mpi and libtile_scalapack, where MPI is found. Sets TILE_HAS_MPI.
set(TILE_HAS_MPI OFF)
if(TILE_MPI STREQUAL "AUTO")
  find_package(MPI 3.0 QUIET COMPONENTS C)
elseif(TILE_MPI)
  find_package(MPI 3.0 REQUIRED COMPONENTS C)
endif()
if(NOT TILE_MPI OR NOT MPI_C_FOUND)
  return()
endif()
set(TILE_HAS_MPI ON)

add_library(tile_mpi SHARED src/mpi/messages.c src/mpi/grid.c src/mpi/routines.c)
target_link_libraries(tile_mpi PUBLIC tile MPI::MPI_C)
# It finds ScaLAPACK and MPI in the program and opens libtile_mpi by name, and so links to none.
add_library(tile_scalapack SHARED
  src/lapack/host.c src/scalapack/libraries.c src/scalapack/names.c src/scalapack/serve.c)
add_dependencies(tile_scalapack tile_mpi)
target_include_directories(tile_scalapack PRIVATE include)
target_include_directories(tile_scalapack SYSTEM PRIVATE
  $<TARGET_PROPERTY:MPI::MPI_C,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(tile_scalapack PRIVATE
  TILE_MPI_SONAME="$<TARGET_SONAME_FILE_NAME:tile_mpi>")
target_link_libraries(tile_scalapack PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(tile_scalapack PROPERTIES BUILD_RPATH "$ORIGIN")

foreach(library tile_mpi tile_scalapack)
  add_library(tile::${library} ALIAS ${library})
  target_include_directories(${library} PRIVATE src)
  set_target_properties(${library} PROPERTIES
    C_VISIBILITY_PRESET hidden VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
endforeach()
