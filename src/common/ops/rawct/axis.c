/* Finds the rotation axis. The device rebins the views to pairs of opposite parallel projections,
 * and scores every half column; the host reads the curves. */
#include "axis_fit.h"

enum {
    FEWEST_COLUMNS = 12,
    MOST_PAIRS = 32,
    MOST_FITTED_VIEWS = 8,
    MOST_SCALE = 8 /* Of the smoothing, in noise. */
};

static const char CALLER[] = "finding the axis";

/* The widest gap between the ends of half a turn that is bridged: in degrees, and in steps. */
static const double WIDEST_SEAM = 5, WIDEST_SEAM_STEPS = 1.5;
/* In columns: how far the rim may move over the views that one line is fitted to. */
static const double FITTED_TRAVEL = 6;
static const double CLEARLY_BETTER = 0.5; /* Of a mismatch. */
/* Over less of an orbit, the two ways of turning pair too few of the same rays to be compared. */
static const double LEAST_REVERSIBLE_DEGREES = 190;
static const double NEAR_DEGREES = 3;
static const double LEAST_SIGMA = 1.5; /* Columns. It evens out aliasing and noise. */
static const double GOOD_ENOUGH = 0.1; /* Columns of uncertainty. */

typedef struct search {
    vxk_context *ctx;
    const vxk_image *src;
    axis_lines plan;
    int64_t pairs;
    vxk_image *angles, *views; /* Tables of the orbit. */
    vxki_axis_curves curves;
} search;

static bool spans_half_a_turn(const vxki_orbit *orbit)
{
    return 180 - orbit->span <=
           fmax(WIDEST_SEAM, fmin(WIDEST_SEAM_STEPS * orbit->step, 3 * WIDEST_SEAM));
}

bool vxki_can_find_axis(const vxki_orbit *orbit, int64_t columns)
{
    return columns >= FEWEST_COLUMNS && spans_half_a_turn(orbit);
}

/* `scale` multiplies the smoothing, both along the rows and over the views. */
static void plan_lines(search *s, const vxki_orbit *orbit, double source_distance, double scale)
{
    const double half_width = (double)vxki_size(s->src)[0] / 2, seam = 180 - orbit->span;
    const double per_column = source_distance > 0 ? 1 / source_distance : 0;
    const double half_fan = atan(half_width * per_column) / vxki_radians(1);
    /* A fan's outer rays meet their opposites sooner than its middle does. */
    const double range = fmax(half_fan - seam, 0);
    const double travel = vxki_radians(orbit->step) * half_width;
    const double fitted = fmax(scale * fmin(FITTED_TRAVEL / travel, MOST_FITTED_VIEWS), 2);
    s->pairs = VXKI_MIN((int64_t)(range / orbit->step) + 1, MOST_PAIRS);
    s->curves.is_one_pair = range < NEAR_DEGREES;
    const double step = range / (double)s->pairs;
    s->plan = (axis_lines){.first = (float)((step - range - seam) / 2),
                           .step = (float)step,
                           .apart = 180,
                           .reach = (float)(fmax(seam, 0) / 2 + orbit->step / 4),
                           .centre = (float)(half_width - 0.5),
                           .per_column = (float)per_column,
                           .fitted_views = (int)VXKI_MIN((int64_t)fitted, orbit->count)};
    /* An edge that moves further than its own width cannot be followed from view to view. */
    s->curves.sigma = fmin(fmax(scale * LEAST_SIGMA, travel / 2), half_width / 8);
}

static vxk_status gather_lines(const search *s, const axis_lines *plan, vxk_image **smoothed)
{
    static const vxki_kernel gather = {.file = "rawct/axis.cl", .name = "gather_lines"};
    static const vxki_kernel smooth = {.file = "rawct/axis.cl", .name = "smooth_lines"};
    vxk_status st;
    vxk_image *lines = NULL;
    VXKI_TRY(vxki_scratch(VXK_F32, vxki_size(s->src)[0], s->curves.rows, 2 * s->pairs, &lines));
    VXKI_TRY(vxki_scratch_like(lines, VXK_F32, smoothed));
    const vxki_arg gathering[] = {vxki_out(lines), vxki_in(s->src), vxki_buffer_in(s->angles),
                                  vxki_buffer_in(s->views), vxki_struct(plan)};
    VXKI_TRY(vxki_launch_over(s->ctx, &gather, lines, gathering, VXKI_COUNT(gathering)));
    const vxki_arg smoothing[] = {vxki_out(*smoothed), vxki_buffer_in(lines),
                                  vxki_f32((float)s->curves.sigma)};
    st = vxki_launch_over(s->ctx, &smooth, lines, smoothing, VXKI_COUNT(smoothing));
done:
    vxk_image_release(lines);
    return st;
}

static vxk_status score_columns(search *s)
{
    static const vxki_kernel match = {.file = "rawct/axis.cl", .name = "match_lines"};
    vxk_status st;
    vxk_image *lines = NULL, *sums = NULL;
    const vxki_axis_curves *c = &s->curves;
    VXKI_TRY(gather_lines(s, &s->plan, &lines));
    VXKI_TRY(vxki_scratch(VXK_F32, c->places, c->rows, VXKI_AXIS_SUMS, &sums));
    const vxki_arg args[] = {vxki_out(sums), vxki_in(lines)};
    VXKI_TRY(vxki_launch_over_size(s->ctx, &match, (int64_t[]){c->places, c->rows, 1}, args,
                                   VXKI_COUNT(args)));
    st = vxki_table_read(s->ctx, sums, c->sums, (size_t)vxki_voxels(sums) * sizeof *c->sums);
done:
    vxk_image_release(sums);
    vxk_image_release(lines);
    return st;
}

/* The mean square difference of the rays at one column, in lines that are `apart` degrees. */
static vxk_status compare_unmirrored(const search *s, double apart, double *mean_square)
{
    vxk_status st;
    vxk_image *lines = NULL;
    float *values = NULL;
    axis_lines plan = s->plan;
    plan.apart = (float)apart;
    VXKI_TRY(gather_lines(s, &plan, &lines));
    const int64_t line = vxki_voxels(lines) / (2 * s->pairs);
    VXKI_NEW(values, vxki_voxels(lines));
    VXKI_TRY(vxki_table_read(s->ctx, lines, values, (size_t)vxki_voxels(lines) * sizeof *values));
    double squares = 0, rays = 0;
    for (int64_t i = 0; i < s->pairs * line; i++) {
        const float *earlier = &values[i / line * 2 * line + i % line];
        const double difference = (double)earlier[line] - earlier[0];
        squares += isnan(difference) ? 0 : difference * difference;
        rays += !isnan(difference);
    }
    *mean_square = rays > 0 ? squares / rays : INFINITY;
done:
    free(values);
    vxk_image_release(lines);
    return st;
}

/* Opposite rays should match about as well as those a few degrees apart, which allows for noise.
 * And mirroring should do no harm, as it does if a whole turn is taken for half of one. */
static vxk_status find_yardstick(search *s, const vxki_orbit *orbit)
{
    vxk_status st;
    double near, unmirrored;
    /* Lines that are fitted to the same views would share their noise. */
    const double fitted = (s->plan.fitted_views - 1) * orbit->step;
    VXKI_TRY(compare_unmirrored(s, fmax(NEAR_DEGREES, fitted), &near));
    VXKI_TRY(compare_unmirrored(s, 180, &unmirrored));
    s->curves.yardstick = fmin(near, unmirrored);
done:
    return st;
}

/* Scores the fan again, as if the orbit turned the other way. */
static vxk_status try_other_way(search *s, vxk_axis *axis)
{
    const double as_given = vxki_least_mismatch(&s->curves, axis->column);
    s->plan.per_column = -s->plan.per_column;
    const vxk_status st = score_columns(s);
    if (st != VXK_OK)
        return st;
    const double share = vxki_least_mismatch(&s->curves, axis->column) / as_given;
    if (share < CLEARLY_BETTER) {
        axis->reversed = axis->doubtful = 1;
        axis->confidence = fmin(axis->confidence, share);
    }
    return VXK_OK;
}

static vxk_status search_at_scale(search *s, const vxki_orbit *orbit, const vxk_axis_opts *o,
                                  double scale, vxk_axis *axis)
{
    vxk_status st;
    plan_lines(s, orbit, o->source_distance, scale);
    VXKI_TRY(find_yardstick(s, orbit));
    /* A fan's angles count from the central ray, which the first pass has to guess. */
    for (int pass = 0; pass < (o->source_distance > 0 ? 2 : 1); pass++) {
        VXKI_TRY(score_columns(s));
        VXKI_TRY(vxki_fit_axis(&s->curves, axis, o->mismatch));
        s->plan.centre = (float)axis->column;
    }
done:
    return st;
}

/* Coarse detail changes slowly with the angle, so more views can be averaged for it, as in Vo's
 * double wedge. That is worth the fine detail only while noise is what limits the search. */
static vxk_status search_through_noise(search *s, const vxki_orbit *orbit, const vxk_axis_opts *o,
                                       vxk_axis *axis)
{
    vxk_status st;
    VXKI_TRY(search_at_scale(s, orbit, o, 1, axis));
    const double noise = vxki_noise_at(&s->curves, axis->column);
    for (int scale = 2;
         noise > 0 && scale <= MOST_SCALE && (axis->uncertainty > GOOD_ENOUGH || axis->doubtful);
         scale *= 2) {
        vxk_axis coarser;
        s->curves.least_noise = noise / (scale * scale);
        VXKI_TRY(search_at_scale(s, orbit, o, scale, &coarser));
        if (coarser.uncertainty >= axis->uncertainty && !axis->doubtful) {
            s->curves.least_noise *= 4;
            return search_at_scale(s, orbit, o, scale / 2.0, axis);
        }
        *axis = coarser;
    }
done:
    return st;
}

static vxk_status check_arguments(const vxk_image *src, const vxk_axis_opts *o)
{
    vxk_status st = VXK_OK;
    const int64_t *n = vxki_size(src);
    VXKI_REQUIRE(!o->reserved, VXK_ERR_ARG, "%s: the reserved option must be 0", CALLER);
    VXKI_REQUIRE(isfinite(o->source_distance) && o->source_distance >= 0, VXK_ERR_ARG,
                 "%s: the source distance is %g; use columns, or 0 for parallel rays", CALLER,
                 o->source_distance);
    VXKI_REQUIRE(n[0] >= FEWEST_COLUMNS && n[0] <= VXK_SCAN_MAX_AXIS, VXK_ERR_ARG,
                 "%s: the detector has %" PRId64 " columns, but the search needs %d to %d; give "
                 "the axis",
                 CALLER, n[0], FEWEST_COLUMNS, VXK_SCAN_MAX_AXIS);
    VXKI_REQUIRE(n[2] <= VXK_SCAN_MAX_VIEWS, VXK_ERR_ARG,
                 "%s: there are %" PRId64 " views; give at most %d", CALLER, n[2],
                 VXK_SCAN_MAX_VIEWS);
    for (int64_t row = 0; o->heights && row < n[1]; row++)
        VXKI_REQUIRE(isfinite(o->heights[row]), VXK_ERR_ARG,
                     "%s: the height of row %" PRId64 " is not finite", CALLER, row);
done:
    return st;
}

vxk_status vxk_find_axis(vxk_context *ctx, const vxk_image *src, const double *degrees,
                         const vxk_axis_opts *opts, vxk_axis *axis)
{
    vxk_status st;
    vxk_axis_opts o;
    vxki_orbit orbit = {0};
    vxk_image *floats = NULL;
    search s = {.ctx = ctx};
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_check_image(CALLER, ctx, "src", src));
    VXKI_REQUIRE(degrees && axis, VXK_ERR_ARG, "%s: the angles or the result is NULL", CALLER);
    VXKI_TRY(check_arguments(src, &o));
    const int64_t *n = vxki_size(src);
    VXKI_TRY(vxki_orbit_create(degrees, n[2], &orbit));
    VXKI_REQUIRE(spans_half_a_turn(&orbit), VXK_ERR_DATA,
                 "%s: the views span only %.4g degrees, so no ray is measured from both sides; "
                 "check the angles, or give the axis. Filtered back projection needs 180 degrees "
                 "too, so use an iterative method",
                 CALLER, orbit.span);
    VXKI_TRY(vxki_floats_apart(ctx, NULL, src, &floats));
    VXKI_TRY(vxki_require_finite(CALLER, ctx, "the line integrals", floats));

    s.src = floats;
    s.curves = (vxki_axis_curves){.places = 2 * n[0] - 1, .rows = n[1], .heights = o.heights};
    VXKI_NEW(s.curves.sums, s.curves.places * n[1] * VXKI_AXIS_SUMS);
    VXKI_TRY(vxki_table_create(ctx, orbit.angles, (size_t)n[2] * sizeof *orbit.angles, &s.angles));
    VXKI_TRY(vxki_table_create(ctx, orbit.views, (size_t)n[2] * sizeof *orbit.views, &s.views));
    VXKI_TRY(search_through_noise(&s, &orbit, &o, axis));
    if (o.source_distance > 0 && orbit.span + orbit.step > LEAST_REVERSIBLE_DEGREES)
        st = try_other_way(&s, axis);
done:
    free(s.curves.sums);
    vxk_image_release(s.views);
    vxk_image_release(s.angles);
    vxk_image_release(floats);
    vxki_orbit_release(&orbit);
    return st;
}
