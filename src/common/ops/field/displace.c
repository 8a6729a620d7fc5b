/* Resampling through fields. */
#include "common/ops/resample/rounding.h"
#include "grids.h"
#include "route.h"

typedef struct displacement {
    vxki_sampling how;
    vxki_sampler sampler;
    vxki_route route;
    vxki_index_map to_src;   /* Through the chain's linear transforms alone. */
    vxk_transform to_voxels; /* From the input's world to its indices. */
} displacement;

/* Fills `dst` with every `stride`th output of the job. */
static vxk_status launch(vxk_context *ctx, vxk_image *dst, const displacement *job, double fill,
                         const int64_t stride[3])
{
    vxk_status st;
    const vxki_sampler *sampler = &job->sampler;
    const vxki_route *route = &job->route;
    spline_map to_src;
    field_route encoded;
    const vxk_transform map = vxki_kernel_map(&job->to_src, sampler->order, stride);
    VXKI_TRY(vxki_map_encode(&job->how, sampler->real, dst, sampler->image, &map, &to_src));
    VXKI_TRY(vxki_route_encode(route, dst, stride, &job->to_voxels, &encoded));
    const spline_edges edges = vxki_edges(sampler, VXKI_BOUNDS_FACES, &job->to_src, 1);

    vxki_sampler reaching = *sampler;
    reaching.long_offsets |= vxki_needs_long_offsets(dst) || vxki_route_is_huge(route);
    const bool aligned = route->aligned && stride[0] * stride[1] * stride[2] == 1;
    const vxki_kernel plain =
        vxki_sampler_kernel(&reaching, "field/displace.cl", "spline_displace", vxki_type(dst));
    const vxki_kernel kernel =
        vxki_kernel_with(plain.file, plain.name, "%s -DCOMPONENTS=%d -DFIELDS=%d -DALIGNED=%d",
                         plain.defines, vxki_route_components(route), route->count, aligned);
    const vxki_arg args[] = {vxki_out(dst),
                             vxki_in(sampler->image),
                             VXKI_FIELD_IN(&route->fields[0]),
                             VXKI_FIELD_IN(&route->fields[1]),
                             vxki_struct(&encoded),
                             vxki_struct(&to_src),
                             vxki_struct(&edges),
                             vxki_pixel(vxki_type(dst), fill)};
    st = vxki_launch_over_nodes(ctx, &kernel, dst, args, VXKI_COUNT(args));
done:
    return st;
}

vxk_status vxk_resample_chain(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                              const vxk_chain *chain, const vxk_resample_opts *opts)
{
    vxk_status st;
    vxk_resample_opts o;
    displacement job = {0};
    vxki_probe probe = {0};
    VXKI_REQUIRE(chain, VXK_ERR_ARG, "vxk_resample_chain: the chain is NULL");
    const vxk_transform linear = vxki_chain_linear(chain);
    if (!chain->count)
        return vxk_resample(ctx, dst, src, &linear, opts);

    VXKI_TRY(vxki_resample_opts_load(&o, opts));
    job.how = vxki_world_sampling(&o);
    VXKI_TRY(vxki_sampler_plan(ctx, dst, src, &job.how, &job.sampler));
    VXKI_TRY(vxki_world_map(dst, src, &linear, &job.to_src));
    VXKI_TRY(vxki_world_to_index(src, NULL, &job.to_voxels));
    const vxki_components outputs = {{dst}};
    VXKI_TRY(vxki_route_load(job.how.caller, ctx, &outputs, chain, job.sampler.real, &job.route));
    VXKI_TRY(vxki_sampler_load(ctx, dst, src, &job.sampler));

    if (o.check_rounding && vxki_rounds(dst, &job.sampler)) {
        VXKI_TRY(vxki_probe_create(dst, job.sampler.real, &probe));
        VXKI_TRY(launch(ctx, probe.image, &job, NAN, probe.stride));
        VXKI_TRY(vxki_probe_judge(&probe, vxki_type(dst)));
    }
    st = launch(ctx, dst, &job, o.fill, (int64_t[]){1, 1, 1});
done:
    vxk_image_release(probe.image);
    vxk_image_release(job.sampler.image);
    vxki_route_release(&job.route);
    return st;
}

vxk_status vxk_resample_field(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                              const vxk_image *const field[3], const vxk_transform *transform,
                              const vxk_resample_opts *opts)
{
    static const char caller[] = "vxk_resample_field";
    static const char *const roles[] = {"field[0]", "field[1]", "field[2]"};
    vxk_status st;
    vxki_link link = {.before = vxk_transform_identity()};
    int first = -1;
    for (int a = 0; field && a < 3; a++) {
        if (!field[a])
            continue;
        if (first < 0)
            first = a;
        VXKI_TRY(vxki_check_same_grid(caller, roles[a], field[a], roles[first], field[first]));
        link.field.along[a] = (vxk_image *)field[a];
    }
    VXKI_REQUIRE(first >= 0, VXK_ERR_ARG, "%s: the field has no component", caller);
    const vxk_chain chain = {
        .links = &link, .count = 1, .last = transform ? *transform : vxk_transform_identity()};
    st = vxk_resample_chain(ctx, dst, src, &chain, opts);
done:
    return st;
}
