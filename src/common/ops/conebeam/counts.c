/* Raw counts to line integrals. */
#include "counts.h"

#include "passes.h"

/* Keeps the line integral of zero counts finite, at about 14. */
static const double DEFAULT_LEAST_TRANSMISSION = 1e-6;

/* The mean of the slices of `given`, or else `value` everywhere. */
static vxk_status create_frame(const char *caller, vxk_context *ctx, const char *role,
                               const vxk_image *given, double value, const int64_t size[3],
                               vxk_image **frame)
{
    static const vxki_kernel kernel = {.file = "conebeam/counts.cl", .name = "mean_of_slices"};
    vxk_status st;
    vxk_image *floats = NULL;
    VXKI_TRY(vxki_scratch(VXK_F32, size[0], size[1], 1, frame));
    if (!given)
        return vxk_fill(ctx, *frame, value);

    const int64_t *n = vxki_size(given);
    VXKI_TRY(vxki_check_image(caller, ctx, role, given));
    VXKI_REQUIRE(n[0] == size[0] && n[1] == size[1], VXK_ERR_ARG,
                 "%s: %s is %" PRId64 " x %" PRId64 ", but the projections are %" PRId64
                 " x %" PRId64 "; the sizes must match",
                 caller, role, n[0], n[1], size[0], size[1]);
    VXKI_TRY(vxki_floats_apart(ctx, NULL, given, &floats));
    VXKI_TRY(vxki_require_finite(caller, ctx, role, floats));
    const vxki_arg args[] = {vxki_out(*frame), vxki_in(floats)};
    st = vxki_launch_over(ctx, &kernel, *frame, args, VXKI_COUNT(args));
done:
    vxk_image_release(floats);
    return st;
}

/* `frame` is the caller's image once averaged, or NULL if the caller gave `value`. */
static vxk_status probe_frame(vxk_context *ctx, const vxk_image *frame, double value,
                              const probe_lattice *lattice, float probed[VXKI_PROBE_PIXELS])
{
    if (!frame) {
        for (int i = 0; i < VXKI_PROBE_PIXELS; i++)
            probed[i] = (float)value;
        return VXK_OK;
    }
    vxki_probe probe = {.lattice = *lattice};
    probe.lattice.views[0] = 0;
    const vxk_status st = vxki_probe_stack(ctx, &probe, frame);
    memcpy(probed, probe.values[0], sizeof probe.values[0]);
    return st;
}

vxk_status vxki_calibration_create(const char *caller, vxk_context *ctx,
                                   const vxk_counts_opts *opts, const int64_t size[3],
                                   const probe_lattice *lattice, vxki_calibration *calibration)
{
    vxk_status st;
    vxk_counts_opts o;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_REQUIRE(isfinite((float)o.flat_value) && isfinite((float)o.dark_value), VXK_ERR_ARG,
                 "%s: the flat value is %g and the dark value %g; use finite values", caller,
                 o.flat_value, o.dark_value);
    VXKI_REQUIRE(o.flat || o.flat_value > (o.dark ? 0 : o.dark_value), VXK_ERR_ARG,
                 "%s: the flat value is %g; give a flat field, or a value above the dark one",
                 caller, o.flat_value);
    VXKI_REQUIRE(o.least_transmission == 0 ||
                     (o.least_transmission >= 1e-30 && o.least_transmission < 1),
                 VXK_ERR_ARG, "%s: the least transmission is %g; use 1e-30 or more, below 1",
                 caller, o.least_transmission);
    calibration->least_transmission =
        (float)(o.least_transmission > 0 ? o.least_transmission : DEFAULT_LEAST_TRANSMISSION);
    VXKI_TRY(create_frame(caller, ctx, "the flat field", o.flat, o.flat_value, size,
                          &calibration->flat));
    VXKI_TRY(create_frame(caller, ctx, "the dark field", o.dark, o.dark_value, size,
                          &calibration->dark));
    calibration->flat_is_image = o.flat != NULL;
    VXKI_TRY(probe_frame(ctx, o.flat ? calibration->flat : NULL, o.flat_value, lattice,
                         calibration->probed_flat));
    VXKI_TRY(probe_frame(ctx, o.dark ? calibration->dark : NULL, o.dark_value, lattice,
                         calibration->probed_dark));
    st = vxki_check_calibration(caller, calibration);
done:
    return st;
}

void vxki_calibration_release(vxki_calibration *calibration)
{
    vxk_image_release(calibration->flat);
    vxk_image_release(calibration->dark);
    *calibration = (vxki_calibration){0};
}

vxk_status vxki_line_integrals(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxki_calibration *calibration)
{
    static const vxki_kernel kernel = {.file = "conebeam/counts.cl", .name = "line_integrals"};
    const bool converts = vxki_type(src) != VXK_F32;
    const vxk_status st = converts ? vxk_copy(ctx, dst, src) : VXK_OK;
    const vxki_arg args[] = {vxki_out(dst), vxki_in(converts ? dst : src),
                             vxki_buffer_in(calibration->flat), vxki_buffer_in(calibration->dark),
                             vxki_f32(calibration->least_transmission)};
    return st == VXK_OK ? vxki_launch_over(ctx, &kernel, dst, args, VXKI_COUNT(args)) : st;
}

vxk_status vxk_line_integrals(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                              const vxk_counts_opts *opts)
{
    static const char caller[] = "converting counts";
    vxk_status st;
    vxki_calibration calibration = {0};
    vxki_probe probe = {0};
    vxk_image *apart = NULL;
    VXKI_TRY(vxki_check_filter_args(caller, ctx, dst, src));
    probe.lattice = vxki_probe_lattice(vxki_size(src), false);
    VXKI_TRY(
        vxki_calibration_create(caller, ctx, opts, vxki_size(src), &probe.lattice, &calibration));
    VXKI_TRY(vxki_probe_stack(ctx, &probe, src));
    vxki_warn_of_counts(&calibration, &probe);
    if (!vxki_same_pixels(dst, src))
        VXKI_TRY(vxki_apart_from(ctx, dst, src, &apart));
    st = vxki_line_integrals(ctx, dst, apart ? apart : src, &calibration);
done:
    vxk_image_release(apart);
    vxki_calibration_release(&calibration);
    return st;
}
