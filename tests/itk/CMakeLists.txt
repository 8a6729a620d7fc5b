# A project of its own, which scripts/test-itk builds against an installed voxkern.
cmake_minimum_required(VERSION 3.21)
project(voxkern_itk_tests LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(ITK 5.2 REQUIRED COMPONENTS ITKCommon ITKImageGrid ITKTransform ITKIOMeta)
find_package(voxkern REQUIRED)
find_package(OpenCL REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
enable_testing()

# Warnings must reach voxkern's headers, which CMake would take for system headers.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-Wall -Wextra -Werror)
add_subdirectory(../../examples/itk examples)

add_executable(test_itk main.cpp images.cpp filters.cpp)
target_include_directories(test_itk SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
target_link_libraries(test_itk PRIVATE
  voxkern::voxkern ${ITK_LIBRARIES} OpenCL::OpenCL PkgConfig::CHECK ${CMAKE_DL_LIBS})

add_test(NAME adapter COMMAND test_itk)
# Without strict mode, a CPU device works in the host's own memory.
add_test(NAME shared_memory COMMAND test_itk)
set_tests_properties(shared_memory PROPERTIES ENVIRONMENT "VXK_STRICT=0;CK_RUN_CASE=images")
foreach(backend opencl cuda)
  add_test(NAME native_${backend} COMMAND test_itk ${backend})
  set_tests_properties(native_${backend} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

add_library(refused OBJECT EXCLUDE_FROM_ALL refused.cpp)
target_include_directories(refused SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
target_link_libraries(refused PRIVATE voxkern::voxkern ${ITK_LIBRARIES})
add_test(NAME refused COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target refused)
set_tests_properties(refused PROPERTIES PASS_REGULAR_EXPRESSION
  "voxkern: unsupported pixel type.*voxkern: unsupported dimension.*voxkern: unsupported image type")
