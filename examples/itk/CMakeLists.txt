# A project of its own, built against ITK and an installed voxkern:
#   cmake -S examples/itk -B build/examples-itk -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.21)
project(voxkern_itk_examples LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(ITK 5.2 REQUIRED COMPONENTS ITKCommon ITKImageGrid ITKTransform)
find_package(voxkern REQUIRED)
enable_testing()

foreach(name sart register)
  add_executable(itk_${name} ${name}.cpp)
  target_include_directories(itk_${name} SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
  target_link_libraries(itk_${name} PRIVATE voxkern::voxkern ${ITK_LIBRARIES})
  add_test(NAME itk_${name} COMMAND itk_${name})
endforeach()
