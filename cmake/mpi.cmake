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

add_library(tile_mpi SHARED src/mpi/collectives.c src/mpi/grid.c src/mpi/routines.c)
target_link_libraries(tile_mpi PUBLIC tile MPI::MPI_C)
# It finds ScaLAPACK in the program, and so does not link to one.
add_library(tile_scalapack SHARED src/lapack/host.c src/scalapack/names.c src/scalapack/serve.c)
target_link_libraries(tile_scalapack PRIVATE tile_mpi ${CMAKE_DL_LIBS})

foreach(library tile_mpi tile_scalapack)
  add_library(tile::${library} ALIAS ${library})
  target_include_directories(${library} PRIVATE src)
  set_target_properties(${library} PROPERTIES
    C_VISIBILITY_PRESET hidden VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
endforeach()
