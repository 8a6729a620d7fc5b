# Headers, the CMake package and the pkg-config files. Targets install themselves.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/voxkern)

# The umbrella headers are plain files, so that include/ works without a build. This keeps them whole.
function(vxk_check_umbrella umbrella pattern)
  set(folder ${PROJECT_SOURCE_DIR}/include/voxkern)
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/${pattern})
  list(REMOVE_ITEM headers ${umbrella} ${ARGN})
  file(READ ${folder}/${umbrella} text)
  foreach(header IN LISTS headers)
    if(NOT text MATCHES "#include \"${header}\"")
      message(SEND_ERROR "include/voxkern/${umbrella} lacks #include \"${header}\"")
    endif()
  endforeach()
endfunction()

vxk_check_umbrella(voxkern.h *.h io.h fft.h movie.h opencl.h cuda.h dlpack.h)
vxk_check_umbrella(io.h io/*.h)
vxk_check_umbrella(itk.hpp itk/*.hpp)

# The one header that is generated, so that the version lives in project() alone.
configure_file(cmake/version.h.in include/voxkern/version.h @ONLY)
foreach(library voxkern voxkern_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
endforeach()

install(DIRECTORY include/voxkern ${PROJECT_BINARY_DIR}/include/voxkern TYPE INCLUDE)
install(EXPORT voxkern NAMESPACE voxkern:: FILE voxkernConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(voxkernConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/voxkernConfigVersion.cmake DESTINATION ${package_dir})

# Paths are relative to the .pc file, so that an installed tree can move.
function(vxk_install_pkg_config name description requires)
  file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  get_target_property(links ${name}_static LINK_LIBRARIES)
  list(FILTER links EXCLUDE REGEX "^voxkern")
  list(TRANSFORM links REPLACE "^([^/-].*)" "-l\\1")
  list(JOIN links " " private_libraries)
  configure_file(cmake/voxkern.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

vxk_install_pkg_config(voxkern "${PROJECT_DESCRIPTION}" "")
vxk_install_pkg_config(voxkern_fft "Fourier transforms for voxkern" voxkern)
if(VXK_BUILD_IO)
  vxk_install_pkg_config(voxkern_io "File formats for voxkern" voxkern)
endif()
