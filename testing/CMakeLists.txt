# The table of routines, the generators and the checks. Its users choose which libtile to link.
find_library(TILE_LAPACKE_LIBRARY lapacke REQUIRED)
find_path(TILE_OPENBLAS_INCLUDE openblas_config.h PATH_SUFFIXES openblas REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(tile_testing STATIC ${sources})
target_include_directories(tile_testing PUBLIC . ../include ../src)
target_include_directories(tile_testing SYSTEM PUBLIC ${TILE_OPENBLAS_INCLUDE})
target_link_libraries(tile_testing PUBLIC
  ${TILE_LAPACKE_LIBRARY} ${TILE_OPENBLAS_LIBRARY} Threads::Threads ZLIB::ZLIB m)
if(TILE_HAS_CUDA)
  target_include_directories(tile_testing SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
else()
  target_include_directories(tile_testing PUBLIC ../cuda/absent)
endif()
