#include "operands.h"

vxki_components vxki_components_of(const vxk_field *field)
{
    return (vxki_components){{vxk_field_component(field, 0), vxk_field_component(field, 1),
                              vxk_field_component(field, 2)}};
}

vxk_image *vxki_components_grid(const vxki_components *components)
{
    for (int a = 0; a < 3; a++)
        if (components->along[a])
            return components->along[a];
    return NULL;
}

void vxki_components_release(vxki_components *components)
{
    for (int a = 0; a < 3; a++)
        vxk_image_release(components->along[a]);
    *components = (vxki_components){0};
}

vxk_status vxki_components_create(const vxk_image *like, vxk_type type, int dimension,
                                  vxki_components *made)
{
    vxk_status st = VXK_OK;
    *made = (vxki_components){0};
    for (int a = 0; a < dimension && st == VXK_OK; a++)
        st = vxki_scratch_like(like, type, &made->along[a]);
    return st;
}

bool vxki_components_overlap(const vxki_components *components, const vxk_image *image)
{
    for (int a = 0; a < 3; a++)
        if (components->along[a] && vxki_images_overlap(image, components->along[a]))
            return true;
    return false;
}

static bool layouts_match(const vxk_image *a, const vxk_image *b)
{
    const vxk_layout p = vxki_layout(a), q = vxki_layout(b);
    return p.offset == q.offset && p.row == q.row && p.slice == q.slice;
}

static bool is_readable(const vxki_components *given, const vxki_components *outputs, vxk_type real)
{
    for (int a = 0; a < 3; a++) {
        const vxk_image *image = given->along[a];
        if (image && (vxki_type(image) != real || vxki_components_overlap(outputs, image) ||
                      !layouts_match(image, vxki_components_grid(given))))
            return false;
    }
    return true;
}

vxk_status vxki_components_load(vxk_context *ctx, const vxki_components *outputs,
                                const vxki_components *given, vxk_type real,
                                vxki_components *loaded)
{
    vxk_status st = VXK_OK;
    const bool as_given = is_readable(given, outputs, real);
    *loaded = (vxki_components){0};
    for (int a = 0; a < 3; a++) {
        if (as_given || !given->along[a]) {
            loaded->along[a] = vxk_image_retain(given->along[a]);
            continue;
        }
        VXKI_TRY(vxki_scratch_like(given->along[a], real, &loaded->along[a]));
        VXKI_TRY(vxk_copy(ctx, loaded->along[a], given->along[a]));
    }
done:
    return st;
}

int vxki_components_read(const vxki_components *components)
{
    return !components->along[2] && vxki_size(vxki_components_grid(components))[2] == 1 ? 2 : 3;
}

bool vxki_components_are_huge(const vxki_components *components)
{
    for (int a = 0; a < 3; a++)
        if (components->along[a] && vxki_needs_long_offsets(components->along[a]))
            return true;
    return false;
}

const vxk_image *vxki_component_or_other(const vxki_components *components, int axis)
{
    return components->along[axis] ? components->along[axis] : vxki_components_grid(components);
}

vxk_status vxki_check_field(const char *caller, const vxk_context *ctx, const char *role,
                            const vxk_field *field)
{
    return vxki_check_image(caller, ctx, role, vxk_field_component(field, 0));
}

vxk_status vxki_check_fields(const char *caller, const vxk_context *ctx, const vxk_field *dst,
                             const vxk_field *src)
{
    vxk_status st;
    VXKI_TRY(vxki_check_field(caller, ctx, "dst", dst));
    VXKI_TRY(vxki_check_field(caller, ctx, "the input", src));
    VXKI_REQUIRE(vxk_field_dimension(dst) == vxk_field_dimension(src), VXK_ERR_ARG,
                 "%s: the output has %d components, but the input has %d", caller,
                 vxk_field_dimension(dst), vxk_field_dimension(src));
done:
    return st;
}

vxk_type vxki_field_real(const vxk_context *ctx, vxk_type a, vxk_type b)
{
    return (a == VXK_F64 || b == VXK_F64) && vxki_has_doubles(ctx) ? VXK_F64 : VXK_F32;
}

field_number vxki_field_number(vxk_type real, double value)
{
    field_number number = {.wide = real == VXK_F64 ? value : 0};
    if (real != VXK_F64)
        number.narrow = (float)value;
    return number;
}

field_matrix vxki_field_matrix(vxk_type real, const vxk_transform *transform, double gain)
{
    field_matrix matrix;
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            matrix.m[r][c] = vxki_field_number(real, gain * transform->m[r][c]);
    return matrix;
}

vxki_kernel vxki_field_kernel(const char *file, const char *name, vxk_type output, vxk_type real,
                              int components, bool huge)
{
    return vxki_kernel_with(file, name, "-DOUT=vxk_%s -DREAL=vxk_%s -DCOMPONENTS=%d -DOFFSET=%s",
                            vxk_type_name(output), vxk_type_name(real), components,
                            huge ? "long" : "int");
}

vxk_status vxki_launch_over_nodes(vxk_context *ctx, const vxki_kernel *kernel,
                                  const vxk_image *image, const vxki_arg *args, size_t count)
{
    const int64_t *size = vxki_size(image);
    const vxki_form gpu = {.kernel = *kernel,
                           .grid = {.groups = {vxki_ceil_div(size[0], FIELD_GROUP_X),
                                               vxki_ceil_div(size[1], FIELD_GROUP_Y),
                                               vxki_ceil_div(size[2], FIELD_GROUP_DEPTH)},
                                    .group_size = {FIELD_GROUP_X, FIELD_GROUP_Y, 1}}};
    const vxki_form cpu = {.kernel = *kernel,
                           .grid = {.groups = {1, vxki_ceil_div(size[1], FIELD_CPU_ROWS), size[2]},
                                    .group_size = {1, 1, 1}}};
    return vxki_launch_either(ctx, &gpu, &cpu, args, count);
}
