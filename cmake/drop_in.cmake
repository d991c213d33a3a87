# libtile_lapack opens libtile by name when it first needs it, and so does not link to it.
add_library(tile_lapack SHARED
  src/interfaces/lapack/caller.c src/interfaces/drop_in/loader.c src/interfaces/lapack/names.c src/interfaces/lapack/request.c
  src/interfaces/lapack/serve.c src/interfaces/lapack/threads.c)
add_library(tile::tile_lapack ALIAS tile_lapack)
add_dependencies(tile_lapack tile)
target_include_directories(tile_lapack PRIVATE include src)
target_compile_definitions(tile_lapack PRIVATE
  TILE_SONAME="libtile.so.${PROJECT_VERSION_MAJOR}" ${TILE_OPENBLAS_NAMES})
target_link_libraries(tile_lapack PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(tile_lapack PROPERTIES
  C_VISIBILITY_PRESET hidden VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  BUILD_RPATH "$ORIGIN" INSTALL_RPATH "$ORIGIN")
