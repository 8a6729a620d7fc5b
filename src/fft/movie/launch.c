/* The kernels of movies, and the images that they work on. */
#include "job.h"

vxk_status vxki_movie_kernel(vxk_context *ctx, const char *file, const char *name,
                             vxk_kernel **kernel)
{
    const vxk_kernel_opts opts = {
        .struct_size = sizeof opts, .preamble = vxki_fft_text("movie/plan.h"), .file_name = file};
    return vxk_kernel_create(ctx, vxki_fft_text(file), name, &opts, kernel);
}

vxk_status vxki_movie_launch(vxk_movie_job *job, const char *file, const char *name,
                             const int64_t size[3], const vxk_arg *args, size_t count)
{
    vxk_status st;
    vxk_image *grid = NULL; /* Never touched, so it takes no memory. */
    int i = 0;
    while (job->kernels[i].name && strcmp(job->kernels[i].name, name) != 0)
        i++;
    if (!job->kernels[i].name) {
        VXKI_TRY(vxki_movie_kernel(job->ctx, file, name, &job->kernels[i].kernel));
        job->kernels[i].name = name;
    }
    VXKI_TRY(vxki_movie_image(size[0], size[1], size[2], &grid));
    st = vxk_kernel_launch_over(job->kernels[i].kernel, grid, args, count);
done:
    vxk_image_release(grid);
    return st;
}

vxk_status vxki_movie_image(int64_t width, int64_t height, int64_t slices, vxk_image **image)
{
    return vxki_fft_image(width, (int64_t[]){0, height, slices}, image);
}

vxk_status vxki_movie_table(vxk_context *ctx, vxk_type type, int64_t count, const void *numbers,
                            vxk_image **table)
{
    const vxk_image_desc desc = {.type = (int32_t)type, .size = {count, 1, 1}};
    const vxk_status st = vxk_image_create(ctx, &desc, table);
    if (st != VXK_OK || !numbers)
        return st;
    return vxk_image_set_pixels(*table, numbers, (size_t)count * vxk_type_size(type));
}

vxk_status vxki_movie_slices(const vxk_image *image, int64_t first, int64_t count,
                             vxk_image **slices)
{
    const vxk_image_desc desc = vxk_image_describe(image);
    return vxk_image_crop(image, (int64_t[]){0, 0, first},
                          (int64_t[]){desc.size[0], desc.size[1], count}, slices);
}
