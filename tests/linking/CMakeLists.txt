# A project of its own, which scripts/test-linking builds against an installed voxkern.
cmake_minimum_required(VERSION 3.21)
project(linking C CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(ITK REQUIRED COMPONENTS ITKIONIFTI ITKIONRRD ITKIOMeta ITKIOMINC ITKIOTIFF ITKIOMRC
  ITKIOPNG ITKIOTransformHDF5 ITKIOTransformInsightLegacy ITKIOTransformMatlab)
include(${ITK_USE_FILE})
find_package(voxkern REQUIRED)
enable_testing()

add_library(host OBJECT beside_itk.cpp)
target_include_directories(host PRIVATE
  $<TARGET_PROPERTY:voxkern::voxkern,INTERFACE_INCLUDE_DIRECTORIES>)

function(add_linking name)
  add_executable(${name} $<TARGET_OBJECTS:host>)
  target_link_libraries(${name} PRIVATE ${ARGN} ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON) # As a program with plug-ins does.
  add_test(NAME ${name} COMMAND ${name} ${name})
endfunction()

add_linking(shared_first voxkern::voxkern_io ${ITK_LIBRARIES})
add_linking(shared_last ${ITK_LIBRARIES} voxkern::voxkern_io)
add_linking(static_first voxkern::voxkern_io_static ${ITK_LIBRARIES})
add_linking(static_last ${ITK_LIBRARIES} voxkern::voxkern_io_static)
