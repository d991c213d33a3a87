# libtile, shared and static, from one set of objects.
add_library(tile_objects OBJECT
  src/algorithms/adjoint.c
  src/algorithms/batch.c
  src/algorithms/condition.c
  src/algorithms/diagonal_tile.c
  src/algorithms/entries.c
  src/algorithms/grid/grid.c
  src/algorithms/grid/moves.c
  src/algorithms/grid/potrf.c
  src/algorithms/grid/potri.c
  src/algorithms/grid/potrs.c
  src/algorithms/grid/rank.c
  src/algorithms/grid/share.c
  src/algorithms/grid/update.c
  src/algorithms/hemm.c
  src/algorithms/herk.c
  src/algorithms/hermitian.c
  src/algorithms/inverse.c
  src/algorithms/operations.c
  src/algorithms/potrf/host.c
  src/algorithms/potrf/info.c
  src/algorithms/potrf/plan.c
  src/algorithms/potrf/potrf.c
  src/algorithms/potrf/traffic.c
  src/algorithms/potrf/windows.c
  src/algorithms/potrs.c
  src/algorithms/pstrf.c
  src/algorithms/refine.c
  src/algorithms/sygst.c
  src/algorithms/triangular.c
  src/algorithms/update.c
  src/api/adjoint.c
  src/api/batch.c
  src/api/batch_arguments.c
  src/api/batch_run.c
  src/api/call.c
  src/api/condition.c
  src/api/context.c
  src/api/devices.c
  src/api/extend.c
  src/api/fortran.c
  src/api/grid.c
  src/api/grid_diagonal.c
  src/api/herk.c
  src/api/inverse.c
  src/api/logdet.c
  src/api/matrix.c
  src/api/matrix_routines.c
  src/api/matrix_transfer.c
  src/api/mixed.c
  src/api/potrf.c
  src/api/pstrf.c
  src/api/settings.c
  src/api/sygst.c
  src/api/triangular.c
  src/api/update.c
  src/api/vbatched.c
  src/api/version.c
  src/core/card.c
  src/core/error.c
  src/core/residues.c
  src/driver/context.c
  src/driver/driver.c
  src/driver/fork.c
  src/driver/lanes.c
  src/driver/operand.c
  src/driver/report.c
  src/driver/run.c
  src/driver/storage.c
  src/driver/team.c
  src/fortran/externals.c
  src/host/blas.c
  src/host/copy.c
  src/host/entries.c
  src/host/kernels.c
  src/host/openblas.c
  src/host/pivoted.c
  src/host/residues.c
  src/host/rotations.c
  src/host/runs.c
  src/matrix/copy.c
  src/matrix/local.c
  src/matrix/matrix.c
  src/matrix/workspace.c
  src/product/arithmetic.c
  src/product/emulation.c
  src/product/product.c
  src/product/split_room.c
  src/product/unprepared.c
  src/runtime/allocation.c
  src/runtime/exchange.c
  src/runtime/graph.c
  src/runtime/job.c
  src/runtime/messages.c
  src/runtime/neighbours.c
  src/runtime/shared_memory.c
  src/runtime/staging.c
  src/runtime/trace.c
  src/runtime/transport.c
  src/runtime/worker.c
  src/sim/backend.c
  src/sim/device.c
  src/sim/queue.c)
set(object_targets tile_objects)
set(dependencies Threads::Threads ${CMAKE_DL_LIBS} m)

if(TILE_HAS_CUDA)
  target_sources(tile_objects PRIVATE
    cuda/backend.c
    cuda/batches.c
    cuda/blas.c
    cuda/cards.c
    cuda/completion.c
    cuda/driver.c
    cuda/emulate.c
    cuda/gemm.c
    cuda/queues.c
    cuda/status.c
    cuda/tasks.c
    src/api/streams.c)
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

include(${CMAKE_CURRENT_LIST_DIR}/fortran_module.cmake)
if(TILE_HAS_FORTRAN)
  add_library(tile_module OBJECT ${TILE_MODULE_DIRECTORY}/tile.f90)
  set_target_properties(tile_module PROPERTIES Fortran_MODULE_DIRECTORY ${TILE_MODULE_DIRECTORY})
  foreach(library tile tile_static)
    add_dependencies(${library} tile_module)
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${TILE_MODULE_DIRECTORY}>)
  endforeach()
endif()
