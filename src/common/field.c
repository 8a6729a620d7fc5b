/* A displacement field: one image for each component, under one count of references. */
#include "common/base.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <voxkern/field.h>

struct vxk_field {
    atomic_int references;
    int32_t dimension;
    vxk_image *components[3];
};

vxk_status vxk_field_create(vxk_context *ctx, const vxk_image_desc *desc, int32_t dimension,
                            vxk_field **field)
{
    vxk_status st;
    vxk_field *made = NULL;

    VXKI_REQUIRE(desc && field, VXK_ERR_ARG,
                 "vxk_field_create: the description or the place for the field is NULL");
    *field = NULL;
    VXKI_REQUIRE(desc->type == VXK_F32 || desc->type == VXK_F64, VXK_ERR_ARG,
                 "the type is %s, but a field holds f32 or f64",
                 vxk_type_name((vxk_type)desc->type));
    VXKI_REQUIRE(dimension == 3 || (dimension == 2 && desc->size[2] <= 1), VXK_ERR_ARG,
                 "the field would have %d components on %" PRId64
                 " slices; it needs 3, or 2 on one slice",
                 dimension, desc->size[2]);
    VXKI_NEW(made, 1);
    made->references = 1;
    made->dimension = dimension;
    for (int a = 0; a < dimension; a++)
        VXKI_TRY(vxk_image_create(ctx, desc, &made->components[a]));
    *field = made;
    return VXK_OK;
done:
    vxk_field_release(made);
    return st;
}

vxk_field *vxk_field_retain(const vxk_field *field)
{
    vxk_field *shared = (vxk_field *)field;
    if (shared)
        shared->references++;
    return shared;
}

void vxk_field_release(vxk_field *field)
{
    if (!field || --field->references)
        return;
    for (int a = 0; a < field->dimension; a++)
        vxk_image_release(field->components[a]);
    free(field);
}

int32_t vxk_field_dimension(const vxk_field *field)
{
    return field ? field->dimension : 0;
}

vxk_image *vxk_field_component(const vxk_field *field, int32_t axis)
{
    return axis >= 0 && axis < vxk_field_dimension(field) ? field->components[axis] : NULL;
}
