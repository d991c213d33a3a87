# The drop-ins open libtile by name when they first need it, and so do not link to it.
file(GLOB sources CONFIGURE_DEPENDS src/interfaces/drop_in/*.c)
add_library(tile_drop_in OBJECT ${sources})
target_include_directories(tile_drop_in PUBLIC include src)
target_link_libraries(tile_drop_in PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)
set_target_properties(tile_drop_in PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)

file(GLOB sources CONFIGURE_DEPENDS src/interfaces/run/*.c)
add_executable(tile_run ${sources})
target_include_directories(tile_run PRIVATE include src)
target_link_libraries(tile_run PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(tile_run PRIVATE VERSION="${PROJECT_VERSION}"
  TILE_SONAME="$<TARGET_SONAME_FILE_NAME:tile>" "DROP_INS=$<JOIN:$<TARGET_PROPERTY:DROP_INS>,$<COMMA>>")
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tile_run PROPERTIES
  OUTPUT_NAME tile-run BUILD_RPATH "$ORIGIN" INSTALL_RPATH "$ORIGIN/${lib_from_bin}")

# Builds libtile_<name> from src/interfaces/<name>. It opens the target `engine`.
function(add_drop_in name engine)
  file(GLOB sources CONFIGURE_DEPENDS src/interfaces/${name}/*.c)
  add_library(tile_${name} SHARED ${sources})
  add_library(tile::tile_${name} ALIAS tile_${name})
  add_dependencies(tile_${name} ${engine})
  target_compile_definitions(tile_${name} PRIVATE TILE_SONAME="$<TARGET_SONAME_FILE_NAME:${engine}>")
  target_link_libraries(tile_${name} PRIVATE tile_drop_in)
  set_target_properties(tile_${name} PROPERTIES
    C_VISIBILITY_PRESET hidden VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    BUILD_RPATH "$ORIGIN" INSTALL_RPATH "$ORIGIN")
  add_dependencies(tile_run tile_${name})
  set_property(TARGET tile_run APPEND PROPERTY DROP_INS "\"libtile_${name}.so.${PROJECT_VERSION_MAJOR}\"")
endfunction()

add_drop_in(lapack tile)
target_compile_definitions(tile_lapack PRIVATE ${TILE_OPENBLAS_NAMES})

# It needs only cuSOLVER's headers, and finds the library in the program.
if(TILE_HAS_CUDA AND TARGET CUDA::cusolver)
  add_drop_in(cusolver tile)
  target_include_directories(tile_cusolver SYSTEM PRIVATE
    $<TARGET_PROPERTY:CUDA::cusolver,INTERFACE_INCLUDE_DIRECTORIES> ${CUDAToolkit_INCLUDE_DIRS})
endif()
