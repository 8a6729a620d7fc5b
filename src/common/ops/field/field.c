/* A displacement field: one image for each component, under one count of references. */
#include "grids.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <voxkern/field.h>

struct vxk_field {
    atomic_int references;
    int32_t dimension;
    vxk_image *components[3];
};

static vxk_status check_shape(const vxk_image_desc *desc, int32_t dimension)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(desc->type == VXK_F32 || desc->type == VXK_F64, VXK_ERR_ARG,
                 "the type is %s, but a field holds f32 or f64",
                 vxk_type_name((vxk_type)desc->type));
    VXKI_REQUIRE(dimension == 3 || (dimension == 2 && desc->size[2] <= 1), VXK_ERR_ARG,
                 "the field would have %d components on %" PRId64
                 " slices; it needs 3, or 2 on one slice",
                 dimension, desc->size[2]);
done:
    return st;
}

vxk_status vxk_field_create(vxk_context *ctx, const vxk_image_desc *desc, int32_t dimension,
                            vxk_field **field)
{
    vxk_status st;
    vxk_field *made = NULL;

    VXKI_REQUIRE(desc && field, VXK_ERR_ARG,
                 "vxk_field_create: the description or the place for the field is NULL");
    *field = NULL;
    VXKI_TRY(check_shape(desc, dimension));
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

static vxk_status check_components(const char *caller, vxk_image *const *components,
                                   int32_t dimension)
{
    static const char *const roles[] = {"component x", "component y", "component z"};
    vxk_status st = VXK_OK;
    for (int a = 0; a < dimension; a++) {
        VXKI_REQUIRE(components[a], VXK_ERR_ARG, "%s: %s is NULL", caller, roles[a]);
        VXKI_TRY(vxki_check_same_grid(caller, roles[a], components[a], roles[0], components[0]));
        VXKI_REQUIRE(vxki_type(components[a]) == vxki_type(components[0]), VXK_ERR_ARG,
                     "%s: %s is %s, but component x is %s", caller, roles[a],
                     vxk_type_name(vxki_type(components[a])),
                     vxk_type_name(vxki_type(components[0])));
        for (int b = 0; b < a; b++)
            VXKI_REQUIRE(!vxki_images_overlap(components[a], components[b]), VXK_ERR_ARG,
                         "%s: %s shares pixels with %s", caller, roles[a], roles[b]);
    }
done:
    return st;
}

vxk_status vxk_field_from_components(vxk_image *const *components, int32_t dimension,
                                     vxk_field **field)
{
    static const char caller[] = "vxk_field_from_components";
    vxk_status st;
    vxk_field *made = NULL;

    if (field)
        *field = NULL;
    VXKI_REQUIRE(components && field, VXK_ERR_ARG,
                 "%s: the components or the place for the field is NULL", caller);
    VXKI_REQUIRE(dimension == 2 || dimension == 3, VXK_ERR_ARG,
                 "%s: there are %d components; a field has 2 or 3", caller, dimension);
    VXKI_TRY(check_components(caller, components, dimension));
    const vxk_image_desc desc = vxk_image_describe(components[0]);
    VXKI_TRY(check_shape(&desc, dimension));
    VXKI_NEW(made, 1);
    made->references = 1;
    made->dimension = dimension;
    /* Views, so that the caller may graft its own handles. */
    for (int a = 0; a < dimension; a++)
        VXKI_TRY(vxk_image_view(components[a], &desc.geometry, &made->components[a]));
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
