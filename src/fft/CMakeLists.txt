# The Fourier library. VkFFT is a header, of which nothing is exported: see vkfft/recorder.h.
find_path(VXK_VKFFT_INCLUDE_DIR vkFFT.h DOC "Holds vkFFT.h (libvkfft-dev)")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB kernels CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/kernels_cl/fft/* ${PROJECT_SOURCE_DIR}/kernels_cl/movie/*)

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_kernels.c)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} "-DFILES=${kernels}"
          -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${kernels} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  COMMENT "Embedding the Fourier kernels" VERBATIM)
set_source_files_properties(${embedded} PROPERTIES
  COMPILE_DEFINITIONS vxki_embedded_files=vxki_fft_files)

vxk_add_library(voxkern_fft SOURCES ${sources} ${embedded} LINK m pthread)
target_link_libraries(voxkern_fft PUBLIC voxkern)
target_link_libraries(voxkern_fft_static PUBLIC voxkern_static)
if(VXK_VKFFT_INCLUDE_DIR)
  target_compile_definitions(voxkern_fft_objects PRIVATE VXKI_HAVE_VKFFT)
  target_include_directories(voxkern_fft_objects PRIVATE vkfft) # For its own CL/cl.h.
  target_include_directories(voxkern_fft_objects SYSTEM PRIVATE ${VXK_VKFFT_INCLUDE_DIR})
  # VkFFT only writes text, and takes minutes to optimise.
  set_source_files_properties(vkfft/generate.c PROPERTIES
    COMPILE_OPTIONS "-O0;-g1;-U_FORTIFY_SOURCE;-fno-sanitize=all")
else()
  message(WARNING "voxkern_fft: vkFFT.h (libvkfft-dev) is missing, so transforms will be slow")
endif()
