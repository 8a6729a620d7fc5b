# Settings and helpers that every target shares.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN" "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow $<$<BOOL:${VXK_WERROR}>:-Werror>)
if(VXK_SANITIZE)
  add_compile_options(-fsanitize=${VXK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${VXK_SANITIZE})
endif()

# Makes <name>_objects from SOURCES, and from those the shared library <name> and <name>_static.
# LINK lists the outside libraries that both need.
function(vxk_add_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;LINK" ${ARGN})
  add_library(${name}_objects OBJECT ${arg_SOURCES})
  target_include_directories(${name}_objects PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
  add_library(${name} SHARED $<TARGET_OBJECTS:${name}_objects>)
  add_library(${name}_static STATIC $<TARGET_OBJECTS:${name}_objects>)
  set_target_properties(${name} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  set_target_properties(${name}_static PROPERTIES OUTPUT_NAME ${name})
  # nodelete: driver threads may outlive dlclose.
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map LINKER:-z,nodelete)
  foreach(target ${name} ${name}_static)
    add_library(voxkern::${target} ALIAS ${target})
    target_include_directories(${target} PUBLIC
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    target_link_libraries(${target} PRIVATE ${arg_LINK})
    install(TARGETS ${target} EXPORT voxkern)
  endforeach()
endfunction()

# Writes the header <output>, with one line `X(stem)` for each of the files, so that adding a
# file is all it takes to add a command, a benchmark or a table of the tests' operations.
function(vxk_list_stems output)
  list(TRANSFORM ARGN REPLACE "^.*/([^/]*)\\.c$" "X(\\1)\n" OUTPUT_VARIABLE lines)
  list(SORT lines)
  list(JOIN lines "" lines)
  file(CONFIGURE OUTPUT ${output} CONTENT "${lines}")
endfunction()
