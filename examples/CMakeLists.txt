# A project of its own, built against an installed voxkern:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.21)
project(voxkern_examples LANGUAGES C)
find_package(voxkern REQUIRED)
enable_testing()

add_executable(register register.c)
target_link_libraries(register PRIVATE voxkern::voxkern m)
add_test(NAME register COMMAND register)

add_executable(sart sart.c)
target_link_libraries(sart PRIVATE voxkern::voxkern m)
add_test(NAME sart COMMAND sart)

add_executable(cgls cgls.c)
target_link_libraries(cgls PRIVATE voxkern::voxkern m)
add_test(NAME cgls COMMAND cgls)

add_executable(demons demons.c)
target_link_libraries(demons PRIVATE voxkern::voxkern m)
add_test(NAME demons COMMAND demons)

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  add_executable(opencl_interop opencl_interop.c)
  target_link_libraries(opencl_interop PRIVATE voxkern::voxkern OpenCL::OpenCL m)
  add_test(NAME opencl_interop COMMAND opencl_interop)
endif()

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  add_executable(cuda_interop cuda_interop.c)
  target_link_libraries(cuda_interop PRIVATE voxkern::voxkern CUDA::cudart_static m)
  add_test(NAME cuda_interop COMMAND cuda_interop)
  set_tests_properties(cuda_interop PROPERTIES SKIP_RETURN_CODE 77)
endif()
