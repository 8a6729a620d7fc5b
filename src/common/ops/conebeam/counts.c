#include "counts.h"

#include "passes.h"

static vxk_status create_field(const char *caller, vxk_context *ctx, const char *role,
                               const vxk_image *given, double value, const int64_t size[3],
                               vxk_image **field)
{
    static const vxki_kernel kernel = {"conebeam/counts.cl", "mean_of_slices", ""};
    vxk_status st;
    vxk_image *floats = NULL;
    VXKI_TRY(vxki_scratch(VXK_F32, size[0], size[1], 1, field));
    if (!given)
        return vxk_fill(ctx, *field, value);

    const int64_t *n = vxki_size(given);
    VXKI_TRY(vxki_check_image(caller, ctx, role, given));
    VXKI_REQUIRE(n[0] == size[0] && n[1] == size[1], VXK_ERR_ARG,
                 "%s: %s is %" PRId64 " x %" PRId64 ", but the projections are %" PRId64
                 " x %" PRId64 "; the sizes must match",
                 caller, role, n[0], n[1], size[0], size[1]);
    VXKI_TRY(vxki_floats_apart(ctx, NULL, given, &floats));
    VXKI_TRY(vxki_require_finite(caller, ctx, role, floats));
    const vxki_arg args[] = {vxki_out(*field), vxki_in(floats)};
    st = vxki_launch_over(ctx, &kernel, *field, args, VXKI_COUNT(args));
done:
    vxk_image_release(floats);
    return st;
}

/* `field` is the caller's image once averaged, or NULL if the caller gave `value`. */
static vxk_status probe_field(vxk_context *ctx, const vxk_image *field, double value,
                              const probe_lattice *lattice, float probed[VXKI_PROBE_PIXELS])
{
    if (!field) {
        for (int i = 0; i < VXKI_PROBE_PIXELS; i++)
            probed[i] = (float)value;
        return VXK_OK;
    }
    vxki_probe probe = {.lattice = *lattice};
    probe.lattice.views[0] = 0;
    const vxk_status st = vxki_probe_stack(ctx, &probe, field);
    memcpy(probed, probe.values[0], sizeof probe.values[0]);
    return st;
}

vxk_status vxki_fields_create(const char *caller, vxk_context *ctx, const vxk_counts_opts *opts,
                              const int64_t size[3], const probe_lattice *lattice,
                              vxki_fields *fields)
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
    fields->least_transmission = (float)(o.least_transmission > 0 ? o.least_transmission : 1e-6);
    VXKI_TRY(
        create_field(caller, ctx, "the flat field", o.flat, o.flat_value, size, &fields->flat));
    VXKI_TRY(
        create_field(caller, ctx, "the dark field", o.dark, o.dark_value, size, &fields->dark));
    fields->flat_is_image = o.flat != NULL;
    VXKI_TRY(
        probe_field(ctx, o.flat ? fields->flat : NULL, o.flat_value, lattice, fields->probed_flat));
    VXKI_TRY(
        probe_field(ctx, o.dark ? fields->dark : NULL, o.dark_value, lattice, fields->probed_dark));
    st = vxki_check_fields(caller, fields);
done:
    return st;
}

void vxki_fields_release(vxki_fields *fields)
{
    vxk_image_release(fields->flat);
    vxk_image_release(fields->dark);
    *fields = (vxki_fields){0};
}

vxk_status vxki_line_integrals(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxki_fields *fields)
{
    static const vxki_kernel kernel = {"conebeam/counts.cl", "line_integrals", ""};
    const bool converts = vxki_type(src) != VXK_F32;
    const vxk_status st = converts ? vxk_copy(ctx, dst, src) : VXK_OK;
    const vxki_arg args[] = {vxki_out(dst), vxki_in(converts ? dst : src),
                             vxki_buffer_in(fields->flat), vxki_buffer_in(fields->dark),
                             vxki_f32(fields->least_transmission)};
    return st == VXK_OK ? vxki_launch_over(ctx, &kernel, dst, args, VXKI_COUNT(args)) : st;
}

vxk_status vxk_line_integrals(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                              const vxk_counts_opts *opts)
{
    static const char caller[] = "converting counts";
    vxk_status st;
    vxki_fields fields = {0};
    vxki_probe probe = {0};
    vxk_image *apart = NULL;
    VXKI_TRY(vxki_check_filter_args(caller, ctx, dst, src));
    probe.lattice = vxki_probe_lattice(vxki_size(src), false);
    VXKI_TRY(vxki_fields_create(caller, ctx, opts, vxki_size(src), &probe.lattice, &fields));
    VXKI_TRY(vxki_probe_stack(ctx, &probe, src));
    vxki_warn_of_counts(&fields, &probe);
    if (!vxki_same_pixels(dst, src))
        VXKI_TRY(vxki_apart_from(ctx, dst, src, &apart));
    st = vxki_line_integrals(ctx, dst, apart ? apart : src, &fields);
done:
    vxk_image_release(apart);
    vxki_fields_release(&fields);
    return st;
}
