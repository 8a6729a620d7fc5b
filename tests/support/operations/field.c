/* The algebra of fields. */
#include "support/operations.h"

typedef vxk_status (*field_step)(vxk_context *ctx, vxk_field *field);

/* Runs `step` on a small field made of `src`, on the default grid wherever a crop may lie, and
 * gives the Jacobian of the result. */
static vxk_status through_field(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                field_step step)
{
    vxk_status st;
    vxk_field *field = NULL;
    vxk_image_desc grid = vxk_image_describe(src);
    grid.geometry = (vxk_geometry){0};
    VXKI_TRY(vxk_field_create(ctx, &grid, 3, &field));
    for (int a = 0; a < 3; a++)
        VXKI_TRY(vxk_scale(ctx, vxk_field_component(field, a), src, 0.1, 0));
    VXKI_TRY(step(ctx, field));
    st = vxk_field_jacobian(ctx, dst, field);
done:
    vxk_field_release(field);
    return st;
}

static vxk_status square(vxk_context *ctx, vxk_field *field)
{
    return vxk_field_compose(ctx, field, field, field, NULL);
}

static vxk_status reverse(vxk_context *ctx, vxk_field *field)
{
    /* The two forms start from different neighbours, so they agree only as far as they solve. */
    const vxk_invert_opts opts = {.struct_size = sizeof opts, .tolerance = 1e-7};
    vxk_invert_result result = {.struct_size = sizeof result};
    return vxk_field_invert(ctx, field, field, &opts, &result);
}

static vxk_status compose(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return through_field(ctx, dst, src, square);
}

static vxk_status invert(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return through_field(ctx, dst, src, reverse);
}

const test_operation test_operations_field[] = {
    {.name = "compose fields", .run = compose, .is_local = true},
    {.name = "invert a field", .run = invert},
    {0},
};
