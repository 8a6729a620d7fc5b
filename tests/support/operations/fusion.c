/* Fusion of an image with a turned and weighted copy of itself. */
#include "support/operations.h"

static vxk_status fuse(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    /* The fusion refuses a result that shares its storage with a view. */
    vxk_image *copy = NULL;
    vxk_fusion *fusion = NULL;
    vxk_status st = vxk_image_create_like(NULL, src, VXK_F32, &copy);
    if (st == VXK_OK)
        st = vxk_copy(ctx, copy, src);
    const vxk_transform turned =
        vxk_transform_rigid((double[]){0.1, 0.5, 0}, (double[]){6, 4, 4}, (double[]){0.3, 0, 0});
    const vxk_fusion_view views[] = {
        {.struct_size = sizeof *views, .image = copy},
        {.struct_size = sizeof *views, .image = copy, .transform = &turned, .weights = copy}};
    const vxk_image_desc grid = vxk_image_describe(src);
    const vxk_fusion_opts opts = {.struct_size = sizeof opts, .grid = &grid, .blend_width = 2};
    const vxk_sink sink = {.struct_size = sizeof sink, .image = dst};
    if (st == VXK_OK)
        st = vxk_fusion_create(views, 2, &opts, &fusion);
    if (st == VXK_OK)
        st = vxk_fuse(ctx, &sink, fusion, NULL, NULL, NULL);
    vxk_fusion_release(fusion);
    vxk_image_release(copy);
    return st;
}

const test_operation test_operations_fusion[] = {
    {.name = "fuse", .run = fuse},
    {0},
};
