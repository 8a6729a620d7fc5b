pkg_check_modules(TOOL_LIBRARIES REQUIRED IMPORTED_TARGET popt jansson)

# bench/ holds one more command. It builds on tools/, which knows only its name.
file(GLOB commands CONFIGURE_DEPENDS commands/*.c ${PROJECT_SOURCE_DIR}/bench/bench.c)
file(GLOB benchmarks CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/cases/*.c)
file(GLOB simulations CONFIGURE_DEPENDS simulate/*.c)
file(GLOB shared CONFIGURE_DEPENDS *.c deformable/*.c inputs/*.c movie/*.c pictures/*.c reconstruct/*.c
  ${PROJECT_SOURCE_DIR}/bench/*.c)
vxk_list_stems(${CMAKE_CURRENT_BINARY_DIR}/commands.inc ${commands})
vxk_list_stems(${CMAKE_CURRENT_BINARY_DIR}/benchmarks.inc ${benchmarks})
vxk_list_stems(${CMAKE_CURRENT_BINARY_DIR}/simulations.inc ${simulations})

add_executable(voxkern_tool ${shared} ${commands} ${simulations} ${benchmarks})
set_target_properties(voxkern_tool PROPERTIES OUTPUT_NAME voxkern)
target_include_directories(voxkern_tool PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(voxkern_tool PRIVATE voxkern_io voxkern_fft PkgConfig::TOOL_LIBRARIES m pthread)
install(TARGETS voxkern_tool)

if(NOT CMAKE_CROSSCOMPILING AND NOT VXK_SANITIZE) # It runs the tool.
  set(page ${CMAKE_CURRENT_BINARY_DIR}/voxkern.1)
  set(template ${PROJECT_SOURCE_DIR}/docs/voxkern.1.in)
  set(script ${PROJECT_SOURCE_DIR}/cmake/ManPage.cmake)
  add_custom_command(OUTPUT ${page}
    COMMAND ${CMAKE_COMMAND} -DTOOL=$<TARGET_FILE:voxkern_tool> -DTEMPLATE=${template}
            -DVERSION=${PROJECT_VERSION} -DOUTPUT=${page} -P ${script}
    DEPENDS voxkern_tool ${template} ${script} VERBATIM)
  add_custom_target(voxkern_man_page ALL DEPENDS ${page})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
