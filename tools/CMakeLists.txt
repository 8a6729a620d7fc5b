pkg_check_modules(TOOL_LIBRARIES REQUIRED IMPORTED_TARGET popt jansson)

file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
file(GLOB benchmarks CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/cases/*.c)
file(GLOB shared CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/bench/*.c)
vxk_list_stems(${CMAKE_CURRENT_BINARY_DIR}/commands.inc ${commands})
vxk_list_stems(${CMAKE_CURRENT_BINARY_DIR}/benchmarks.inc ${benchmarks})

add_executable(voxkern_tool ${shared} ${commands} ${benchmarks})
set_target_properties(voxkern_tool PROPERTIES OUTPUT_NAME voxkern)
target_include_directories(voxkern_tool PRIVATE
  . ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(voxkern_tool PRIVATE voxkern_io PkgConfig::TOOL_LIBRARIES m)
install(TARGETS voxkern_tool)
