/* Stands in for OpenCL's header when VkFFT is compiled, so that its calls reach the recorder. */
#ifndef VXKI_FFT_STAND_IN_CL_H
#define VXKI_FFT_STAND_IN_CL_H

#include "fft/vkfft/recorder.h"

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;
typedef vxki_recorder *cl_platform_id, *cl_device_id, *cl_context, *cl_command_queue;
typedef vxki_recorded_buffer *cl_mem;
typedef vxki_recorded_kernel *cl_program, *cl_kernel;

#define CL_SUCCESS VXK_OK
#define CL_TRUE 1
#define CL_DEVICE_VENDOR_ID VXKI_ASK_VENDOR
#define CL_DEVICE_MAX_WORK_GROUP_SIZE VXKI_ASK_GROUP_ITEMS
#define CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS VXKI_ASK_GROUP_RANK
#define CL_DEVICE_MAX_WORK_ITEM_SIZES VXKI_ASK_GROUP_SIZE
#define CL_DEVICE_LOCAL_MEM_SIZE VXKI_ASK_LOCAL_BYTES

#define clGetDeviceInfo(device, question, size, answer, used)                                      \
    vxki_recorder_answer(device, question, answer)

#define clCreateBuffer(context, flags, bytes, contents, code)                                      \
    vxki_recorded_buffer_create(context, bytes, contents, code)
#define clEnqueueWriteBuffer(queue, buffer, blocks, offset, bytes, host, ...)                      \
    vxki_recorded_buffer_transfer(buffer, VXK_WRITE, offset, bytes, host)
#define clEnqueueReadBuffer(queue, buffer, blocks, offset, bytes, host, ...)                       \
    vxki_recorded_buffer_transfer(buffer, VXK_READ, offset, bytes, host)

#define clCreateProgramWithSource(context, count, texts, lengths, code)                            \
    vxki_recorded_kernel_create(context, *(texts), code)
#define clCreateKernel(program, name, code) vxki_recorded_kernel_name(program, name, code)
#define clSetKernelArg(kernel, index, size, value)                                                 \
    vxki_recorded_kernel_bind(kernel, index, size, value)
#define clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, group_size, ...)                \
    vxki_recorded_kernel_launch(kernel, items, group_size)

/* The recorder compiles at the launch, and frees all at its end. */
#define clCreateCommandQueue(context, device, properties, code) (*(code) = CL_SUCCESS, context)
#define clBuildProgram(...) CL_SUCCESS
#define clFinish(queue) CL_SUCCESS
#define clReleaseCommandQueue(queue) CL_SUCCESS
#define clReleaseKernel(kernel) CL_SUCCESS
#define clReleaseMemObject(buffer) CL_SUCCESS
#define clReleaseProgram(program) CL_SUCCESS

/* VkFFT's own saving of binaries is never turned on. */
#define clCreateProgramWithBinary(...) NULL
#define clGetProgramBuildInfo(...) VXK_ERR_UNSUPPORTED
#define clGetProgramInfo(...) VXK_ERR_UNSUPPORTED

#endif
