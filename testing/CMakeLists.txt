find_library(TILE_LAPACKE_LIBRARY lapacke REQUIRED)
find_path(TILE_OPENBLAS_INCLUDE openblas_config.h PATH_SUFFIXES openblas REQUIRED)
find_package(ZLIB REQUIRED)

# Inputs and checks, which the tests share.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(tile_checks STATIC ${sources})
target_include_directories(tile_checks PUBLIC . ../include ../src)
target_include_directories(tile_checks SYSTEM PRIVATE ${TILE_OPENBLAS_INCLUDE})
target_link_libraries(tile_checks PUBLIC
  ${TILE_LAPACKE_LIBRARY} ${TILE_OPENBLAS_LIBRARY} Threads::Threads ZLIB::ZLIB m)
