# The core library: the common layer, the backends and the embedded kernels.
find_package(Threads REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS common/*.c)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/kernels_cl/* ${PROJECT_SOURCE_DIR}/kernels_cu/*)
set(links m ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS})
find_path(VXK_DLPACK_INCLUDE_DIR dlpack/dlpack.h DOC "Holds dlpack/dlpack.h (libdlpack-dev)" REQUIRED)
find_path(VXK_XXHASH_INCLUDE_DIR xxhash.h DOC "Holds xxhash.h (libxxhash-dev)" REQUIRED)
set(includes ${VXK_DLPACK_INCLUDE_DIR} ${VXK_XXHASH_INCLUDE_DIR})
set(backends "")

if(VXK_WITH_OPENCL)
  find_package(OpenCL 1.2 REQUIRED)
  file(GLOB backend_sources CONFIGURE_DEPENDS backend_cl/*.c)
  list(APPEND sources ${backend_sources})
  list(APPEND links ${OpenCL_LIBRARY})
  list(APPEND includes ${OpenCL_INCLUDE_DIRS})
  list(APPEND backends OpenCL)
endif()

set(has_cuda OFF)
if(VXK_WITH_CUDA)
  # Headers only: the driver and NVRTC are loaded at run time.
  find_path(VXK_CUDA_INCLUDE_DIR nvrtc.h
    HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
  if(VXK_CUDA_INCLUDE_DIR AND EXISTS ${VXK_CUDA_INCLUDE_DIR}/cuda.h)
    set(has_cuda ON)
    file(GLOB backend_sources CONFIGURE_DEPENDS backend_cuda/*.c)
    list(APPEND sources ${backend_sources})
    list(APPEND includes ${VXK_CUDA_INCLUDE_DIR})
    list(APPEND backends CUDA)
  else()
    message(STATUS "voxkern: no CUDA toolkit (cuda.h and nvrtc.h) found; building OpenCL only")
  endif()
endif()
if(NOT backends)
  message(FATAL_ERROR "voxkern needs a backend: turn on VXK_WITH_OPENCL, or install the CUDA toolkit")
endif()
message(STATUS "voxkern: backends: ${backends}")
set(VXK_HAS_CUDA ${has_cuda} PARENT_SCOPE)

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_kernels.c)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} "-DFILES=${kernels}"
          -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${kernels} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  COMMENT "Embedding kernels" VERBATIM)

vxk_add_library(voxkern SOURCES ${sources} ${embedded} LINK ${links})
target_include_directories(voxkern_objects SYSTEM PRIVATE ${includes})
target_compile_definitions(voxkern_objects PRIVATE VXKI_VERSION="${PROJECT_VERSION}"
  VXKI_WITH_OPENCL=$<BOOL:${VXK_WITH_OPENCL}> VXKI_WITH_CUDA=$<BOOL:${has_cuda}>)
