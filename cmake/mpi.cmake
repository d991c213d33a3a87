# libtile_mpi and libtile_scalapack, where MPI is found. Sets TILE_HAS_MPI.
set(TILE_HAS_MPI OFF)
if(TILE_MPI STREQUAL "AUTO")
  find_package(MPI 3.1 QUIET COMPONENTS C)
elseif(TILE_MPI)
  find_package(MPI 3.1 REQUIRED COMPONENTS C)
endif()
if(NOT TILE_MPI OR NOT MPI_C_FOUND)
  return()
endif()
set(TILE_HAS_MPI ON)

# NCCL is loaded at run time, so the build needs only its header.
add_library(tile_mpi_objects OBJECT src/interfaces/mpi/grid.c src/interfaces/mpi/messages.c src/interfaces/mpi/routines.c)
set_target_properties(tile_mpi_objects PROPERTIES
  C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
target_include_directories(tile_mpi_objects PRIVATE include src)
target_link_libraries(tile_mpi_objects PUBLIC MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS})
find_path(TILE_NCCL_INCLUDE nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(TILE_HAS_CUDA AND TILE_NCCL_INCLUDE)
  target_sources(tile_mpi_objects PRIVATE src/interfaces/mpi/nccl.c)
  target_include_directories(tile_mpi_objects SYSTEM PRIVATE
    ${TILE_NCCL_INCLUDE} ${CUDAToolkit_INCLUDE_DIRS})
else()
  target_sources(tile_mpi_objects PRIVATE src/interfaces/mpi/nccl_absent.c)
endif()
add_library(tile_mpi SHARED $<TARGET_OBJECTS:tile_mpi_objects>)
target_link_libraries(tile_mpi PUBLIC tile MPI::MPI_C PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_library(tile::tile_mpi ALIAS tile_mpi)
set_target_properties(tile_mpi PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)

# It finds ScaLAPACK and MPI in the program, and so links to neither.
add_drop_in(scalapack tile_mpi)
target_include_directories(tile_scalapack SYSTEM PRIVATE
  $<TARGET_PROPERTY:MPI::MPI_C,INTERFACE_INCLUDE_DIRECTORIES>)
