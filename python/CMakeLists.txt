# The extension module voxkern._native, for Python's stable ABI. `pip install .` builds it together
# with the libraries. As a project of its own, it links to installed ones.
cmake_minimum_required(VERSION 3.21)
project(voxkern_python LANGUAGES C)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
if(PROJECT_IS_TOP_LEVEL)
  find_package(voxkern REQUIRED)
  get_target_property(include_dir voxkern::voxkern_static INTERFACE_INCLUDE_DIRECTORIES)
else()
  set(include_dir ${voxkern_SOURCE_DIR}/include)
endif()

file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${include_dir}/voxkern/*.h)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/native.c)
add_custom_command(OUTPUT ${generated}
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/native/generate.py
          ${generated} ${include_dir} ${CMAKE_C_COMPILER}
  DEPENDS native/generate.py native/headers.py ${headers} VERBATIM)

add_library(voxkern_python MODULE ${generated})
set_target_properties(voxkern_python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
  INSTALL_RPATH "" COMPILE_OPTIONS "-O1;-Werror=incompatible-pointer-types")
target_compile_definitions(voxkern_python PRIVATE Py_LIMITED_API=0x030A0000)
target_include_directories(voxkern_python PRIVATE native)
target_link_libraries(voxkern_python PRIVATE Python::Module voxkern::voxkern_io_static
  voxkern::voxkern_fft_static)
# Hidden, so that they cannot be mixed up with those of a libvoxkern in the same process.
target_link_options(voxkern_python PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS voxkern_python DESTINATION voxkern COMPONENT python EXCLUDE_FROM_ALL)
include(bundle/Bundle.cmake)
