# A project that fetches voxkern and builds it along with itself:
#   cmake -S examples/fetch -B build/fetch -DVOXKERN_REPOSITORY=$PWD
cmake_minimum_required(VERSION 3.21)
project(voxkern_fetch_example LANGUAGES C)
set(VOXKERN_REPOSITORY "" CACHE STRING "The URL of voxkern's repository")
set(VOXKERN_REVISION main CACHE STRING "A commit, tag or branch of it")

include(FetchContent)
set(VXK_BUILD_IO OFF) # This program reads no files.
FetchContent_Declare(voxkern GIT_REPOSITORY ${VOXKERN_REPOSITORY} GIT_TAG ${VOXKERN_REVISION})
FetchContent_MakeAvailable(voxkern)

add_executable(register ../register.c)
target_link_libraries(register PRIVATE voxkern::voxkern m)
