/* The gradient in world space. */
#include "gradient.h"

#include "separable.h"

gradient_basis vxki_gradient_basis(const vxk_geometry *geometry)
{
    vxk_transform to_index = vxk_geometry_to_transform(geometry);
    vxk_transform_invert(&to_index, &to_index); /* An image's geometry is never singular. */
    gradient_basis basis; /* A gradient goes by the transpose of the inverse. */
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            basis.m[row][column] = (float)to_index.m[column][row];
    return basis;
}

static vxk_status check_outputs(const vxk_context *ctx, vxk_image *const dst[3],
                                const vxk_image *src)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(dst && (dst[0] || dst[1] || dst[2]), VXK_ERR_ARG,
                 "vxk_gradient: dst holds no image");
    for (int a = 0; a < 3; a++) {
        if (!dst[a])
            continue;
        VXKI_TRY(vxki_check_filter_args("gradient", ctx, dst[a], src));
        for (int b = 0; b < a; b++)
            VXKI_REQUIRE(!dst[b] || !vxki_images_overlap(dst[a], dst[b]), VXK_ERR_ARG,
                         "vxk_gradient: dst[%d] and dst[%d] overlap", b, a);
    }
done:
    return st;
}

vxk_status vxk_gradient(vxk_context *ctx, vxk_image *const dst[3], const vxk_image *src,
                        const vxk_gradient_opts *opts)
{
    vxk_status st;
    vxk_gradient_opts o;
    vxk_image *smooth = NULL;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(check_outputs(ctx, dst, src));

    const vxk_gaussian_opts blur = {.border = o.border,
                                    .sigma = {o.sigma, o.sigma, o.sigma},
                                    .border_value = o.border_value,
                                    .units = VXK_UNITS_WORLD};
    VXKI_TRY(vxki_scratch_like(src, VXK_F32, &smooth));
    VXKI_TRY(vxki_gaussian("gradient", ctx, smooth, src, &blur));

    static const vxki_kernel kernel = {.file = "filter/gradient.cl", .name = "gradient"};
    const gradient_basis basis = vxki_gradient_basis(&src->geometry);
    const vxki_arg args[] = {vxki_out(dst[0]), vxki_out(dst[1]), vxki_out(dst[2]), vxki_in(smooth),
                             vxki_struct(&basis)};
    st = vxki_launch_over(ctx, &kernel, smooth, args, VXKI_COUNT(args));
done:
    vxk_image_release(smooth);
    return st;
}
