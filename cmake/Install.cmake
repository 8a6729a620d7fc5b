# Headers, the CMake package and the pkg-config files. Targets install themselves.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/voxkern)

install(DIRECTORY include/voxkern TYPE INCLUDE)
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
if(VXK_BUILD_IO)
  vxk_install_pkg_config(voxkern_io "File formats for voxkern" voxkern)
endif()
