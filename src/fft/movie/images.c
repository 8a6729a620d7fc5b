/* The images that a movie's kernels work on. */
#include "job.h"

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
