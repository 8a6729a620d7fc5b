#include "common/linear.h"
#include "operands.h"

vxk_status vxk_field_jacobian(vxk_context *ctx, vxk_image *dst, const vxk_field *field)
{
    static const char caller[] = "vxk_field_jacobian";
    vxk_status st;
    vxki_components loaded = {0};
    VXKI_TRY(vxki_check_image(caller, ctx, "dst", dst));
    VXKI_TRY(vxki_check_field(caller, ctx, "the field", field));
    const vxki_components outputs = {{dst}}, given = vxki_components_of(field);
    const vxk_image *grid = given.along[0];
    VXKI_TRY(vxki_check_same_size(caller, "dst", dst, "the field", grid));
    VXKI_REQUIRE(vxki_is_real(vxki_type(dst)), VXK_ERR_ARG,
                 "%s: the output is %s, but must be f32 or f64", caller,
                 vxk_type_name(vxki_type(dst)));

    const vxk_type real = vxki_field_real(ctx, vxki_type(dst), vxki_type(grid));
    VXKI_TRY(vxki_components_load(ctx, &outputs, &given, real, &loaded));
    /* In units of a voxel's side, so that no spacing can make a volume overflow. */
    const vxk_transform to_world = vxk_geometry_to_transform(&grid->geometry);
    const double volume = vxki_determinant(&to_world), side = cbrt(fabs(volume));
    const field_matrix steps = vxki_field_matrix(real, &to_world, 1 / side);
    const field_number per_side = vxki_field_number(real, 1 / side);

    const bool huge = vxki_needs_long_offsets(dst) || vxki_components_are_huge(&loaded);
    const vxki_kernel kernel =
        vxki_field_kernel("field/jacobian.cl", "field_jacobian", vxki_type(dst), real,
                          vxk_field_dimension(field), huge);
    const vxki_arg args[] = {vxki_out(dst), VXKI_FIELD_IN(&loaded), vxki_struct(&steps),
                             vxki_struct(&per_side), vxki_f32(volume < 0 ? -1 : 1)};
    st = vxki_launch_over_nodes(ctx, &kernel, dst, args, VXKI_COUNT(args));
done:
    vxki_components_release(&loaded);
    return st;
}
