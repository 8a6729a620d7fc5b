/* The inverse of a field, and how well it holds. */
#include "operands.h"

#include <voxkern/arithmetic.h>
#include <voxkern/expression.h>
#include <voxkern/reduce.h>

static const char CALLER[] = "vxk_field_invert";
static const double USUAL_TOLERANCE = 1e-3; /* Of the finest spacing. */

typedef struct inversion {
    vxki_components dst; /* Borrowed. */
    vxki_components src; /* Loaded. */
    vxk_type real;
    double tolerance;
    vxk_image *residuals, *counters; /* Both, or neither. */
} inversion;

static double finest_spacing(const vxk_image *grid)
{
    double finest = INFINITY;
    for (int a = 0; a < 3; a++)
        if (vxki_size(grid)[a] > 1)
            finest = fmin(finest, grid->geometry.spacing[a]);
    return isfinite(finest) ? finest : grid->geometry.spacing[0];
}

static vxk_status check_options(const vxk_invert_opts *o, const vxki_components *dst,
                                const vxk_invert_result *result)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(!o->reserved, VXK_ERR_ARG, "%s: reserved is %d; leave it 0", CALLER, o->reserved);
    VXKI_REQUIRE(o->tolerance >= 0 && isfinite(o->tolerance), VXK_ERR_ARG,
                 "%s: tolerance is %g; use a finite length above 0", CALLER, o->tolerance);
    VXKI_REQUIRE(!result || vxki_is_struct_size(result->struct_size), VXK_ERR_ARG,
                 "%s: the result's struct_size is not set", CALLER);
    if (!o->residuals)
        return VXK_OK;
    VXKI_TRY(vxki_check_type(CALLER, "residuals", o->residuals, VXK_F32));
    VXKI_TRY(vxki_check_same_size(CALLER, "residuals", o->residuals, "dst", dst->along[0]));
    VXKI_REQUIRE(!vxki_components_overlap(dst, o->residuals), VXK_ERR_ARG,
                 "%s: residuals shares pixels with the output", CALLER);
done:
    return st;
}

/* Apart from both outputs. */
static vxk_status load(vxk_context *ctx, const vxk_field *src, inversion *job)
{
    const vxki_components given = vxki_components_of(src), residuals = {{job->residuals}};
    const bool under_residuals = job->residuals && vxki_components_overlap(&given, job->residuals);
    return vxki_components_load(ctx, under_residuals ? &residuals : &job->dst, &given, job->real,
                                &job->src);
}

static vxk_status solve(vxk_context *ctx, const inversion *job)
{
    vxk_status st;
    vxk_image *trend = NULL;
    const vxk_image *dst = job->dst.along[0], *src = job->src.along[0];
    const vxki_sampling how = {.caller = CALLER};
    vxki_index_map place;
    vxk_transform to_index;
    spline_map map;
    VXKI_TRY(vxki_world_map(dst, src, NULL, &place));
    VXKI_TRY(vxki_map_encode(&how, job->real, dst, src, &place.to_input, &map));
    VXKI_TRY(vxki_world_to_index(src, NULL, &to_index));
    const field_matrix to_voxels = vxki_field_matrix(job->real, &to_index, 1);
    const field_number tolerance = vxki_field_number(job->real, job->tolerance);

    const bool huge = vxki_components_are_huge(&job->dst) || vxki_components_are_huge(&job->src) ||
                      (job->residuals && vxki_needs_long_offsets(job->residuals));
    vxki_kernel kernel = vxki_field_kernel("field/invert.cl", "field_trend", vxki_type(dst),
                                           job->real, vxki_components_read(&job->src), huge);
    VXKI_TRY(vxki_scratch(job->real, INVERT_TREND_NUMBERS, 1, 1, &trend));
    const vxki_form alone = {.kernel = kernel, .grid = vxki_grid_1d(1, 1)};
    const vxki_arg trend_args[] = {vxki_buffer_out(trend), VXKI_FIELD_IN(&job->src),
                                   vxki_struct(&to_voxels)};
    VXKI_TRY(vxki_launch_either(ctx, &alone, &alone, trend_args, VXKI_COUNT(trend_args)));

    kernel.name = "field_invert";
    const vxki_arg args[] = {VXKI_FIELD_OUT(&job->dst), VXKI_FIELD_IN(&job->src),
                             vxki_buffer_in(trend),     vxki_struct(&map),
                             vxki_struct(&to_voxels),   vxki_struct(&tolerance),
                             vxki_out(job->residuals),  vxki_buffer_inout(job->counters)};
    st = vxki_launch_over_nodes(ctx, &kernel, dst, args, VXKI_COUNT(args));
done:
    vxk_image_release(trend);
    return st;
}

/* A field that mirrors everywhere has an inverse too, so either sign may be the right one. */
static vxk_status count_folds(vxk_context *ctx, const vxki_components *src, int64_t *folded)
{
    vxk_status st;
    vxk_field *field = NULL;
    vxk_image *jacobian = NULL;
    vxk_statistics s = {.struct_size = sizeof s};
    double count = 0;
    VXKI_TRY(vxk_field_from_components(src->along, src->along[2] ? 3 : 2, &field));
    VXKI_TRY(vxki_scratch_like(src->along[0], VXK_F32, &jacobian));
    VXKI_TRY(vxk_field_jacobian(ctx, jacobian, field));
    VXKI_TRY(vxk_image_statistics(ctx, jacobian, &s));
    if (s.min <= 0 && s.max >= 0) {
        const vxk_operand operands[] = {{.name = "j", .image = jacobian},
                                        {.name = "usual", .number = copysign(1, s.mean)}};
        VXKI_TRY(vxk_evaluate(ctx, jacobian, "j * usual <= 0", operands, VXKI_COUNT(operands)));
        VXKI_TRY(vxk_sum(ctx, jacobian, NULL, &count));
    }
    *folded = (int64_t)count;
done:
    vxk_image_release(jacobian);
    vxk_field_release(field);
    return st;
}

static vxk_status report(vxk_context *ctx, const inversion *job, vxk_invert_result *result)
{
    vxk_status st;
    uint32_t counts[INVERT_COUNTERS];
    vxk_statistics s = {.struct_size = sizeof s};
    VXKI_TRY(vxk_image_statistics(ctx, job->residuals, &s));
    VXKI_TRY(vxki_table_read(ctx, job->counters, counts, sizeof counts));
    vxk_invert_result found = {.max_residual = counts[INVERT_NOT_FINITE] ? INFINITY : s.max,
                               .mean_residual = s.mean,
                               .unsolved = counts[INVERT_UNSOLVED],
                               .outside = s.non_finite - counts[INVERT_NOT_FINITE]};
    const int64_t nodes = vxki_voxels(job->residuals);
    VXKI_TRY(count_folds(ctx, &job->src, &found.folded));
    if (found.folded)
        vxk_log(VXK_LOG_WARNINGS,
                "the field folds at %" PRId64 " nodes, so it has no true inverse; where several "
                "points move to one, the result leads to one of them",
                found.folded);
    if (found.unsolved)
        vxk_log(VXK_LOG_WARNINGS,
                "the inverse misses by up to %.3g mm, and by over %.3g mm at %" PRId64
                " of its %" PRId64 " nodes; the field may fold there, or not be finite",
                found.max_residual, job->tolerance, found.unsolved, nodes);
    else if (found.outside == nodes)
        vxk_log(VXK_LOG_WARNINGS, "the field moves no point onto the grid of its inverse, which is "
                                  "therefore all extrapolated; give it the moving image's grid");
    st = vxki_result_store(result, &found, sizeof found);
done:
    return st;
}

vxk_status vxk_field_invert(vxk_context *ctx, vxk_field *dst, const vxk_field *src,
                            const vxk_invert_opts *opts, vxk_invert_result *result)
{
    vxk_status st;
    vxk_invert_opts o;
    inversion job = {.dst = vxki_components_of(dst)};
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_check_fields(CALLER, ctx, dst, src));
    VXKI_TRY(check_options(&o, &job.dst, result));

    const vxk_image *grid = vxk_field_component(src, 0);
    job.real = vxki_field_real(ctx, vxki_type(job.dst.along[0]), vxki_type(grid));
    job.tolerance = o.tolerance == 0 ? USUAL_TOLERANCE * finest_spacing(grid) : o.tolerance;
    job.residuals = vxk_image_retain(o.residuals);
    if (result && !job.residuals)
        VXKI_TRY(vxki_scratch_like(job.dst.along[0], VXK_F32, &job.residuals));
    if (job.residuals)
        VXKI_TRY(vxki_table_create(ctx, NULL, INVERT_COUNTERS * sizeof(uint32_t), &job.counters));
    VXKI_TRY(load(ctx, src, &job));
    VXKI_TRY(solve(ctx, &job));
    if (result)
        st = report(ctx, &job, result);
done:
    vxki_components_release(&job.src);
    vxk_image_release(job.residuals);
    vxk_image_release(job.counters);
    return st;
}
