#include "retrace.h"

vxk_status vxki_retrace_load(const char *caller, vxk_context *ctx, const vxk_image *output,
                             const vxk_image *input, const vxk_chain *chain,
                             const vxk_resample_opts *opts, vxki_retrace *retrace)
{
    static const int64_t every_output[3] = {1, 1, 1};
    vxk_status st;
    vxk_resample_opts o;
    vxki_index_map to_input;
    vxki_sampler *sampler = &retrace->sampler;
    *retrace = (vxki_retrace){0};
    VXKI_TRY(vxki_resample_opts_load(&o, opts));
    vxki_sampling how = vxki_world_sampling(&o);
    how.caller = caller;
    VXKI_TRY(vxki_sampler_plan(ctx, output, input, &how, sampler));
    VXKI_REQUIRE(!sampler->labels, VXK_ERR_ARG,
                 "%s: a vote among labels is not linear in the image; use another interpolation",
                 caller);

    const vxk_transform linear = vxki_chain_linear(chain);
    VXKI_TRY(vxki_world_map(output, input, &linear, &to_input));
    VXKI_TRY(vxki_world_to_index(input, NULL, &retrace->to_voxels));
    const vxk_transform map = vxki_kernel_map(&to_input, sampler->order, every_output);
    VXKI_TRY(vxki_map_encode(&how, sampler->real, output, input, &map, &retrace->map));
    retrace->edges = vxki_edges(sampler, VXKI_BOUNDS_FACES, &to_input, 1);

    const vxki_components grid = {{(vxk_image *)output}};
    VXKI_TRY(vxki_route_load(caller, ctx, &grid, chain, sampler->real, &retrace->route));
    VXKI_TRY(vxki_route_encode(&retrace->route, output, every_output, &retrace->to_voxels,
                               &retrace->encoded));
    sampler->long_offsets |= vxki_needs_long_offsets(output) || vxki_route_is_huge(&retrace->route);
done:
    return st;
}

void vxki_retrace_release(vxki_retrace *retrace)
{
    vxk_image_release(retrace->sampler.image);
    vxki_route_release(&retrace->route);
}

vxki_kernel vxki_retrace_kernel(const vxki_retrace *retrace, const vxk_image *input,
                                const char *file, const char *name)
{
    const vxki_route *route = &retrace->route;
    vxki_sampler sampler = retrace->sampler;
    sampler.image = (vxk_image *)input;
    const vxki_kernel plain = vxki_sampler_kernel(&sampler, file, name, sampler.real);
    return vxki_kernel_with(file, name, "%s -DCOMPONENTS=%d -DFIELDS=%d -DALIGNED=%d",
                            plain.defines, vxki_route_components(route), route->count,
                            route->aligned);
}

vxk_status vxki_stand_in(vxk_image *dst, vxk_type real, vxk_image **stand_in)
{
    if (vxki_type(dst) != real)
        return vxki_scratch_like(dst, real, stand_in);
    *stand_in = vxk_image_retain(dst);
    return VXK_OK;
}

vxk_status vxki_in_type(vxk_context *ctx, const vxk_image *image, vxk_type real,
                        vxk_image **converted)
{
    const vxk_status st = vxki_stand_in((vxk_image *)image, real, converted);
    return st == VXK_OK && *converted != image ? vxk_copy(ctx, *converted, image) : st;
}
