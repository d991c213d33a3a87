# tilechol._native. It holds a libtile of its own, so no other copy in the process disturbs it.
find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(tilechol_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  native/contexts.cpp native/gil.cpp native/graphs.cpp native/host_copy.cpp native/interrupts.cpp
  native/module.cpp native/operations.cpp native/place.cpp native/resident.cpp native/xla.cpp)
set_target_properties(tilechol_native PROPERTIES OUTPUT_NAME _native)
cmake_path(SET xla_include NORMALIZE ${TILE_XLA_HEADER}/../../../..)
target_include_directories(tilechol_native SYSTEM PRIVATE ${xla_include})
target_compile_definitions(tilechol_native PRIVATE TILECHOL_CUDA=$<BOOL:${TILE_HAS_CUDA}>)
target_compile_options(tilechol_native PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>")
target_link_libraries(tilechol_native PRIVATE tile_static Threads::Threads)
target_link_options(tilechol_native PRIVATE LINKER:--exclude-libs,ALL)

if(TILE_HAS_CUDA)
  target_sources(tilechol_native PRIVATE native/device_copy.cu)
  target_link_libraries(tilechol_native PRIVATE CUDA::cudart)
  set(cuda_major ${CUDAToolkit_VERSION_MAJOR})
  # The package depends on NVIDIA's wheels of CUDA 13. Any other CUDA is taken from its wheels if
  # they are installed, and otherwise from where it was found.
  if(CUDAToolkit_VERSION_MAJOR EQUAL 13)
    set_target_properties(tile PROPERTIES INSTALL_RPATH "$ORIGIN/../nvidia/cu13/lib" INSTALL_RPATH_USE_LINK_PATH OFF)
  else()
    set_target_properties(tilechol_native PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endif()

# tile-run, with the drop-ins and the libtile that they open. A wheel has no links, so each library
# takes the name that it is opened by.
set_target_properties(tile_run PROPERTIES INSTALL_RPATH "$ORIGIN")
install(TARGETS tile_run DESTINATION tilechol COMPONENT python)
install(FILES _tile_run.py DESTINATION . COMPONENT python)
foreach(library tile tile_lapack tile_cusolver)
  if(TARGET ${library})
    set_target_properties(${library} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
    install(PROGRAMS $<TARGET_FILE:${library}> RENAME $<TARGET_SONAME_FILE_NAME:${library}>
      DESTINATION tilechol COMPONENT python)
  endif()
endforeach()

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/cuda_version "${cuda_major}")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cuda_version DESTINATION tilechol COMPONENT python)
install(TARGETS tilechol_native DESTINATION tilechol COMPONENT python)
install(PROGRAMS ${TILE_OPENBLAS_LIBRARY} DESTINATION tilechol COMPONENT python)
install(FILES ${TILE_OPENBLAS_LICENSE} DESTINATION tilechol RENAME LICENSE.openblas COMPONENT python)
