/* One frame of a B-spline warp. The host reduces the field along time, and the kernel the rest. */
#include "warp.h"

#include <float.h>

#include "map.h"
#include "rounding.h"

enum {
    SPLINE_POINTS = 4,      /* That a cubic spline weighs along each axis, and so the fewest. */
    AMOUNT_BITS = 30,       /* Of a shift in the float kernels, without its sign. */
    GPU_GROUP_COLUMNS = 128 /* A group's items, which share the weights of their rows. */
};

vxk_status vxki_shift_field_load(const char *caller, const vxk_shift_field *given,
                                 vxk_shift_field *field)
{
    vxk_status st;
    VXKI_TRY(vxki_opts_load(field, sizeof *field, given));
    VXKI_REQUIRE(field->x && field->y, VXK_ERR_ARG, "%s: the field or one of its arrays is NULL",
                 caller);
    const int64_t *n = field->points;
    VXKI_REQUIRE(VXKI_MIN(VXKI_MIN(n[0], n[1]), n[2]) >= SPLINE_POINTS, VXK_ERR_ARG,
                 "%s: the control grid of %" PRId64 " x %" PRId64 " x %" PRId64
                 " is too small; a cubic spline needs at least 4 points along x, y and time",
                 caller, n[0], n[1], n[2]);
    VXKI_REQUIRE(n[0] <= VXK_MAX_CONTROL_POINTS / n[1] && n[2] <= VXK_MAX_AXIS, VXK_ERR_ARG,
                 "%s: the control grid of %" PRId64 " x %" PRId64 " x %" PRId64
                 " is too large; the limits are %" PRId64 " points in a layer, and %" PRId64
                 " layers",
                 caller, n[0], n[1], n[2], VXK_MAX_CONTROL_POINTS, VXK_MAX_AXIS);
done:
    return st;
}

vxk_status vxki_shift_field_check(const char *caller, const vxk_shift_field *field, int64_t first,
                                  int64_t count)
{
    const int64_t across = field->points[0], layer = across * field->points[1];
    for (int a = 0; a < 2; a++) {
        const double *shifts = a ? field->y : field->x;
        for (int64_t i = first * layer; i < (first + count) * layer; i++)
            if (!(fabs(shifts[i]) < (double)VXK_MAX_REACH))
                return vxki_fail(VXK_ERR_ARG,
                                 "%s: the %s shift of control point (%" PRId64 ", %" PRId64
                                 ", %" PRId64 ") is %g; it must be finite, and below %" PRId64,
                                 caller, a ? "y" : "x", i % across, i % layer / across, i / layer,
                                 shifts[i], VXK_MAX_REACH);
    }
    return VXK_OK;
}

/* The stretches between control points that cover an axis. Further points lie beyond its ends. */
static int64_t cell_count(const vxk_shift_field *field, int axis)
{
    return field->points[axis] - (SPLINE_POINTS - 1);
}

/* The first of the four layers that a frame depends on, and their weights. */
static int64_t time_weights(const vxk_shift_field *field, int64_t frame,
                            double weights[SPLINE_POINTS])
{
    /* In integers, so that a frame on a knot is exactly on it. */
    const int64_t scaled = frame * cell_count(field, 2);
    const double t = (double)(scaled % field->frames) / (double)field->frames, s = 1 - t;
    weights[0] = s * s * s / 6;
    weights[1] = t * t * (t / 2 - 1) + 2. / 3;
    weights[2] = s * s * (s / 2 - 1) + 2. / 3;
    weights[3] = t * t * t / 6;
    return scaled / field->frames;
}

/* As integers that use the range which the largest needs, in units of 2^-exponent pixels. */
static vxk_status upload_scaled(vxk_context *ctx, const double *shifts, size_t count, int *exponent,
                                vxk_image **table)
{
    vxk_status st;
    uint32_t *scaled = NULL;
    double largest = 0.5; /* Tiny shifts need no finer unit, and 0 has no exponent. */
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(shifts[i]));
    *exponent = VXKI_MAX(AMOUNT_BITS - 1 - ilogb(largest), 1);
    VXKI_NEW(scaled, count);
    for (size_t i = 0; i < count; i++)
        scaled[i] = (uint32_t)(lrint(ldexp(shifts[i], *exponent)) + SPLINE_WARP_BIAS);
    st = vxki_table_create(ctx, scaled, count * sizeof *scaled, table);
done:
    free(scaled);
    return st;
}

/* For order 0. Control points that were floats, and their weights, miss a tie by less than this. */
static void lift_past_ties(double *shifts, size_t count)
{
    double largest = 1;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(shifts[i]));
    for (size_t i = 0; i < count; i++)
        shifts[i] += fmin(2 * FLT_EPSILON * largest, VXKI_MOST_SLACK);
}

/* The frame's own 2-D control points, negated, as pairs of x and y. */
static vxk_status upload_points(const char *caller, vxk_context *ctx, const vxki_sampler *sampler,
                                const vxk_shift_field *field, int64_t frame, int *exponent,
                                vxk_image **table)
{
    vxk_status st;
    double weights[SPLINE_POINTS], *shifts = NULL;
    const int64_t first = time_weights(field, frame, weights);
    const int64_t layer = field->points[0] * field->points[1];
    const size_t count = 2 * (size_t)layer;
    VXKI_TRY(vxki_shift_field_check(caller, field, first, SPLINE_POINTS));
    VXKI_NEW(shifts, count);
    for (int k = 0; k < SPLINE_POINTS; k++)
        for (int64_t i = 0; i < layer; i++) {
            shifts[2 * i] -= weights[k] * field->x[(first + k) * layer + i];
            shifts[2 * i + 1] -= weights[k] * field->y[(first + k) * layer + i];
        }
    if (sampler->order == 0)
        lift_past_ties(shifts, count);
    st = sampler->real == VXK_F64 ? vxki_table_create(ctx, shifts, count * sizeof *shifts, table)
                                  : upload_scaled(ctx, shifts, count, exponent, table);
done:
    free(shifts);
    return st;
}

static vxki_form form_of_columns(vxki_kernel kernel, const int64_t size[3], int columns, int items)
{
    return (vxki_form){.kernel = kernel,
                       .grid = {.groups = {vxki_ceil_div(size[0], columns),
                                           vxki_ceil_div(size[1], SPLINE_WARP_ROWS), 1},
                                .group_size = {items, 1, 1}}};
}

vxk_status vxki_warp_frame(vxk_context *ctx, vxk_image *dst, vxk_image *sum, const vxk_image *src,
                           const vxki_sampling *how, vxki_sampler sampler,
                           const vxk_shift_field *field, int64_t frame)
{
    vxk_status st;
    vxk_image *points = NULL;
    int exponent = 0;
    spline_map map;
    vxk_transform to_knots = {0}; /* From pixels to the indices of control points. */
    for (int a = 0; a < 2; a++)
        to_knots.m[a][a] = (double)cell_count(field, a) / (double)vxki_size(src)[a];
    VXKI_TRY(vxki_map_encode(how, sampler.real, src, src, &to_knots, &map));
    VXKI_TRY(upload_points(how->caller, ctx, &sampler, field, frame, &exponent, &points));
    VXKI_TRY(vxki_sampler_load(ctx, dst ? dst : sum, src, &sampler));

    const vxki_kernel kernel = vxki_sampler_kernel(&sampler, "resample/warp.cl", "spline_warp",
                                                   dst ? vxki_type(dst) : sampler.real);
    const vxki_arg args[] = {vxki_out(dst),
                             vxki_inout(sum),
                             vxki_in(sampler.image),
                             vxki_buffer_in(points),
                             vxki_i32((int32_t)field->points[0]),
                             vxki_i32(exponent),
                             vxki_struct(&map),
                             vxki_i32((int32_t)sampler.border)};
    const vxki_form gpu =
        form_of_columns(kernel, vxki_size(src), GPU_GROUP_COLUMNS, GPU_GROUP_COLUMNS);
    const vxki_form cpu = form_of_columns(kernel, vxki_size(src), SPLINE_WARP_CPU_COLUMNS, 1);
    st = vxki_launch_either(ctx, &gpu, &cpu, args, VXKI_COUNT(args));
done:
    vxk_image_release(points);
    vxk_image_release(sampler.image);
    return st;
}

/* The kernel's sum, of this one frame, holds the values before they are rounded. */
static vxk_status warp_and_check(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                 const vxki_sampling *how, vxki_sampler sampler,
                                 const vxk_shift_field *field, int64_t frame)
{
    vxk_status st;
    vxk_image *exact = NULL;
    vxki_tally tally = {0};
    VXKI_TRY(vxki_scratch_like(dst, sampler.real, &exact));
    VXKI_TRY(vxk_fill(ctx, exact, 0));
    VXKI_TRY(vxki_warp_frame(ctx, dst, exact, src, how, sampler, field, frame));
    VXKI_TRY(vxki_tally_add(ctx, &tally, dst));
    st = vxki_tally_judge(ctx, &tally, exact, vxki_type(dst));
done:
    vxk_image_release(exact);
    return st;
}

vxk_status vxk_warp(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                    const vxk_shift_field *field, int64_t frame, const vxk_warp_opts *opts)
{
    static const char caller[] = "vxk_warp";
    vxk_status st;
    vxk_warp_opts o;
    vxk_shift_field f;
    vxki_sampler sampler;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    const vxki_sampling how = vxki_warp_sampling(caller, &o);
    VXKI_TRY(vxki_sampler_plan(ctx, dst, src, &how, &sampler));
    VXKI_TRY(vxki_check_same_size(caller, "dst", dst, "src", src));
    VXKI_REQUIRE(vxki_size(src)[2] == 1, VXK_ERR_ARG,
                 "%s: src has %" PRId64 " slices; crop one frame, or use vxk_warp_movie", caller,
                 vxki_size(src)[2]);
    VXKI_TRY(vxki_shift_field_load(caller, field, &f));
    VXKI_REQUIRE(f.frames >= 1 && f.frames <= VXK_MAX_AXIS, VXK_ERR_ARG,
                 "%s: the field's frames is %" PRId64 "; set it to the movie's length", caller,
                 f.frames);
    VXKI_REQUIRE(frame >= 0 && frame < f.frames, VXK_ERR_ARG,
                 "%s: frame %" PRId64 " is out of range; the movie has frames 0 to %" PRId64,
                 caller, frame, f.frames - 1);
    if (o.check_rounding && vxki_rounds(dst, &sampler))
        st = warp_and_check(ctx, dst, src, &how, sampler, &f, frame);
    else
        st = vxki_warp_frame(ctx, dst, NULL, src, &how, sampler, &f, frame);
done:
    return st;
}
