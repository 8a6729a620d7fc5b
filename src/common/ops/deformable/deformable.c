/* The public call: its options, and the order of its stages. */
#include "common/ops/ahead/jobs.h"
#include "evidence.h"
#include "intensities.h"
#include "memory.h"
#include "stages.h"

static const double LINEAR_SHARE = 0.2; /* Of the progress. */

static const double LEAST_OVERLAP = 0.25;

/* With fewer pixels to satisfy, a 2-D field fits unrelated images this much better. */
static const double CHANCE_IN_A_PLANE = 1.3;

/* An agreement that is this many times the least outweighs a rival of the linear stage, which a
 * large deformation often has. */
static const double CONVINCING = 1.5;

typedef struct job {
    vxk_deformable_opts opts;
    vxk_register_opts linear_opts;
    vxki_pair pair;
    vxki_schedule schedule;
    vxk_register_result linear;
    vxk_deformable_result result;
} job;

static vxk_status load_options(job *j, const vxk_deformable_opts *opts)
{
    vxk_status st;
    vxk_deformable_opts *o = &j->opts;
    vxk_transform inverse;
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    VXKI_TRY(vxki_opts_load(&j->linear_opts, sizeof j->linear_opts, o->linear_opts));
    o->smoothness = o->smoothness == 0 ? 1 : o->smoothness;

#define REQUIRE(condition, ...)                                                                    \
    VXKI_REQUIRE(condition, VXK_ERR_ARG, "deformable registration: " __VA_ARGS__)
    REQUIRE((unsigned)o->preset <= VXK_PRESET_ULTRASOUND,
            "preset is %d, which is not a vxk_deformable_preset", o->preset);
    REQUIRE((unsigned)o->linear <= VXK_LINEAR_AFFINE,
            "linear is %d, which is not a vxk_linear_stage", o->linear);
    REQUIRE(o->reserved == 0, "reserved is %d; leave it 0", o->reserved);
    REQUIRE(o->smoothness >= 0.01 && o->smoothness <= 100,
            "the smoothness is %g; use from 0.01 to 100", o->smoothness);
    REQUIRE(isfinite(o->finest_spacing) && o->finest_spacing >= 0,
            "the finest spacing is %g; use a finite value above 0", o->finest_spacing);
    REQUIRE(!o->start || vxk_transform_invert(o->start, &inverse) == VXK_OK,
            "the start cannot be used: %s", vxk_last_error());
    REQUIRE(o->linear != VXK_LINEAR_NONE || !j->linear_opts.align_centres,
            "joining the centres needs a linear stage");
#undef REQUIRE
    j->pair.recipe = vxki_recipe_for((vxk_deformable_preset)o->preset, o->smoothness);
    if (o->linear == VXK_LINEAR_DEFAULT)
        o->linear = (int32_t)j->pair.recipe.linear;
done:
    return st;
}

static int report_linear(void *user, double fraction)
{
    const vxk_deformable_opts *o = user;
    return o->progress(o->progress_user, LINEAR_SHARE * fraction);
}

static vxk_status run_linear_stage(job *j, const vxk_image *fixed, const vxk_image *moving)
{
    vxk_register_result *found = &j->linear;
    vxk_register_opts o = j->linear_opts;
    o.struct_size = sizeof o;
    o.model = j->opts.linear == VXK_LINEAR_RIGID ? VXK_MODEL_RIGID : VXK_MODEL_AFFINE;
    o.fixed_mask = j->opts.fixed_mask;
    o.moving_mask = j->opts.moving_mask;
    o.start = j->opts.start;
    o.progress = j->opts.progress ? report_linear : NULL;
    o.progress_user = &j->opts;
    *found = (vxk_register_result){.struct_size = sizeof *found,
                                   .transform = o.start ? *o.start : vxk_transform_identity()};
    if (j->opts.linear == VXK_LINEAR_NONE)
        return VXK_OK;
    return vxk_register(j->pair.ctx, fixed, moving, &o, found);
}

static vxk_status scale_both(job *j, const vxk_image *fixed, const vxk_image *moving)
{
    vxk_status st;
    vxk_context *ctx = j->pair.ctx;
    const vxk_padding padding = (vxk_padding)j->linear_opts.padding;
    const double threshold = j->linear_opts.threshold;
    vxki_metric_input inputs[2] = {0};
    VXKI_TRY(vxki_metric_input_open(ctx, "the fixed image", fixed, j->opts.fixed_mask, padding,
                                    threshold, &inputs[0]));
    VXKI_TRY(vxki_metric_input_open(ctx, "the moving image", moving, j->opts.moving_mask, padding,
                                    threshold, &inputs[1]));
    VXKI_TRY(vxki_metric_inputs_check(&inputs[0], &inputs[1]));
    j->result.background = inputs[1].background;
    const bool zero_is_padding = j->pair.recipe.zero_is_padding;
    VXKI_TRY(vxki_scale_intensities(ctx, &inputs[0], zero_is_padding, &j->pair.fixed));
    st = vxki_scale_intensities(ctx, &inputs[1], zero_is_padding, &j->pair.moving);
done:
    vxki_metric_input_close(&inputs[0]);
    vxki_metric_input_close(&inputs[1]);
    return st;
}

static vxk_status run_levels(const job *j, vxk_image **u)
{
    vxk_status st;
    const vxki_level *levels = j->schedule.levels;
    vxki_pace pace = {.progress = j->opts.progress,
                      .user = j->opts.progress_user,
                      .first = j->opts.linear == VXK_LINEAR_NONE ? 0 : LINEAR_SHARE};
    for (int i = 0; i < j->schedule.count; i++)
        pace.total += (double)(levels[i].steps * vxki_product(levels[i].grid.size));
    VXKI_TRY(vxki_node_array(j->pair.ctx, &levels[0].lattice, 3, u));
    if (j->pair.recipe.searches)
        VXKI_TRY(vxki_search_shifts(&j->pair, &levels[0], *u));
    for (int i = 0; i < j->schedule.count; i++) {
        const int *n = levels[i].grid.size;
        vxk_log(VXK_LOG_INFO, "deformable registration: %d steps on %d x %d x %d voxels of %.3g mm",
                levels[i].steps, n[0], n[1], n[2], levels[i].side);
        if (i > 0)
            VXKI_TRY(vxki_regrid(j->pair.ctx, &levels[i - 1], &levels[i], u));
        VXKI_TRY(vxki_refine(&j->pair, &levels[i], *u, &pace));
    }
done:
    vxk_fence_release(pace.fence);
    return st;
}

/* Two slices are compared wherever they lie, but the field must lead into the moving one, or
 * resampling through it would find nothing. */
static vxk_status join_planes(const vxk_image *fixed, const vxk_image *moving,
                              vxk_transform *linear)
{
    vxk_status st;
    const vxk_transform of_moving = vxk_geometry_to_transform(&moving->geometry);
    vxk_transform to_moving, across = vxk_geometry_to_transform(&fixed->geometry);
    VXKI_TRY(vxk_transform_invert(&of_moving, &to_moving));
    across = vxk_transform_compose(linear, &across);
    across = vxk_transform_compose(&to_moving, &across);
    double in_middle = across.m[2][3], at_corners = 0; /* In thicknesses of the moving slice. */
    for (int a = 0; a < 2; a++) {
        const double rise = across.m[2][a] * (double)(vxki_size(fixed)[a] - 1) / 2;
        in_middle += rise;
        at_corners += fabs(rise);
    }
    VXKI_REQUIRE(at_corners < 0.5, VXK_ERR_DATA,
                 "the two slices are not parallel; correct their directions, or give a start");
    for (int r = 0; r < 3 && fabs(in_middle) + at_corners >= 0.5; r++)
        linear->m[r][3] -= in_middle * of_moving.m[r][2];
done:
    return st;
}

static vxk_status check_overlap(job *j)
{
    const vxk_status st =
        vxki_measure_overlap(&j->pair, &j->schedule.levels[0], &j->result.overlap);
    if (st != VXK_OK || j->result.overlap > 0)
        return st;
    return vxki_fail(
        VXK_ERR_DATA, "the images do not overlap%s; check their headers and masks, or give a start",
        j->opts.linear == VXK_LINEAR_NONE ? " where they are, and no linear stage moves them"
                                          : " after the linear stage");
}

/* On the first level, where noise and resolution matter least. Ultrasound shares only thin edges
 * with MR, and so is judged on the last. */
static vxk_status measure_agreement(job *j, const vxk_image *u)
{
    const vxki_level *last = &j->schedule.levels[j->schedule.count - 1];
    const vxki_level *level = j->opts.preset == VXK_PRESET_ULTRASOUND ? last : j->schedule.levels;
    vxk_image *at_level = vxk_image_retain(u);
    vxk_status st = level == last ? VXK_OK : vxki_regrid(j->pair.ctx, last, level, &at_level);
    if (st == VXK_OK)
        st = vxki_measure_agreement(&j->pair, level, at_level, &j->result.agreement);
    vxk_image_release(at_level);
    return st;
}

static void judge(job *j, int rank)
{
    vxk_deformable_result *r = &j->result;
    const double least = j->pair.recipe.least_agreement * (rank == 2 ? CHANCE_IN_A_PLANE : 1);
    r->doubts = j->linear.doubts;
    if (r->agreement >= CONVINCING * least && j->opts.preset != VXK_PRESET_ULTRASOUND)
        r->doubts &= ~(uint64_t)(VXK_DOUBT_RIVAL | VXK_DOUBT_CHANCE);
    if (!(r->agreement >= least))
        r->doubts |= VXK_DOUBT_CHANCE;
    if (r->overlap < LEAST_OVERLAP)
        r->doubts |= VXK_DOUBT_LOW_OVERLAP;
    if (r->folded_voxels)
        r->doubts |= VXK_DOUBT_FOLDED;
    if (r->doubts)
        r->verdict =
            r->doubts & VXK_DOUBT_LOW_OVERLAP ? VXK_VERDICT_LOW_OVERLAP : VXK_VERDICT_AMBIGUOUS;
}

vxk_status vxk_register_deformable(vxk_context *ctx, const vxk_image *fixed,
                                   const vxk_image *moving, const vxk_deformable_opts *opts,
                                   vxk_field **field, vxk_deformable_result *result)
{
    vxk_status st;
    job j = {.pair.ctx = ctx};
    vxk_image *u = NULL;
    vxk_field *made = NULL;
    vxki_ahead *ahead = NULL;
    VXKI_REQUIRE(field, VXK_ERR_ARG, "vxk_register_deformable: field is NULL");
    *field = NULL;
    VXKI_TRY(vxki_result_store(result, &j.result, sizeof j.result));
    VXKI_TRY(vxki_check_image("vxk_register_deformable", ctx, "fixed", fixed));
    VXKI_TRY(vxki_check_image("vxk_register_deformable", ctx, "moving", moving));
    VXKI_TRY(load_options(&j, opts));
    j.schedule = vxki_schedule_for(fixed, moving, &j.pair.recipe, j.opts.finest_spacing);
    const vxki_level *last = &j.schedule.levels[j.schedule.count - 1];
    VXKI_TRY(vxki_check_deformable_fits(ctx, fixed, moving, &j.opts, &j.pair.recipe, &j.schedule));

    ahead = vxki_deformable_ahead(ctx, fixed, moving, &j.opts);
    VXKI_TRY(run_linear_stage(&j, fixed, moving));
    VXKI_TRY(scale_both(&j, fixed, moving));
    if (vxki_rank(fixed) == 2)
        VXKI_TRY(join_planes(fixed, moving, &j.linear.transform));
    j.result.linear = j.pair.linear = j.linear.transform;
    VXKI_TRY(check_overlap(&j));
    VXKI_TRY(run_levels(&j, &u));
    VXKI_TRY(vxki_round_off(ctx, last, &u));
    VXKI_TRY(vxki_unfold(ctx, last, &u));
    VXKI_TRY(measure_agreement(&j, u));
    vxki_replace(&j.pair.fixed, NULL); /* To make room for the field. */
    vxki_replace(&j.pair.moving, NULL);
    VXKI_TRY(vxki_whole_field(ctx, fixed, &j.pair.linear, last, u, &made));
    VXKI_TRY(vxki_measure_jacobian(ctx, made, &j.result));
    judge(&j, vxki_rank(fixed));

    VXKI_TRY(vxki_progress(j.opts.progress, j.opts.progress_user, 1));
    VXKI_TRY(vxki_result_store(result, &j.result, sizeof j.result));
    *field = made;
    made = NULL;
done:
    vxki_ahead_end(ahead);
    vxk_field_release(made);
    vxk_image_release(u);
    vxk_image_release(j.pair.fixed);
    vxk_image_release(j.pair.moving);
    return st;
}
