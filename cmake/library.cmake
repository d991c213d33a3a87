# libtile, shared and static, from one set of objects.
set(folders algorithms api blas core distributed driver interfaces/fortran host matrix runtime sim)
list(TRANSFORM folders REPLACE ".+" "src/\\0/*.c")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folders} cuda/select/*.c)
add_library(tile_objects OBJECT ${sources})
set(object_targets tile_objects)
set(dependencies Threads::Threads ${CMAKE_DL_LIBS} m)

if(TILE_HAS_CUDA)
  file(GLOB sources CONFIGURE_DEPENDS cuda/backend/*.c)
  target_sources(tile_objects PRIVATE ${sources})
  target_link_libraries(tile_objects PRIVATE CUDA::cudart)
  include(${CMAKE_CURRENT_LIST_DIR}/kernels.cmake)
  list(APPEND object_targets tile_kernels tile_hopper_kernels)
  list(APPEND dependencies CUDA::cublas CUDA::cublasLt CUDA::cudart stdc++)
else()
  target_sources(tile_objects PRIVATE cuda/absent/backend.c)
  target_include_directories(tile_objects PRIVATE cuda/absent)
endif()

add_library(tile SHARED)
add_library(tile_static STATIC)
add_library(tile::tile ALIAS tile)
add_library(tile::tile_static ALIAS tile_static)

foreach(objects IN LISTS object_targets)
  target_include_directories(${objects} PRIVATE include src cuda)
  set_target_properties(${objects} PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
  target_sources(tile PRIVATE $<TARGET_OBJECTS:${objects}>)
  target_sources(tile_static PRIVATE $<TARGET_OBJECTS:${objects}>)
endforeach()

foreach(library tile tile_static)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE ${dependencies})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tile LINKER_LANGUAGE C)
endforeach()

set_target_properties(tile PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH_USE_LINK_PATH ON)
# nodelete: the library's threads outlive a dlclose.
target_link_options(tile PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map LINKER:-z,nodelete)

set(TILE_MODULE_DIRECTORY ${PROJECT_BINARY_DIR}/fortran)
configure_file(src/interfaces/fortran/tile.f90 ${TILE_MODULE_DIRECTORY}/tile.f90 COPYONLY)
if(TILE_HAS_FORTRAN)
  add_library(tile_module OBJECT ${TILE_MODULE_DIRECTORY}/tile.f90)
  set_target_properties(tile_module PROPERTIES Fortran_MODULE_DIRECTORY ${TILE_MODULE_DIRECTORY})
  foreach(library tile tile_static)
    add_dependencies(${library} tile_module)
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${TILE_MODULE_DIRECTORY}>)
  endforeach()
endif()
