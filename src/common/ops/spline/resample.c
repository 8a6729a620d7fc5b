/* Resampling in world space, with ITK's conventions. */
#include "map.h"

static const double MARGIN = 0.5;
/* In voxels. Products of matrices leave errors far below this in a map that should be exact. */
static const double ROUNDING = 1e-13;

static vxki_sampling sampling(const char *caller, const vxk_resample_opts *o)
{
    return (vxki_sampling){.caller = caller,
                           .interpolation = o->interpolation,
                           .prefiltered = o->prefiltered,
                           .usual_interpolation = VXK_INTERPOLATE_LINEAR,
                           .usual_kind = VXK_SPLINE_MIRROR};
}

/* From world points of the output to indices of `src`. */
static vxk_status world_to_index(const char *caller, const vxk_image *src,
                                 const vxk_transform *transform, vxk_transform *map)
{
    vxk_status st;
    vxk_transform inverse;
    const vxk_transform to_world = vxk_geometry_to_transform(&src->geometry);
    VXKI_TRY(vxk_transform_invert(&to_world, map));
    if (transform) {
        st = vxk_transform_invert(transform, &inverse);
        VXKI_REQUIRE(st == VXK_OK, st, "%s: %s", caller, vxk_last_error());
        *map = vxk_transform_compose(map, transform);
    }
done:
    return st;
}

/* Entries that miss a multiple of a half only by rounding become one, so that equal grids give an
 * exact copy and ties do not fall at random. */
static vxk_transform index_map(const vxk_image *dst, const vxk_transform *from_world)
{
    const vxk_transform to_world = vxk_geometry_to_transform(&dst->geometry);
    vxk_transform map = vxk_transform_compose(from_world, &to_world);
    for (int a = 0; a < 3; a++)
        for (int c = 0; c < 4; c++) {
            const double tidy = round(2 * map.m[a][c]) / 2;
            const double scale = c < 3 ? 0.01 : 1 + 0.01 * fabs(from_world->m[a][3]);
            if (fabs(map.m[a][c] - tidy) < ROUNDING * scale)
                map.m[a][c] = tidy;
        }
    return map;
}

vxk_status vxk_resample(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                        const vxk_transform *transform, const vxk_resample_opts *opts)
{
    vxk_status st;
    vxk_resample_opts o;
    vxki_sampler sampler;
    vxk_transform map;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    const vxki_map_job job = {sampling("vxk_resample", &o), &map, MARGIN, o.fill};
    VXKI_TRY(vxki_sampler_plan(ctx, dst, src, &job.how, &sampler));
    VXKI_TRY(world_to_index(job.how.caller, src, transform, &map));
    map = index_map(dst, &map);
    st = vxki_map_apply(ctx, dst, src, sampler, &job);
done:
    return st;
}

static bool same_grid(const vxk_image *a, const vxk_image *b)
{
    const vxk_transform p = vxk_geometry_to_transform(&a->geometry);
    const vxk_transform q = vxk_geometry_to_transform(&b->geometry);
    bool same = !memcmp(vxki_size(a), vxki_size(b), 3 * sizeof(int64_t));
    for (int i = 0; i < 12; i++)
        same = same && p.m[i / 4][i % 4] == q.m[i / 4][i % 4];
    return same;
}

/* `grid` receives one of the components. */
static vxk_status check_field(const char *caller, const vxk_context *ctx,
                              const vxk_image *const field[3], const vxk_image **grid)
{
    static const char *const roles[] = {"field[0]", "field[1]", "field[2]"};
    vxk_status st = VXK_OK;
    *grid = NULL;
    for (int a = 0; field && a < 3; a++) {
        if (!field[a])
            continue;
        VXKI_TRY(vxki_check_image(caller, ctx, roles[a], field[a]));
        *grid = *grid ? *grid : field[a];
        VXKI_REQUIRE(same_grid(*grid, field[a]), VXK_ERR_ARG,
                     "%s: %s differs in size or geometry from the component before it", caller,
                     roles[a]);
    }
    VXKI_REQUIRE(*grid, VXK_ERR_ARG, "%s: the field has no component", caller);
done:
    return st;
}

static vxk_status load_component(vxk_context *ctx, const vxk_image *dst, const vxk_image *given,
                                 vxk_type real, vxk_image **component)
{
    if (!given)
        return VXK_OK;
    if (vxki_type(given) == real)
        return vxki_apart_from(ctx, dst, given, component);
    const vxk_status st = vxki_scratch_like(given, real, component);
    return st == VXK_OK ? vxk_copy(ctx, *component, given) : st;
}

/* The kernel's geometry. */
typedef struct field_plan {
    spline_map to_field, to_src;
    bool aligned; /* The field lies on the output's grid. */
    double to_voxels[9];
    float to_voxels_narrow[9];
} field_plan;

static vxk_status plan_field(const vxki_sampling *how, vxk_type real, const vxk_image *dst,
                             const vxk_image *src, const vxk_image *grid,
                             const vxk_transform *transform, field_plan *plan)
{
    vxk_status st;
    vxk_transform map;
    VXKI_TRY(world_to_index(how->caller, src, transform, &map));
    for (int i = 0; i < 9; i++) {
        plan->to_voxels[i] = map.m[i / 3][i % 3];
        plan->to_voxels_narrow[i] = (float)plan->to_voxels[i];
    }
    map = index_map(dst, &map);
    VXKI_TRY(vxki_map_encode(how, real, dst, src, &map, &plan->to_src));

    plan->aligned = same_grid(dst, grid);
    VXKI_TRY(world_to_index(how->caller, grid, NULL, &map));
    map = plan->aligned ? vxk_transform_identity() : index_map(dst, &map);
    st = vxki_map_encode(how, real, dst, grid, &map, &plan->to_field);
done:
    return st;
}

vxk_status vxk_resample_field(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                              const vxk_image *const field[3], const vxk_transform *transform,
                              const vxk_resample_opts *opts)
{
    vxk_status st;
    vxk_resample_opts o;
    vxki_sampler sampler = {0};
    vxk_image *components[3] = {NULL};
    const vxk_image *grid;
    field_plan plan;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    const vxki_sampling how = sampling("vxk_resample_field", &o);
    VXKI_TRY(vxki_sampler_plan(ctx, dst, src, &how, &sampler));
    VXKI_TRY(check_field(how.caller, ctx, field, &grid));
    VXKI_TRY(plan_field(&how, sampler.real, dst, src, grid, transform, &plan));
    VXKI_TRY(vxki_sampler_load(ctx, dst, src, &sampler));
    for (int a = 0; a < 3; a++)
        VXKI_TRY(load_component(ctx, dst, field[a], sampler.real, &components[a]));

    const spline_edges edges = vxki_edges(&sampler, false, MARGIN);
    const vxki_kernel kernel =
        vxki_sampler_kernel(&sampler, "spline_field.cl", "spline_displace", vxki_type(dst));
    const vxki_arg args[] = {vxki_out(dst),
                             vxki_in(sampler.image),
                             vxki_in(components[0]),
                             vxki_in(components[1]),
                             vxki_in(components[2]),
                             vxki_struct(&plan.to_field),
                             vxki_i32(plan.aligned),
                             sampler.real == VXK_F64 ? vxki_struct(&plan.to_voxels)
                                                     : vxki_struct(&plan.to_voxels_narrow),
                             vxki_struct(&plan.to_src),
                             vxki_struct(&edges),
                             vxki_pixel(vxki_type(dst), o.fill)};
    st = vxki_launch_over(ctx, &kernel, dst, args, VXKI_COUNT(args));
done:
    vxk_image_release(sampler.image);
    for (int a = 0; a < 3; a++)
        vxk_image_release(components[a]);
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
