/* Medians of flats and darks, and counts to line integrals with the dead pixels marked. */
#include "steps.h"

vxk_status vxk_median_frame(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    static const char caller[] = "the median of frames";
    static const vxki_kernel kernel = {.file = "rawct/clean.cl", .name = "median_frame"};
    vxk_status st;
    vxk_image *floats = NULL;
    VXKI_TRY(vxki_check_image(caller, ctx, "dst", dst));
    VXKI_TRY(vxki_check_image(caller, ctx, "src", src));
    VXKI_TRY(vxki_check_type(caller, "dst", dst, VXK_F32));
    const int64_t *n = vxki_size(src), *m = vxki_size(dst);
    VXKI_REQUIRE(m[0] == n[0] && m[1] == n[1] && m[2] == 1, VXK_ERR_ARG,
                 "%s: dst is %" PRId64 " x %" PRId64 " x %" PRId64
                 ", but must be one frame of %" PRId64 " x %" PRId64,
                 caller, m[0], m[1], m[2], n[0], n[1]);
    VXKI_REQUIRE(n[2] <= VXK_MAX_MEDIAN_FRAMES, VXK_ERR_ARG,
                 "%s: there are %" PRId64 " frames; give at most %d", caller, n[2],
                 VXK_MAX_MEDIAN_FRAMES);
    VXKI_TRY(vxki_floats_apart(ctx, dst, src, &floats));
    const vxki_arg args[] = {vxki_out(dst), vxki_in(floats)};
    st = vxki_launch_over(ctx, &kernel, dst, args, VXKI_COUNT(args));
done:
    vxk_image_release(floats);
    return st;
}

static const char CALLER[] = "the flat field correction";

/* `given` in floats and apart from `dst`, or else `value` everywhere. */
static vxk_status take_frame(vxk_context *ctx, const vxk_image *dst, const char *role,
                             const vxk_image *given, double value, vxk_image **frame)
{
    vxk_status st;
    const int64_t *n = vxki_size(dst);
    if (!given) {
        VXKI_TRY(vxki_scratch(VXK_F32, n[0], n[1], 1, frame));
        return vxk_fill(ctx, *frame, value);
    }
    const int64_t *m = vxki_size(given);
    VXKI_REQUIRE(m[0] == n[0] && m[1] == n[1] && m[2] == 1, VXK_ERR_ARG,
                 "%s: %s is %" PRId64 " x %" PRId64 " x %" PRId64
                 ", but must be one frame of %" PRId64 " x %" PRId64 ", as the projections are",
                 CALLER, role, m[0], m[1], m[2], n[0], n[1]);
    st = vxki_floats_apart(ctx, dst, given, frame);
done:
    return st;
}

static vxk_status find_beam(vxk_context *ctx, const vxk_image *dst, const vxk_image *given,
                            double value, const vxk_image *dark, vxk_image **beam)
{
    static const vxki_kernel kernel = {.file = "rawct/clean.cl", .name = "find_beam"};
    vxk_status st;
    vxk_image *flat = NULL;
    VXKI_TRY(take_frame(ctx, dst, "the flat field", given, value, &flat));
    VXKI_TRY(vxki_scratch_like(flat, VXK_F32, beam));
    const vxki_arg args[] = {vxki_out(*beam), vxki_in(flat), vxki_in(dark)};
    st = vxki_launch_over(ctx, &kernel, *beam, args, VXKI_COUNT(args));
done:
    vxk_image_release(flat);
    return st;
}

static vxk_status settle_options(vxk_flat_field_opts *o, int64_t views)
{
    vxk_status st = VXK_OK;
    double *times = o->flat_times;
    VXKI_REQUIRE(!o->reserved, VXK_ERR_ARG, "%s: the reserved option must be 0", CALLER);
    VXKI_REQUIRE(isfinite((float)o->flat_value) && isfinite((float)o->dark_value), VXK_ERR_ARG,
                 "%s: the flat value is %g and the dark value %g; use finite values", CALLER,
                 o->flat_value, o->dark_value);
    VXKI_REQUIRE(o->flat || o->flat_value > (o->dark ? 0 : o->dark_value), VXK_ERR_ARG,
                 "%s: the flat value is %g; give a flat field, or a value above the dark one",
                 CALLER, o->flat_value);
    if (times[0] == 0 && times[1] == 0)
        times[1] = (double)VXKI_MAX(views - 1, 1);
    VXKI_REQUIRE(isfinite(times[1] - times[0]) && times[1] > times[0], VXK_ERR_ARG,
                 "%s: the flats' times are %g and %g; the second must be later", CALLER, times[0],
                 times[1]);
done:
    return st;
}

vxk_status vxk_flat_field(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                          const vxk_flat_field_opts *opts)
{
    static const vxki_kernel kernel = {.file = "rawct/clean.cl", .name = "flat_field"};
    vxk_status st;
    vxk_flat_field_opts o;
    vxk_image *dark = NULL, *beam = NULL, *later_beam = NULL, *counts = NULL;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_check_filter_args(CALLER, ctx, dst, src));
    VXKI_TRY(settle_options(&o, vxki_size(src)[2]));
    VXKI_TRY(take_frame(ctx, dst, "the dark field", o.dark, o.dark_value, &dark));
    VXKI_TRY(find_beam(ctx, dst, o.flat, o.flat_value, dark, &beam));
    if (o.later_flat)
        VXKI_TRY(find_beam(ctx, dst, o.later_flat, 0, dark, &later_beam));
    VXKI_TRY(vxki_floats_apart(ctx, dst, src, &counts));
    const double blend_step = 1 / (o.flat_times[1] - o.flat_times[0]);
    const vxki_arg args[] = {vxki_out(dst),
                             vxki_in(counts),
                             vxki_buffer_in(beam),
                             vxki_buffer_in(later_beam ? later_beam : beam),
                             vxki_in(dark),
                             vxki_f32((float)(-o.flat_times[0] * blend_step)),
                             vxki_f32((float)blend_step)};
    st = vxki_launch_over(ctx, &kernel, dst, args, VXKI_COUNT(args));
done:
    vxk_image_release(counts);
    vxk_image_release(later_beam);
    vxk_image_release(beam);
    vxk_image_release(dark);
    return st;
}
