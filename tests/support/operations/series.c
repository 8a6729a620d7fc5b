/* Interleaving. */
#include "support/operations.h"

/* Five channels, which take two launches each way. The last is the result. */
static vxk_status interleave_and_back(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    enum {
        CHANNELS = 5
    };
    vxk_status st;
    vxk_series *copies = NULL, *parts = NULL;
    vxk_image *all = NULL, *images[CHANNELS];
    vxk_series_desc desc = {
        .struct_size = sizeof desc, .image = vxk_image_describe(src), .channels = CHANNELS};
    for (int c = 0; c < CHANNELS; c++)
        images[c] = (vxk_image *)src;
    VXKI_TRY(vxk_series_from_images(&desc, images, &copies));
    VXKI_TRY(vxk_series_create(ctx, &desc, &parts));
    desc.image.size[0] *= CHANNELS;
    VXKI_TRY(vxk_image_create(ctx, &desc.image, &all));
    VXKI_TRY(vxk_series_interleave(ctx, all, copies, 0));
    VXKI_TRY(vxk_series_deinterleave(ctx, parts, 0, all));
    st = vxk_copy(ctx, dst, vxk_series_image(parts, 0, CHANNELS - 1));
done:
    vxk_image_release(all);
    vxk_series_release(copies);
    vxk_series_release(parts);
    return st;
}

const test_operation test_operations_series[] = {
    {.name = "interleave", .run = interleave_and_back},
    {0},
};
