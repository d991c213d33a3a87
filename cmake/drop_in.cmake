# The drop-ins open libtile by name when they first need it, and so do not link to it.
file(GLOB sources CONFIGURE_DEPENDS src/interfaces/drop_in/*.c)
add_library(tile_drop_in OBJECT ${sources})
target_include_directories(tile_drop_in PUBLIC include src)
target_link_libraries(tile_drop_in PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)
set_target_properties(tile_drop_in PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)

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
endfunction()

add_drop_in(lapack tile)
target_compile_definitions(tile_lapack PRIVATE ${TILE_OPENBLAS_NAMES})

# It needs only cuSOLVER's headers, and finds the library in the program.
if(TILE_HAS_CUDA AND TARGET CUDA::cusolver)
  add_drop_in(cusolver tile)
  target_include_directories(tile_cusolver SYSTEM PRIVATE
    $<TARGET_PROPERTY:CUDA::cusolver,INTERFACE_INCLUDE_DIRECTORIES> ${CUDAToolkit_INCLUDE_DIRS})
endif()
