# A user's project: against an installed tile, or with TILE_SOURCE through FetchContent.
cmake_minimum_required(VERSION 3.25...4.1)
project(consumer C CXX)

if(TILE_SOURCE)
  include(FetchContent)
  FetchContent_Declare(tile SOURCE_DIR ${TILE_SOURCE})
  FetchContent_MakeAvailable(tile)
else()
  find_package(tile REQUIRED COMPONENTS static)
endif()

add_executable(shared_user ../../examples/factor.c)
add_executable(static_user ../../examples/factor.c)
add_executable(cxx_user generic.cpp)
target_link_libraries(shared_user PRIVATE tile::tile m)
target_link_libraries(static_user PRIVATE tile::tile_static)
target_link_libraries(cxx_user PRIVATE tile::tile)
