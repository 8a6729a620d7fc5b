/* Resampling in world space, with ITK's conventions. */
#include "world.h"

static const char CALLER[] = "vxk_resample";
/* Products of matrices leave errors below these in a map that should be exact: the first relative
 * to the numbers that went into an entry, and the second in voxels. */
static const double RELATIVE_ROUNDING = 1e-15, OFFSET_ROUNDING = 1e-13;

vxki_sampling vxki_world_sampling(const vxk_resample_opts *o)
{
    return (vxki_sampling){.caller = CALLER,
                           .interpolation = o->interpolation,
                           .prefiltered = o->prefiltered,
                           .usual_interpolation = VXK_INTERPOLATE_LINEAR,
                           .usual_kind = VXK_SPLINE_MIRROR,
                           .clamps = o->clamp_to_edge};
}

vxk_status vxki_resample_opts_load(vxk_resample_opts *ours, const vxk_resample_opts *theirs)
{
    const vxk_status st = vxki_opts_load(ours, sizeof *ours, theirs);
    if (st == VXK_OK && ours->reserved_too)
        return vxki_fail(VXK_ERR_ARG, "%s: reserved_too is %d; leave it 0", CALLER,
                         ours->reserved_too);
    return st;
}

vxk_status vxki_world_to_index(const vxk_image *src, const vxk_transform *transform,
                               vxk_transform *map)
{
    vxk_status st;
    vxk_transform inverse;
    const vxk_transform to_world = vxk_geometry_to_transform(&src->geometry);
    VXKI_TRY(vxk_transform_invert(&to_world, map));
    if (transform) {
        /* Only to refuse a singular one. */
        st = vxk_transform_invert(transform, &inverse);
        VXKI_REQUIRE(st == VXK_OK, st, "%s: %s", CALLER, vxk_last_error());
        *map = vxk_transform_compose(map, transform);
    }
done:
    return st;
}

/* Entries that miss a multiple of a half only by rounding become one, so that equal grids give an
 * exact copy. */
static vxk_transform tidy_map(const vxk_image *dst, const vxk_transform *from_world)
{
    const vxk_transform to_world = vxk_geometry_to_transform(&dst->geometry);
    vxk_transform map = vxk_transform_compose(from_world, &to_world);
    for (int a = 0; a < 3; a++)
        for (int c = 0; c < 4; c++) {
            const double tidy = round(2 * map.m[a][c]) / 2;
            const double of_offset =
                OFFSET_ROUNDING + RELATIVE_ROUNDING * fabs(from_world->m[a][3]);
            const double rounding = c == 3 ? of_offset : RELATIVE_ROUNDING;
            if (fabs(map.m[a][c] - tidy) < rounding)
                map.m[a][c] = tidy;
        }
    return map;
}

vxk_status vxki_world_map(const vxk_image *dst, const vxk_image *src,
                          const vxk_transform *transform, vxki_index_map *result)
{
    vxk_status st;
    vxk_transform from_src_world, from_dst_world;
    VXKI_TRY(vxki_world_to_index(src, NULL, &from_src_world));
    VXKI_TRY(vxki_world_to_index(src, transform, &from_dst_world));

    /* Both origins and the translation may have been rounded when they were stored. */
    double offset_error[3] = {0};
    for (int c = 0; c < 3; c++) {
        const double dst_error = vxki_storage_error(dst->geometry.origin[c]);
        const double src_error = vxki_storage_error(src->geometry.origin[c]) +
                                 (transform ? vxki_storage_error(transform->m[c][3]) : 0);
        for (int a = 0; a < 3; a++)
            offset_error[a] +=
                fabs(from_dst_world.m[a][c]) * dst_error + fabs(from_src_world.m[a][c]) * src_error;
    }
    const vxk_transform map = tidy_map(dst, &from_dst_world);
    *result = vxki_with_slack(&map, vxki_size(dst), offset_error);
done:
    return st;
}

vxk_status vxk_resample(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                        const vxk_transform *transform, const vxk_resample_opts *opts)
{
    vxk_status st;
    vxk_resample_opts o;
    vxki_sampler sampler;
    vxki_index_map map;
    VXKI_TRY(vxki_resample_opts_load(&o, opts));
    const vxki_map_job job = {.how = vxki_world_sampling(&o),
                              .maps = &map,
                              .bounds = VXKI_BOUNDS_FACES,
                              .fill = o.fill,
                              .check_rounding = o.check_rounding};
    VXKI_TRY(vxki_sampler_plan(ctx, dst, src, &job.how, &sampler));
    VXKI_TRY(vxki_world_map(dst, src, transform, &map));
    st = vxki_map_apply(ctx, dst, src, sampler, &job);
done:
    return st;
}

vxk_status vxk_geometry_move(const vxk_geometry *geometry, const vxk_transform *transform,
                             vxk_geometry *moved)
{
    vxk_status st;
    vxk_transform inverse;
    VXKI_REQUIRE(geometry && transform && moved, VXK_ERR_ARG,
                 "vxk_geometry_move: an argument is NULL");
    VXKI_TRY(vxk_transform_invert(transform, &inverse));
    const vxk_transform before = vxk_geometry_to_transform(geometry);
    const vxk_transform after = vxk_transform_compose(&inverse, &before);
    st = vxk_geometry_from_transform(&after, moved);
done:
    return st;
}
