#include "grids.h"
#include "operands.h"

/* Whether writing one component of `dst` would spoil another of `src`. */
static bool crosses(const vxki_components *dst, const vxki_components *src, int dimension)
{
    for (int a = 0; a < dimension; a++)
        for (int b = a + 1; b < dimension; b++)
            if (vxki_images_overlap(dst->along[a], src->along[b]))
                return true;
    return false;
}

vxk_status vxk_field_smooth(vxk_context *ctx, vxk_field *dst, const vxk_field *src,
                            const vxk_gaussian_opts *opts)
{
    static const char caller[] = "vxk_field_smooth";
    vxk_status st;
    vxki_components staged = {0};
    VXKI_TRY(vxki_check_fields(caller, ctx, dst, src));
    const vxki_components output = vxki_components_of(dst), input = vxki_components_of(src);
    const int dimension = vxk_field_dimension(dst);
    VXKI_TRY(
        vxki_check_same_grid(caller, "the output", output.along[0], "the input", input.along[0]));

    const bool stages =
        vxki_type(output.along[0]) != VXK_F32 || crosses(&output, &input, dimension);
    if (stages)
        VXKI_TRY(vxki_components_create(output.along[0], VXK_F32, dimension, &staged));
    for (int a = 0; a < dimension; a++)
        VXKI_TRY(vxk_gaussian(ctx, (stages ? staged : output).along[a], input.along[a], opts));
    for (int a = 0; stages && a < dimension; a++)
        VXKI_TRY(vxk_copy(ctx, output.along[a], staged.along[a]));
done:
    vxki_components_release(&staged);
    return st;
}
