/* Chains as single fields. Composing and changing the grid are short chains. */
#include "route.h"

/* Of the displacement along x and y. Less along z is the rounding of a turn about z. */
static const double NEGLIGIBLE_LIFT = 1e-9;

/* From the indices of `grid` to the displacements that `transform` gives them. */
static vxk_transform displacement_by(const vxk_transform *transform, const vxk_image *grid)
{
    const vxk_transform to_world = vxk_geometry_to_transform(&grid->geometry);
    vxk_transform shift = *transform;
    for (int a = 0; a < 3; a++)
        shift.m[a][a] -= 1;
    return vxk_transform_compose(&shift, &to_world);
}

static bool lifts(const vxk_transform *t)
{
    const double in_plane = fabs(t->m[0][3]) + fabs(t->m[1][3]) + 1;
    return fabs(t->m[2][0]) + fabs(t->m[2][1]) + fabs(t->m[2][2] - 1) > NEGLIGIBLE_LIFT ||
           fabs(t->m[2][3]) > NEGLIGIBLE_LIFT * in_plane;
}

static vxk_status check_planar(const char *caller, const vxk_chain *chain)
{
    bool leaves_plane = lifts(&chain->last);
    for (size_t k = 0; k < chain->count; k++) {
        if (chain->links[k].field.along[2])
            return vxki_fail(VXK_ERR_ARG, "%s: the output has 2 components, but an input has 3",
                             caller);
        leaves_plane |= lifts(&chain->links[k].before);
    }
    if (leaves_plane)
        return vxki_fail(VXK_ERR_ARG,
                         "%s: the output has 2 components, but a transform moves points along z",
                         caller);
    return VXK_OK;
}

static vxk_status flatten(const char *caller, vxk_context *ctx, vxk_field *dst,
                          const vxk_chain *chain)
{
    vxk_status st;
    vxki_route route = {0};
    VXKI_TRY(vxki_check_field(caller, ctx, "dst", dst));
    VXKI_REQUIRE(chain, VXK_ERR_ARG, "%s: the chain is NULL", caller);
    if (vxk_field_dimension(dst) == 2)
        VXKI_TRY(check_planar(caller, chain));

    const vxki_components outputs = vxki_components_of(dst);
    vxk_type real = vxki_field_real(ctx, vxki_type(outputs.along[0]), VXK_F32);
    for (size_t k = 0; k < chain->count; k++)
        real = vxki_field_real(ctx, real, vxki_type(chain->links[k].field.along[0]));
    VXKI_TRY(vxki_route_load(caller, ctx, &outputs, chain, real, &route));
    const vxk_transform whole = vxki_chain_linear(chain);
    const vxk_transform linear = displacement_by(&whole, outputs.along[0]);
    st = vxki_route_flatten(ctx, &outputs, &route, &linear);
done:
    vxki_route_release(&route);
    return st;
}

vxk_status vxk_field_from_chain(vxk_context *ctx, vxk_field *dst, const vxk_chain *chain)
{
    return flatten("vxk_field_from_chain", ctx, dst, chain);
}

vxk_status vxk_field_from_transform(vxk_context *ctx, vxk_field *dst,
                                    const vxk_transform *transform)
{
    static const char caller[] = "vxk_field_from_transform";
    const vxk_chain chain = {.last = transform ? *transform : vxk_transform_identity()};
    vxk_transform inverse;
    /* Only to refuse a singular one. */
    if (vxk_transform_invert(&chain.last, &inverse) != VXK_OK)
        return vxki_fail(VXK_ERR_ARG, "%s: %s", caller, vxk_last_error());
    return flatten(caller, ctx, dst, &chain);
}

vxk_status vxk_field_regrid(vxk_context *ctx, vxk_field *dst, const vxk_field *src,
                            const vxk_field_opts *opts)
{
    static const char caller[] = "vxk_field_regrid";
    vxk_status st;
    vxki_link link;
    const vxk_chain chain = {.links = &link, .count = 1, .last = vxk_transform_identity()};
    VXKI_TRY(vxki_link_of(caller, src, opts, &link));
    st = flatten(caller, ctx, dst, &chain);
done:
    return st;
}

vxk_status vxk_field_compose(vxk_context *ctx, vxk_field *dst, const vxk_field *outer,
                             const vxk_field *inner, const vxk_field_opts *opts)
{
    static const char caller[] = "vxk_field_compose";
    vxk_status st;
    vxki_link links[2];
    const vxk_chain chain = {.links = links, .count = 2, .last = vxk_transform_identity()};
    VXKI_TRY(vxki_link_of(caller, inner, opts, &links[0]));
    VXKI_TRY(vxki_link_of(caller, outer, opts, &links[1]));
    VXKI_REQUIRE(vxk_field_dimension(outer) == vxk_field_dimension(inner), VXK_ERR_ARG,
                 "%s: the outer field has %d components, but the inner has %d", caller,
                 vxk_field_dimension(outer), vxk_field_dimension(inner));
    st = flatten(caller, ctx, dst, &chain);
done:
    return st;
}
