#include "faces.h"

static vxk_status weigh_faces(vxk_context *ctx, vxk_image *image, int dims, float gain)
{
    const vxki_kernel kernel = vxki_kernel_with("adjoint/faces.cl", "weigh_faces", "-DREAL=vxk_%s",
                                                vxk_type_name(vxki_type(image)));
    const vxki_arg args[] = {vxki_inout(image), vxki_i32(dims), vxki_f32(gain)};
    return vxki_launch_over(ctx, &kernel, image, args, VXKI_COUNT(args));
}

vxk_status vxki_double_faces(vxk_context *ctx, vxk_image *image, int dims)
{
    return weigh_faces(ctx, image, dims, 2);
}

vxk_status vxki_halve_faces(vxk_context *ctx, vxk_image *image, int dims)
{
    return weigh_faces(ctx, image, dims, 0.5F);
}
