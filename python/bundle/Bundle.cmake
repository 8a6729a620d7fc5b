# What the package holds beside the extension: the command, and the modules of the file formats.
set(in_package COMPONENT python EXCLUDE_FROM_ALL)
if(PROJECT_IS_TOP_LEVEL)
  get_target_property(library voxkern::voxkern_io LOCATION)
  cmake_path(REPLACE_FILENAME library voxkern-modules OUTPUT_VARIABLE modules)
  install(DIRECTORY ${modules} DESTINATION voxkern USE_SOURCE_PERMISSIONS OPTIONAL ${in_package})
  return()
endif()

get_property(modules GLOBAL PROPERTY VXK_MODULES)
if(modules)
  add_dependencies(voxkern_python ${modules})
  install(TARGETS ${modules} DESTINATION voxkern/voxkern-modules ${in_package})
endif()

if(TARGET voxkern_tool AND SKBUILD)
  # A wheel has no symbolic links, which a shared library's soname would need.
  get_target_property(links voxkern_tool LINK_LIBRARIES)
  list(TRANSFORM links APPEND _static REGEX "^voxkern")
  set_target_properties(voxkern_tool PROPERTIES LINK_LIBRARIES "${links}" INSTALL_RPATH "")
  add_dependencies(voxkern_python voxkern_tool)
  install(TARGETS voxkern_tool DESTINATION voxkern ${in_package})
  install(PROGRAMS bundle/voxkern DESTINATION ${SKBUILD_SCRIPTS_DIR} ${in_package})
endif()
