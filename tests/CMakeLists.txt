# Each FOLDER/test_NAME.c is the program test_FOLDER_NAME and the CTest test FOLDER_NAME, labelled
# FOLDER.
# Tests link the static libraries, so that they can reach internal functions too.
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

file(GLOB support CONFIGURE_DEPENDS support/*.c reference/*.c)
file(GLOB operations CONFIGURE_DEPENDS support/operations/*.c)
vxk_list_stems(${CMAKE_CURRENT_BINARY_DIR}/operations.inc ${operations})
add_library(test_support STATIC ${support} ${operations})
target_include_directories(test_support PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
if(VXK_SANITIZE) # The references are not what is being tested, and would take most of the time.
  file(GLOB references reference/*.c)
  set_source_files_properties(${references} PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
endif()
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_include_directories(test_support SYSTEM PUBLIC ${OpenCL_INCLUDE_DIR} ${VXK_DLPACK_INCLUDE_DIR})
target_compile_definitions(test_support PUBLIC
  VXKI_WITH_OPENCL=$<BOOL:${VXK_WITH_OPENCL}> VXKI_WITH_CUDA=$<BOOL:${VXK_HAS_CUDA}>)
target_link_libraries(test_support PUBLIC voxkern_static PkgConfig::CHECK m)
if(VXK_HAS_CUDA)
  target_include_directories(test_support SYSTEM PUBLIC ${VXK_CUDA_INCLUDE_DIR})
endif()

file(GLOB programs CONFIGURE_DEPENDS */test_*.c)
foreach(source IN LISTS programs)
  string(REGEX MATCH "/([a-z]+)/test_([a-z0-9_]+)\\.c$" ignored ${source})
  set(label ${CMAKE_MATCH_1})
  set(name ${label}_${CMAKE_MATCH_2})
  set(program test_${name})
  if((label STREQUAL io AND NOT VXK_BUILD_IO) OR (label STREQUAL tool AND NOT TARGET voxkern_tool))
    continue()
  endif()
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE test_support)
  if(label STREQUAL io OR label STREQUAL tool)
    target_link_libraries(${program} PRIVATE voxkern_io_static)
  endif()
  if(label STREQUAL fft OR label STREQUAL movie OR name STREQUAL kernels_races)
    target_link_libraries(${program} PRIVATE voxkern_fft_static)
  endif()
  if(label STREQUAL tool)
    add_dependencies(${program} voxkern_tool)
  endif()
  add_test(NAME ${name} COMMAND ${program})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77)
endforeach()
add_dependencies(test_coherence_process voxkern) # It opens the shared library itself.
target_link_libraries(test_coherence_process PRIVATE ${CMAKE_DL_LIBS})

if(VXK_BUILD_IO AND VXK_WITH_HDF5 AND VXK_HDF5_LIBRARY AND VXK_HDF5_INCLUDE_DIR) # To write its inputs.
  target_compile_definitions(test_io_hdf5 PRIVATE VXKI_TEST_HAS_HDF5)
  target_include_directories(test_io_hdf5 SYSTEM PRIVATE ${VXK_HDF5_INCLUDE_DIR})
  target_link_libraries(test_io_hdf5 PRIVATE ${VXK_HDF5_LIBRARY})
endif()

if(VXK_BUILD_IO)
  add_subdirectory(fuzz)
endif()
