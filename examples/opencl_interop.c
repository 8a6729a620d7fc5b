/* voxkern inside a program that has its own OpenCL queue and buffers. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <voxkern/opencl.h>
#include <voxkern/voxkern.h>

enum {
    SIDE = 32,
    CENTRE = SIDE / 2 * SIDE + SIDE / 2
};

static void check(vxk_status status)
{
    if (status != VXK_OK) {
        fprintf(stderr, "%s\n", vxk_last_error());
        exit(EXIT_FAILURE);
    }
}

static void check_cl(cl_int code)
{
    if (code != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", code);
        exit(EXIT_FAILURE);
    }
}

static void release_buffer(void *buffer)
{
    clReleaseMemObject(buffer);
}

int main(void)
{
    /* The program's own side: a queue, and a buffer with one bright pixel. */
    static float pixels[SIDE * SIDE] = {[CENTRE] = 1};
    cl_platform_id platform;
    cl_device_id device;
    cl_int code;
    check_cl(clGetPlatformIDs(1, &platform, NULL));
    check_cl(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check_cl(code);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &code);
    check_cl(code);
    cl_mem memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof pixels, pixels, &code);
    check_cl(code);

    /* voxkern works on that queue and in that buffer. */
    vxk_context *ctx;
    vxk_image *spot, *blurred;
    const vxk_image_desc desc = {.type = VXK_F32, .size = {SIDE, SIDE}};
    const vxk_gaussian_opts blur = {.struct_size = sizeof blur, .sigma = {2, 2}};
    check(vxk_opencl_context_create(queue, NULL, &ctx));
    check(vxk_opencl_wrap(ctx, &desc, memory, VXK_READ, release_buffer, memory, &spot));
    check(vxk_image_create_like(ctx, spot, VXK_F32, &blurred));
    check(vxk_gaussian(ctx, blurred, spot, &blur));

    /* The program uses voxkern's result where it lies. Its own kernel would go here. */
    vxk_opencl_buffer result;
    float peak;
    check(vxk_opencl_acquire(ctx, blurred, VXK_READ, &result));
    check_cl(clEnqueueReadBuffer(queue, result.memory, CL_TRUE,
                                 (size_t)(result.offset + CENTRE) * sizeof peak, sizeof peak, &peak,
                                 0, NULL, NULL));
    vxk_opencl_release(&result);
    printf("the peak is %.4f; a Gaussian of sigma 2 has 0.0398\n", peak);

    vxk_image_release(blurred);
    vxk_image_release(spot);
    vxk_context_release(ctx);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return fabs(peak - 0.0398) < 0.0002 ? EXIT_SUCCESS : EXIT_FAILURE;
}
