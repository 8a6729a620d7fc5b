/* voxkern inside a program that has its own CUDA stream and memory. */
#include <cuda_runtime_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <voxkern/cuda.h>
#include <voxkern/voxkern.h>

enum {
    SIDE = 32,
    CENTRE = SIDE / 2 * SIDE + SIDE / 2,
    EXIT_SKIPPED = 77
};

static void check(vxk_status status)
{
    if (status != VXK_OK) {
        fprintf(stderr, "%s\n", vxk_last_error());
        exit(EXIT_FAILURE);
    }
}

static void check_cuda(cudaError_t code)
{
    if (code != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(code));
        exit(EXIT_FAILURE);
    }
}

static void release_memory(void *memory)
{
    cudaFree(memory);
}

int main(void)
{
    const char *problem = vxk_backend_problem(VXK_BACKEND_CUDA);
    if (problem) {
        fprintf(stderr, "skipped: %s\n", problem);
        return EXIT_SKIPPED;
    }

    /* The program's own side: a stream, and an array with one bright pixel. */
    static float pixels[SIDE * SIDE] = {[CENTRE] = 1};
    cudaStream_t stream;
    void *memory;
    check_cuda(cudaStreamCreate(&stream));
    check_cuda(cudaMalloc(&memory, sizeof pixels));
    check_cuda(cudaMemcpyAsync(memory, pixels, sizeof pixels, cudaMemcpyHostToDevice, stream));

    /* voxkern works on that stream and in that array. */
    vxk_context *ctx;
    vxk_image *spot, *blurred;
    const vxk_image_desc desc = {.type = VXK_F32, .size = {SIDE, SIDE}};
    const vxk_gaussian_opts blur = {.struct_size = sizeof blur, .sigma = {2, 2}};
    check(vxk_cuda_context_create(stream, NULL, &ctx));
    check(vxk_cuda_wrap(ctx, &desc, memory, VXK_READ, release_memory, memory, &spot));
    check(vxk_image_create_like(ctx, spot, VXK_F32, &blurred));
    check(vxk_gaussian(ctx, blurred, spot, &blur));

    /* The program uses voxkern's result where it lies. Its own kernel would go here. */
    vxk_cuda_buffer result;
    float peak;
    check(vxk_cuda_acquire(ctx, blurred, VXK_READ, &result));
    check_cuda(cudaMemcpyAsync(&peak, (const float *)result.memory + result.offset + CENTRE,
                               sizeof peak, cudaMemcpyDeviceToHost, stream));
    vxk_cuda_release(&result);
    check_cuda(cudaStreamSynchronize(stream));
    printf("the peak is %.4f; a Gaussian of sigma 2 has 0.0398\n", peak);

    vxk_image_release(blurred);
    vxk_image_release(spot);
    vxk_context_release(ctx);
    cudaStreamDestroy(stream);
    return fabs(peak - 0.0398) < 0.0002 ? EXIT_SUCCESS : EXIT_FAILURE;
}
