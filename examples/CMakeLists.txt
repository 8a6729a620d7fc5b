# A project of its own, built against an installed voxkern:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.21)
project(voxkern_examples LANGUAGES C)
find_package(voxkern REQUIRED)
enable_testing()

add_executable(register register.c)
target_link_libraries(register PRIVATE voxkern::voxkern m)
add_test(NAME register COMMAND register)
