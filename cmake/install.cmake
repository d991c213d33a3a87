include(CMakePackageConfigHelpers)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/tile)

install(TARGETS tile tile_lapack EXPORT tile_shared)
install(TARGETS tile_static EXPORT tile_static)
install(EXPORT tile_shared NAMESPACE tile:: DESTINATION ${package_directory})
install(EXPORT tile_static NAMESPACE tile:: DESTINATION ${package_directory})
install(FILES include/tile.h src/fortran/tile.f90 TYPE INCLUDE)
if(TILE_HAS_CUDA)
  install(FILES include/tile_cuda.h TYPE INCLUDE)
  set(private_cuda_flags "-L${CUDAToolkit_LIBRARY_DIR} -lcublas -lcublasLt -lcudart -lstdc++")
endif()
if(TILE_HAS_FORTRAN)
  install(FILES ${TILE_MODULE_DIRECTORY}/tile.mod TYPE INCLUDE)
endif()

configure_file(cmake/tileConfig.cmake.in tileConfig.cmake @ONLY)
write_basic_package_version_file(tileConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tileConfig.cmake ${PROJECT_BINARY_DIR}/tileConfigVersion.cmake
  DESTINATION ${package_directory})

# Paths are relative to the .pc file, so that the installation can move.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tile.pc.in tile.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tile.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The tile project")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libopenblas0, liblapacke")
  include(CPack)
endif()
