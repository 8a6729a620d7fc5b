/* Runs every check, and gathers the names of those that fail. */
#include "trial.h"

#include <stdio.h>
#include <voxkern/selftest.h>

static const struct {
    const char *name;
    const vxki_check *checks;
} FAMILIES[] = {{"pixels", vxki_pixels_checks},     {"algebra", vxki_algebra_checks},
                {"filter", vxki_filter_checks},     {"detect", vxki_detect_checks},
                {"pyramid", vxki_pyramid_checks},   {"resample", vxki_resample_checks},
                {"field", vxki_field_checks},       {"metric", vxki_metric_checks},
                {"conebeam", vxki_conebeam_checks}, {"sort", vxki_sort_checks},
                {"adjoint", vxki_adjoint_checks},   {"deformable", vxki_deformable_checks},
                {"solvers", vxki_solvers_checks},   {"rawct", vxki_rawct_checks},
                {"fusion", vxki_fusion_checks}};

static vxk_selftest_check run_check(vxk_context *ctx, const char *family, const vxki_check *check)
{
    vxki_trial trial = {.ctx = ctx};
    const bool ran = check->run(&trial) == VXK_OK;
    for (int i = 0; i < trial.image_count; i++)
        vxk_image_release(trial.images[i]);
    return (vxk_selftest_check){.struct_size = sizeof(vxk_selftest_check),
                                .passed = ran && trial.error <= check->tolerance,
                                .family = family,
                                .name = check->name,
                                .failure = ran ? NULL : vxk_last_error(),
                                .error = trial.error,
                                .tolerance = check->tolerance};
}

vxk_status vxk_selftest(vxk_context *ctx, vxk_selftest_fn report, void *user)
{
    char failed[1024] = "";
    vxk_device_info device = {.struct_size = sizeof device};
    const vxk_status st = vxk_context_describe(ctx, &device);
    if (st != VXK_OK)
        return st;
    for (size_t f = 0; f < VXKI_COUNT(FAMILIES); f++)
        for (const vxki_check *check = FAMILIES[f].checks; check->name; check++) {
            const vxk_selftest_check outcome = run_check(ctx, FAMILIES[f].name, check);
            const size_t used = strlen(failed);
            if (!outcome.passed)
                snprintf(failed + used, sizeof failed - used, "%s%s (%s)", used ? ", " : "",
                         outcome.family, outcome.name);
            if (report)
                report(user, &outcome);
        }
    if (*failed)
        return vxki_fail(VXK_ERR_DEVICE, "%s fails these checks, so do not rely on it: %s",
                         device.name, failed);
    return VXK_OK;
}
