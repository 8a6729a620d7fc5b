/* Resampling in world space, with ITK's conventions. */
#include "map.h"
#include "rounding.h"

static const char CALLER[] = "vxk_resample";
/* Products of matrices leave errors below these in a map that should be exact: the first relative
 * to the numbers that went into an entry, and the second in voxels. */
static const double RELATIVE_ROUNDING = 1e-15, OFFSET_ROUNDING = 1e-13;

static vxki_sampling sampling(const vxk_resample_opts *o)
{
    return (vxki_sampling){.caller = CALLER,
                           .interpolation = o->interpolation,
                           .prefiltered = o->prefiltered,
                           .usual_interpolation = VXK_INTERPOLATE_LINEAR,
                           .usual_kind = VXK_SPLINE_MIRROR};
}

/* From world points of the output to indices of `src`. */
static vxk_status world_to_index(const vxk_image *src, const vxk_transform *transform,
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

/* From the indices of `dst` through `transform`, which may be NULL, to those of `src`. */
static vxk_status index_map(const vxk_image *dst, const vxk_image *src,
                            const vxk_transform *transform, vxki_index_map *result)
{
    vxk_status st;
    vxk_transform from_src_world, from_dst_world;
    VXKI_TRY(world_to_index(src, NULL, &from_src_world));
    VXKI_TRY(world_to_index(src, transform, &from_dst_world));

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
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    const vxki_map_job job = {.how = sampling(&o),
                              .maps = &map,
                              .bounds = VXKI_BOUNDS_FACES,
                              .fill = o.fill,
                              .check_rounding = o.check_rounding};
    VXKI_TRY(vxki_sampler_plan(ctx, dst, src, &job.how, &sampler));
    VXKI_TRY(index_map(dst, src, transform, &map));
    st = vxki_map_apply(ctx, dst, src, sampler, &job);
done:
    return st;
}

static bool same_grid(const vxk_image *a, const vxk_image *b)
{
    const vxk_transform p = vxk_geometry_to_transform(&a->geometry);
    const vxk_transform q = vxk_geometry_to_transform(&b->geometry);
    return vxki_sizes_match(a, b) && vxki_transforms_equal(&p, &q);
}

/* `grid` receives one of the components. */
static vxk_status check_field(const vxk_context *ctx, const vxk_image *const field[3],
                              const vxk_image **grid)
{
    static const char *const roles[] = {"field[0]", "field[1]", "field[2]"};
    vxk_status st = VXK_OK;
    *grid = NULL;
    for (int a = 0; field && a < 3; a++) {
        if (!field[a])
            continue;
        VXKI_TRY(vxki_check_image(CALLER, ctx, roles[a], field[a]));
        if (!*grid)
            *grid = field[a];
        VXKI_REQUIRE(same_grid(*grid, field[a]), VXK_ERR_ARG,
                     "%s: %s differs in size or geometry from the component before it", CALLER,
                     roles[a]);
    }
    VXKI_REQUIRE(*grid, VXK_ERR_ARG, "%s: the field has no component", CALLER);
done:
    return st;
}

/* In the type `real`, and apart from `dst`. An absent component stays NULL. */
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

typedef struct field_job {
    vxki_sampling how;
    vxki_sampler sampler;
    const vxk_image *grid;    /* One of the caller's components. */
    vxk_image *components[3]; /* In the sampler's real type. */
    bool aligned;             /* The field lies on the output's grid. */
    vxki_index_map to_field, to_src;
    /* From millimetres of displacement to voxels of the input, in both real types. */
    double to_voxels[3][3];
    float to_voxels_narrow[3][3];
} field_job;

static vxk_status plan_field(const vxk_image *dst, const vxk_image *src,
                             const vxk_transform *transform, field_job *job)
{
    vxk_status st;
    vxk_transform map;
    VXKI_TRY(world_to_index(src, transform, &map));
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++) {
            job->to_voxels[r][c] = map.m[r][c];
            job->to_voxels_narrow[r][c] = (float)map.m[r][c];
        }
    VXKI_TRY(index_map(dst, src, transform, &job->to_src));

    job->aligned = same_grid(dst, job->grid);
    if (job->aligned)
        job->to_field = (vxki_index_map){.to_input = vxk_transform_identity()};
    else
        st = index_map(dst, job->grid, NULL, &job->to_field);
done:
    return st;
}

/* Fills `dst` with every `stride`th output of the job. */
static vxk_status launch_field(vxk_context *ctx, vxk_image *dst, const field_job *job, double fill,
                               const int64_t stride[3])
{
    vxk_status st;
    const vxki_sampler *sampler = &job->sampler;
    const vxki_sampler of_field = {.order = 1, .real = sampler->real};
    spline_map to_src, to_field;
    vxk_transform map = vxki_kernel_map(&job->to_src, sampler->order, stride);
    VXKI_TRY(vxki_map_encode(&job->how, sampler->real, dst, sampler->image, &map, &to_src));
    map = vxki_kernel_map(&job->to_field, of_field.order, stride);
    VXKI_TRY(vxki_map_encode(&job->how, sampler->real, dst, job->grid, &map, &to_field));

    const spline_edges edges = vxki_edges(sampler, VXKI_BOUNDS_FACES, &job->to_src, 1);
    const spline_edges field_edges = vxki_edges(&of_field, VXKI_BOUNDS_FACES, &job->to_field, 1);
    const vxki_kernel kernel =
        vxki_sampler_kernel(sampler, "resample/field.cl", "spline_displace", vxki_type(dst));
    const vxki_arg args[] = {vxki_out(dst),
                             vxki_in(sampler->image),
                             vxki_in(job->components[0]),
                             vxki_in(job->components[1]),
                             vxki_in(job->components[2]),
                             vxki_struct(&to_field),
                             vxki_struct(&field_edges),
                             vxki_i32(job->aligned),
                             sampler->real == VXK_F64 ? vxki_struct(&job->to_voxels)
                                                      : vxki_struct(&job->to_voxels_narrow),
                             vxki_struct(&to_src),
                             vxki_struct(&edges),
                             vxki_pixel(vxki_type(dst), fill)};
    st = vxki_launch_over(ctx, &kernel, dst, args, VXKI_COUNT(args));
done:
    return st;
}

vxk_status vxk_resample_field(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                              const vxk_image *const field[3], const vxk_transform *transform,
                              const vxk_resample_opts *opts)
{
    vxk_status st;
    vxk_resample_opts o;
    field_job job = {0};
    vxki_probe probe = {0};
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    job.how = sampling(&o);
    VXKI_TRY(vxki_sampler_plan(ctx, dst, src, &job.how, &job.sampler));
    VXKI_TRY(check_field(ctx, field, &job.grid));
    VXKI_TRY(plan_field(dst, src, transform, &job));
    VXKI_TRY(vxki_sampler_load(ctx, dst, src, &job.sampler));
    for (int a = 0; a < 3; a++)
        VXKI_TRY(load_component(ctx, dst, field[a], job.sampler.real, &job.components[a]));

    if (o.check_rounding && vxki_rounds(dst, &job.sampler)) {
        VXKI_TRY(vxki_probe_create(dst, job.sampler.real, &probe));
        VXKI_TRY(launch_field(ctx, probe.image, &job, NAN, probe.stride));
        VXKI_TRY(vxki_probe_judge(&probe, vxki_type(dst)));
    }
    st = launch_field(ctx, dst, &job, o.fill, (int64_t[]){1, 1, 1});
done:
    vxk_image_release(probe.image);
    vxk_image_release(job.sampler.image);
    for (int a = 0; a < 3; a++)
        vxk_image_release(job.components[a]);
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
